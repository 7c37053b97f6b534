"""The `glconv` command."""

from __future__ import annotations

import click

from glconv import __version__
from glconv.cli import bench, compare, export, info, run, show


@click.group(
    commands=[info.info, run.run, compare.compare, bench.bench, show.show, export.export],
    context_settings={"help_option_names": ["-h", "--help"], "max_content_width": 100},
)
@click.version_option(__version__, prog_name="glconv")
def main() -> None:
    """Compile ONNX, TFLite and TensorFlow.js models to shaders, and run, check and export them."""
