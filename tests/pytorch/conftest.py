"""These tests need the extra `hub`. `make test-torch` runs them, and `make test` does not."""

import pytest

from examples import zoo

PHOTOS = {"chelsea": (451, 300), "coffee": (600, 400), "astronaut": (383, 512)}


@pytest.fixture(scope="session")
def photos(tmp_path_factory):
    """The paths of three photos, by their names."""
    folder = tmp_path_factory.mktemp("photos")
    for name, size in PHOTOS.items():
        zoo.picture(name, *size).save(folder / f"{name}.png")
    return {name: folder / f"{name}.png" for name in PHOTOS}
