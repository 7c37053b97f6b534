"""Runs one job of `engines.js` in a Chromium of its own, which has nothing cached."""

import contextlib
import json
import os
import queue
import shutil
import signal
import subprocess
import tempfile
import threading
import urllib.parse
from functools import partial
from http.server import SimpleHTTPRequestHandler, ThreadingHTTPServer
from pathlib import Path

from glconv.web.browser import WEBGPU_FLAGS

PEERS = [
    "@litertjs/core@2.5.3",
    "onnxruntime-web@1.31.1",
    "@tensorflow/tfjs@4.22.0",
    "@tensorflow/tfjs-backend-webgpu@4.22.0",
]
_ENTRIES = {
    "litert": 'export * from "@litertjs/core";',
    "tfjs": 'export * from "@tensorflow/tfjs"; import "@tensorflow/tfjs-backend-webgpu";',
}
_FILES = [
    "@litertjs/core/wasm/*_jspi_*",
    "@litertjs/core/wasm/*_threaded_*",
    "onnxruntime-web/dist/ort.webgpu.bundle.min.mjs",
    "onnxruntime-web/dist/*.asyncify.wasm",
]
_FLAGS = [
    "--headless=new",
    "--no-sandbox",
    "--no-first-run",
    "--disable-background-networking",
    "--disable-component-update",
    "--disable-sync",
    "--disable-dev-shm-usage",
    "--disable-gpu-shader-disk-cache",
    "--enable-unsafe-webgpu",
    "--enable-logging=stderr",
    "--remote-debugging-port=0",  # without it, a headless browser ends when the page has loaded
]
_GPU_FLAGS = [
    "--enable-features=Vulkan",
    "--use-angle=vulkan",
    "--disable-vulkan-surface",
    "--ignore-gpu-blocklist",
    "--enable-gpu",
    "--enable-dawn-features=vulkan_enable_f16_on_nvidia",
]
_NO_DRIVER_CACHES = {"MESA_SHADER_CACHE_DISABLE": "true", "__GL_SHADER_DISK_CACHE": "0"}


def install_peers(folder):
    """Writes the engines' files, as a page loads them. Only this needs npm."""
    with tempfile.TemporaryDirectory() as scratch:
        install = ["npm", "install", "--silent", "--ignore-scripts", "--prefix", scratch]
        subprocess.run([*install, *PEERS, "esbuild"], check=True)
        (files := Path(scratch, "files")).mkdir()
        for name, entry in _ENTRIES.items():
            options = ["--bundle", "--minify", "--format=esm", "--log-level=error"]
            command = ["node_modules/.bin/esbuild", *options, f"--outfile={files / name}.js"]
            subprocess.run(command, input=entry, text=True, cwd=scratch, check=True)
        for pattern in _FILES:
            for file in Path(scratch, "node_modules").glob(pattern):
                shutil.copy(file, files)
        shutil.copytree(files, folder)


@contextlib.contextmanager
def _serving(site, results):
    class Handler(SimpleHTTPRequestHandler):
        def do_POST(self):
            results.put(json.loads(self.rfile.read(int(self.headers["Content-Length"]))))
            self.send_response(204)
            self.end_headers()

        def end_headers(self):
            # Isolation gives the page threads, and a fine clock.
            self.send_header("Cross-Origin-Opener-Policy", "same-origin")
            self.send_header("Cross-Origin-Embedder-Policy", "require-corp")
            super().end_headers()

        def log_message(self, *_):
            pass

    with ThreadingHTTPServer(("127.0.0.1", 0), partial(Handler, directory=site)) as server:
        threading.Thread(target=server.serve_forever, args=(0.02,), daemon=True).start()
        try:
            yield f"http://127.0.0.1:{server.server_port}"
        finally:
            server.shutdown()


def in_fresh_browser(site, job, *, is_software, timeout):
    """What the page reports. The variable CHROMIUM may name the browser's program."""
    shutil.copy(Path(__file__).with_name("engines.js"), site)
    (site / "page.html").write_text('<script type="module" src="engines.js"></script>')
    results = queue.Queue()
    with (
        _serving(site, results) as origin,
        tempfile.TemporaryDirectory(ignore_cleanup_errors=True) as profile,
        (site / "chromium.log").open("w") as log,
    ):
        command = [
            os.environ.get("CHROMIUM", "chromium"),
            *_FLAGS,
            *(WEBGPU_FLAGS if is_software else _GPU_FLAGS),
            f"--user-data-dir={profile}",
            f"{origin}/page.html#{urllib.parse.quote(json.dumps(job))}",
        ]
        environment = os.environ | _NO_DRIVER_CACHES
        browser = subprocess.Popen(
            command, stdout=log, stderr=log, env=environment, start_new_session=True
        )
        try:
            return results.get(timeout=timeout)
        except queue.Empty:
            return {"error": f"no answer in {timeout} s"}
        finally:
            os.killpg(browser.pid, signal.SIGKILL)
            browser.wait()
