"""The files that make a bundle a JavaScript module, with declarations that name its ports."""

from __future__ import annotations

import json
from collections.abc import Iterable

from glconv.web.folder import MANIFEST
from glconv.web.writer import Json

# Bundlers take a file as an asset where they find `new URL("literal", import.meta.url)`.
_INDEX = """\
// This bundle as a module: import {{ load }} from its folder. glconv wrote this file.

import {{ load as loadFiles }} from "./glconv.js";

export function load(options) {{
  // Without `no-inline`, Vite makes a small file a data URL, which a strict security policy blocks.
  const files = {{
{files}
  }};
  return loadFiles(files, options);
}}
"""

_DECLARATIONS = """\
// The names of this model's inputs and outputs. glconv wrote this file.

import type * as glconv from "./glconv.js";

export type * from "./glconv.js";

export type Inputs = {inputs};

export type OutputName = {outputs};

/** The outputs that can go to a texture or a canvas. */
export type PictureName = {pictures};

export type Model = glconv.Model<Inputs, OutputName, PictureName>;

/** Opens this bundle on the best of its profiles that the device can run. */
export function load(options?: glconv.LoadOptions): Promise<Model>;
"""

# Without its own, the bundle would follow a project's package.json that says "commonjs".
_PACKAGE = {"type": "module", "main": "index.js", "types": "index.d.ts", "sideEffects": False}


def module_files(manifest: Json) -> dict[str, bytes]:
    texts = {
        "index.js": _index([MANIFEST, *(file["name"] for file in manifest["weights"])]),
        "index.d.ts": _declarations([v for p in manifest["profiles"] for v in p["variants"]]),
        "package.json": json.dumps(_PACKAGE, indent=2) + "\n",
    }
    return {name: text.encode() for name, text in texts.items()}


def _index(names: Iterable[str]) -> str:
    lines = (f'    "{name}": new URL("./{name}?no-inline", import.meta.url),' for name in names)
    return _INDEX.format(files="\n".join(lines))


def _declarations(variants: list[Json]) -> str:
    """Ports' names are the user's text, so they appear only as string literals."""

    def ports(side: str) -> list[Json]:
        return list({port["name"]: port for v in variants for port in v[side]}.values())

    def union(outputs: Iterable[Json]) -> str:
        names = (port[key] for port in outputs for key in ("name", "signatureName") if key in port)
        return " | ".join(map(json.dumps, dict.fromkeys(names))) or "never"

    def inputs(key: str) -> str:
        lines = [
            f"  {json.dumps(port.get(key, port['name']))}{mark}: "
            f"glconv.{'Feed' if 'image' in port else 'NumberFeed'};"
            for side, mark in (("inputs", ""), ("statics", "?"))
            for port in ports(side)
        ]
        return "\n".join(["{", *lines, "}"])

    return _DECLARATIONS.format(
        inputs=" | ".join(dict.fromkeys([inputs("name"), inputs("signatureName")])),
        outputs=union(ports("outputs")),
        pictures=union(port for port in ports("outputs") if "image" in port),
    )
