"""The peers' browser scripts, which npm installs into the user's cache on first use."""

from __future__ import annotations

import os
import subprocess
from collections.abc import Mapping
from pathlib import Path


def cache_folder() -> Path:
    return Path(os.environ.get("XDG_CACHE_HOME") or Path.home() / ".cache") / "glconv-peers"


def joined_scripts(packages: Mapping[str, tuple[str, str]]) -> bytes:
    """`packages` has, for each name, a version and a script in that package's `dist` folder."""
    folder = cache_folder() / "-".join(version for version, _ in packages.values())
    paths = [
        folder / "node_modules" / name / "dist" / script for name, (_, script) in packages.items()
    ]
    if not all(path.exists() for path in paths):
        folder.mkdir(parents=True, exist_ok=True)
        wanted = [f"{name}@{version}" for name, (version, _) in packages.items()]
        options = ["--silent", "--ignore-scripts", "--no-audit", "--no-fund"]
        subprocess.run(["npm", "install", "--prefix", folder, *options, *wanted], check=True)
    return b"\n;\n".join(path.read_bytes() for path in paths)
