"""Fetch a pretrained model, export it, and serve an application that runs it.

python -m examples.apps blur|faces|ocr|upscale
"""

from __future__ import annotations

import functools
import shutil
from http.server import SimpleHTTPRequestHandler, ThreadingHTTPServer
from pathlib import Path

import click

from examples.apps import blur, faces, ocr, upscale

PAGES = Path(__file__).with_name("pages")
APPS = {"blur": blur, "faces": faces, "ocr": ocr, "upscale": upscale}


def build(name: str, folder: Path) -> None:
    """Write the whole site: the page, its sample, the shared scripts and the bundle."""
    folder.mkdir(parents=True, exist_ok=True)
    print(APPS[name].export(folder))
    APPS[name].sample().save(folder / "sample.png")
    shutil.copy(PAGES / f"{name}.html", folder / "index.html")
    for shared in (*PAGES.glob("*.css"), *PAGES.glob("*.js")):
        shutil.copy(shared, folder)


def server_of(folder: Path, port: int) -> ThreadingHTTPServer:
    """A server for this machine alone. Browsers give the camera to localhost without HTTPS."""
    handler = functools.partial(SimpleHTTPRequestHandler, directory=folder)
    return ThreadingHTTPServer(("127.0.0.1", port), handler)


@click.command(help=__doc__.splitlines()[0])
@click.argument("name", type=click.Choice(list(APPS)))
@click.option("--port", type=click.IntRange(0, 65535), default=8000, show_default=True)
def main(name: str, port: int) -> None:
    folder = Path("out", name)
    try:
        server = server_of(folder, port)
    except OSError as error:
        raise click.ClickException(
            f"cannot serve on port {port} ({error}): set another with PORT= or --port"
        ) from error
    with server:
        build(name, folder)
        print(f"Open http://localhost:{server.server_port}/ and press Ctrl-C to end.", flush=True)
        server.serve_forever()


if __name__ == "__main__":
    main()
