"""Classify a photograph with a pretrained ResNet-18 that runs in fragment shaders.

python -m examples.classify [IMAGE]
"""

from __future__ import annotations

from pathlib import Path

import click
import numpy as np
from PIL import Image, ImageOps

import glconv
from examples import zoo
from glconv.cli.images import read_pixels
from glconv.search import time_model

TIMM = "timm==1.0.15"
SIZE = 224
MEAN = np.array([0.485, 0.456, 0.406], np.float32).reshape(3, 1, 1)
STD = np.array([0.229, 0.224, 0.225], np.float32).reshape(3, 1, 1)


def class_names() -> list[str]:
    """ImageNet's 1,000 classes, from the data files of the library that trained the weights."""

    def lines(name: str) -> list[str]:
        return zoo.from_wheel(TIMM, f"timm/data/_info/{name}").decode().splitlines()

    lemmas = dict(line.split("\t") for line in lines("imagenet_synset_to_lemma.txt"))
    return [lemmas[synset] for synset in lines("imagenet_synsets.txt")]


def load(path: Path | None) -> np.ndarray:
    """The middle of an image, or of a photograph of a cat, normalised as in training."""
    if path is None:
        pixels = zoo.photo("chelsea", SIZE, SIZE)
    else:
        planes = (Image.fromarray(plane) for plane in read_pixels(path)[:3])
        pixels = np.array([[ImageOps.fit(plane, (SIZE, SIZE)) for plane in planes]])
    return (pixels - MEAN) / STD


def classify(image: Path | None) -> bool:
    x = load(image)
    click.echo("Fetching ResNet-18, unless it is cached...", err=True)
    model, names = glconv.compile(zoo.get_model("resnet18")), class_names()
    click.echo("Compiling its shaders, and running them...", err=True)
    timing = time_model(model, x)
    probabilities = glconv.softmax(model(x), -1)[0]
    report = model.compare(x)

    click.echo(f"\n{image or 'A photograph of a cat'}:")
    for index in np.argsort(-probabilities)[:5]:
        click.echo(f"  {probabilities[index]:6.1%}  {names[index]}")
    click.echo(f"\nrenderer       {model.device.renderer}")
    click.echo(f"shaders        {len(model.plan.programs)}, in {len(model.plan.passes)} draws")
    click.echo(f"time a run     {timing.steady * 1e3:.1f} ms (the first: {timing.first_run:.1f} s)")
    click.echo(f"largest error  {report.max_error:.1e} of the largest output, against float64")
    if not report.ok:
        click.echo(report, err=True)
    return report.ok


@click.command()
@click.argument("image", required=False, type=click.Path(exists=True, path_type=Path))
def main(image: Path | None) -> None:
    """Print the five likeliest ImageNet classes of IMAGE, or of a photograph of a cat."""
    try:
        raise SystemExit(0 if classify(image) else 1)
    except glconv.Error as error:
        raise click.ClickException(str(error)) from error


if __name__ == "__main__":
    main()
