"""Images as people save them give the same result."""

from pathlib import Path

import numpy as np
import pytest
import pyvips
from PIL import ExifTags, Image, ImageCms, ImageOps

from tests.cli.conftest import save_identity, save_model
from tests.support import assert_close

COLOURS = np.random.default_rng(0).integers(0, 256, (12, 10, 3), np.uint8)
GREYS = COLOURS[..., 0]


def fed(cli, path, shape="1, 3, h, w", *options, dtype="float"):
    """What a model with an input of that shape receives."""
    save_identity(shape, dtype=dtype)
    cli("run", "same.onnx", path, "-o", "y.npy", *options)
    return np.load("y.npy")


def planes(pixels):
    return np.atleast_3d(pixels).transpose(2, 0, 1)[None] / 255


def with_alpha(pixels):
    return Image.fromarray(np.dstack([pixels, COLOURS[..., 1]]))


def with_palette():
    image = Image.fromarray(np.arange(120, dtype=np.uint8).reshape(12, 10))
    image.putpalette(COLOURS.tobytes())
    return image


def turned(orientation, method):
    exif = Image.Exif()
    exif[ExifTags.Base.Orientation] = orientation
    return Image.fromarray(COLOURS).transpose(method), {"exif": exif}


def srgb():
    return ImageCms.ImageCmsProfile(ImageCms.createProfile("sRGB")).tobytes()


SAVED = {
    "plain.png": (Image.fromarray(COLOURS), {}),
    "plain.bmp": (Image.fromarray(COLOURS), {}),
    "plain.webp": (Image.fromarray(COLOURS), {"lossless": True}),
    "my phötö 猫 [1]=x.PNG": (Image.fromarray(COLOURS), {}),
    "alpha.png": (with_alpha(COLOURS), {}),
    "palette.png": (with_palette(), {}),
    "palette-with-alpha.png": (with_palette(), {"transparency": bytes(range(120))}),
    "palette.gif": (with_palette(), {}),
    "cmyk.tif": (Image.fromarray(COLOURS).convert("CMYK"), {}),
    "srgb.png": (Image.fromarray(COLOURS), {"icc_profile": srgb()}),
    "damaged-profile.png": (Image.fromarray(COLOURS), {"icc_profile": b"damaged"}),
    "upside-down.png": turned(3, Image.Transpose.ROTATE_180),
    "sideways.png": turned(6, Image.Transpose.ROTATE_90),
    "sideways.tif": turned(8, Image.Transpose.ROTATE_270),
    "grey.png": (Image.fromarray(GREYS), {}),
    "grey-alpha.png": (with_alpha(GREYS), {}),
    "grey-16.png": (Image.fromarray(GREYS * np.uint16(257)), {}),
    "grey-16.pgm": (Image.fromarray(GREYS.astype(np.int32) * 257), {}),
    "grey-16-big-endian.tif": (Image.fromarray((GREYS * np.uint16(257)).astype(">u2")), {}),
    "grey-float.tif": (Image.fromarray(GREYS / np.float32(255)), {}),
}


@pytest.mark.parametrize("name", SAVED)
def test_every_way_of_saving_gives_the_same_values(cli, name):
    image, options = SAVED[name]
    image.save(name, **options)
    expected = planes(np.dstack([GREYS] * 3) if "grey" in name else COLOURS)
    assert_close(fed(cli, name), expected, 1e-6)


def test_a_cmyk_jpeg_taken_sideways(cli):
    blocks = np.kron(COLOURS[:2, :3], np.ones((16, 16, 1), np.uint8))
    image = Image.fromarray(blocks).transpose(Image.Transpose.ROTATE_90).convert("CMYK")
    image.save("print.jpg", quality=100, **turned(6, Image.Transpose.ROTATE_90)[1])
    assert_close(fed(cli, "print.jpg"), planes(blocks), 0.01)


def red_and_blue_swapped():
    swapped = srgb().replace(b"rXYZ", b"?XYZ").replace(b"bXYZ", b"rXYZ").replace(b"?XYZ", b"bXYZ")
    return swapped.replace("sRGB".encode("utf-16-be"), "sBGR".encode("utf-16-be"))


def test_a_colour_profile_is_applied(cli):
    Image.fromarray(COLOURS[..., ::-1]).save("wide.png", icc_profile=red_and_blue_swapped())
    assert_close(fed(cli, "wide.png"), planes(COLOURS), 0.01)


DEEP = np.random.default_rng(1).integers(0, 2**16, (12, 10, 4), np.uint16)


def save_deep(path, pixels, profile=None, orientation=1):
    kind = "rgb16" if pixels.shape[2] > 2 else "grey16"
    image = pyvips.Image.new_from_array(np.ascontiguousarray(pixels), interpretation=kind).copy()
    image.set_type(pyvips.GValue.gint_type, "orientation", orientation)
    if profile:
        image.set_type(pyvips.GValue.blob_type, "icc-profile-data", profile)
    image.write_to_file(path)


@pytest.mark.parametrize("path", ["deep.png", "deep.tif"])
def test_colours_of_16_bits_keep_them_all(cli, path):
    wanted = DEEP.transpose(2, 0, 1)[None] / 65535
    save_deep(path, DEEP, srgb())
    assert_close(fed(cli, path, "1, 4, h, w"), wanted, 1e-6)
    save_deep(path, np.rot90(DEEP[..., :3]), orientation=6)
    assert_close(fed(cli, path), wanted[:, :3], 1e-6)
    save_deep(path, DEEP[..., 2::-1], red_and_blue_swapped())
    managed = fed(cli, path)
    assert_close(managed, wanted[:, :3], 0.01)
    assert len(np.unique(managed)) > 256


def test_a_grey_png_of_16_bits_with_alpha_and_one_that_is_cut(cli):
    save_deep("deep.png", DEEP[..., :2])
    wanted = DEEP[..., [0, 0, 0, 1]].transpose(2, 0, 1)[None] / 65535
    assert_close(fed(cli, "deep.png", "1, 4, h, w"), wanted, 1e-6)
    Path("cut.png").write_bytes(Path("deep.png").read_bytes()[:-200])
    assert "cannot read the image cut.png" in cli.error("run", "same.onnx", "cut.png")


def test_the_input_says_where_the_channels_go_and_how_many(cli):
    with_alpha(COLOURS).save("in.png")
    rgb = planes(COLOURS)
    assert_close(fed(cli, "in.png", "n, h, w, 3"), rgb.transpose(0, 2, 3, 1))
    assert_close(fed(cli, "in.png", "n, c, h, w"), rgb)
    assert_close(fed(cli, "in.png", "3, h, w"), rgb[0])
    assert_close(fed(cli, "in.png", "1, 4, h, w"), planes(with_alpha(COLOURS)))
    assert_close(fed(cli, "in.png", "1, 1, h, w"), planes(with_alpha(COLOURS).convert("L")), 0.005)
    assert np.array_equal(fed(cli, "in.png", "1, h, w, 3", dtype="uint8"), COLOURS[None])


def test_an_image_is_resized_to_the_input(cli):
    Image.fromarray(COLOURS).save("in.png")
    expected = planes(Image.fromarray(COLOURS).resize((7, 5), Image.Resampling.BILINEAR))
    assert_close(fed(cli, "in.png", "1, 3, 5, 7"), expected, 0.01)
    assert_close(fed(cli, "in.png", "1, 3, h, w", "--shape", "1x3x5x7"), expected, 0.01)


def test_an_image_is_fitted_and_weighed_by_alpha_as_in_a_page(cli):
    image, bilinear = Image.fromarray(COLOURS), Image.Resampling.BILINEAR
    image.save("in.png")
    padded = fed(cli, "in.png", "1, 3, 6, 9", "--fit", "contain", "--fill", "1,0.2,0")
    assert_close(padded, planes(ImageOps.pad(image, (9, 6), bilinear, (255, 51, 0))), 0.01)
    covered = fed(cli, "in.png", "1, 3, 6, 9", "--fit", "cover")
    assert_close(covered, planes(ImageOps.fit(image, (9, 6), bilinear)), 0.01)
    with_alpha(COLOURS).save("in.png")
    weighed = with_alpha(COLOURS).resize((5, 4), bilinear)
    assert_close(fed(cli, "in.png", "1, 4, 4, 5"), planes(weighed), 0.02)


def test_mean_std_scale_and_bgr(cli):
    Image.fromarray(COLOURS).save("in.png")
    options = ["--mean", "0.1,0.2,0.3", "--std", "0.5", "--scale", "10", "--bgr"]
    expected = (planes(COLOURS)[:, ::-1] - np.reshape([0.1, 0.2, 0.3], (3, 1, 1))) * 20
    assert_close(fed(cli, "in.png", "1, 3, h, w", *options), expected)


@pytest.mark.parametrize(
    ("shape", "options"),
    [
        ("1, 3, h, w", ""),
        ("1, h, w, 3", "--bgr"),
        ("1, 3, h, w", "--scale 255 --output-range 0,255"),
        ("1, 3, h, w", "--mean 0.5 --std 0.5 --output-range -1,1"),
    ],
)
def test_an_image_comes_back_out(cli, shape, options):
    Image.fromarray(COLOURS).save("in.png")
    save_identity(shape)
    cli("run", "same.onnx", "in.png", "-o", "out.png", "-o", "out.jpg", *options.split())
    with Image.open("out.png") as png, Image.open("out.jpg") as jpeg:
        assert np.array_equal(png, COLOURS)
        assert (jpeg.format, jpeg.size) == ("JPEG", png.size)


@pytest.mark.parametrize(
    ("arguments", "cause"),
    [
        ("same.onnx cut.png", "cannot read the image cut.png"),
        ("same.onnx counts.tif", "its white is unknown"),
        ("same.onnx depth.tif", "its white is unknown"),
        ("same.onnx in.png --mean 123,116,103", "divide them by 255"),
        ("same.onnx in.png --mean 0.5,0.5", "mean must be 1 or 3 or 4 finite numbers"),
        ("same.onnx in.png --std -1", "must be above zero"),
        ("same.onnx in.png --scale 255 -o out.png", "would be clipped"),
        ("same.onnx in.png -o in.png", "is an input of this command"),
        ("same.onnx in.png --shape 1x3x99999x99999", "too large to hold"),
        ("pair.onnx in.png b.npy", "not one image"),
        ("nan.onnx in.png --mean 0.5 -o out.png", "NaN or infinity"),
        ("net.onnx in.png --output-range 0,1 -o out.jpg", "cannot write out.jpg"),
    ],
)
def test_a_mistake_with_images_gets_a_message(cli, arguments, cause):
    save_identity("1, 3, h, w")
    image = "float[1, 3, h, w]"
    save_model("nan.onnx", f"({image} x) => ({image} y) {{ y = Sqrt(x) }}")
    Image.fromarray(COLOURS).save("in.png")
    Image.fromarray(GREYS.astype(np.float32)).save("depth.tif")
    Image.fromarray(GREYS.astype(np.int32)).save("counts.tif")
    Path("cut.png").write_bytes(Path("in.png").read_bytes()[:150])
    assert cause in cli.error("run", *arguments.split())
    assert not [*Path().glob("out.*")]
