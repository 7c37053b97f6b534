"""The preprocessing that glconv reads from a config, against the library that wrote the config."""

import numpy as np
import pytest
import timm.data
import transformers
from PIL import Image

from glconv.cli.images import read_image
from glconv.cli.normalisation import Normalisation
from glconv.frontend.networks import TensorInfo
from glconv.hub import processors

PROCESSORS = [
    ("Bit", {"size": {"shortest_edge": 256}}),
    ("CLIP", {}),
    ("ConvNext", {"size": {"shortest_edge": 224}}),
    ("ConvNext", {"size": {"shortest_edge": 384}}),
    ("DeiT", {}),
    ("Detr", {}),
    ("Detr", {"size": {"shortest_edge": 300, "longest_edge": 410}}),
    ("Detr", {"size": {"max_height": 384, "max_width": 384}, "pad_size": 384}),
    ("DPT", {"size": 518, "keep_aspect_ratio": True, "ensure_multiple_of": 14}),
    ("EfficientNet", {"rescale_offset": True, "resample": 3}),
    ("Levit", {}),
    ("Mask2Former", {}),
    ("MobileNetV2", {}),
    ("MobileViT", {}),
    ("PoolFormer", {}),
    ("RTDetr", {}),
    ("Sam", {}),
    ("Segformer", {}),
    ("Siglip", {}),
    ("ViT", {}),
]


def check(path, preprocessing, wanted):
    """Some bytes round otherwise: Pillow may resize columns first, and torchvision is coarser."""
    assert set(preprocessing.not_applied) <= {"the pixel_mask of the padding"}
    info = TensorInfo("x", [1, 3, None, None], preprocessing=preprocessing)
    found = read_image(path, info, Normalisation())
    assert found.shape == wanted.shape
    levels = np.abs(found - wanted) * np.reshape(preprocessing.std, (-1, 1, 1)) * 255
    assert levels.mean() < 0.25 and levels.max() < 2.5


@pytest.mark.parametrize(("name", "settings"), PROCESSORS)
def test_an_image_becomes_what_transformers_makes_of_it(photos, name, settings):
    processor = getattr(transformers, f"{name}ImageProcessor")(**settings)
    preprocessing = processors.from_processor(processor.to_dict(), "its config")
    for path in photos.values():
        wanted = processor(Image.open(path), return_tensors="pt")["pixel_values"].numpy()
        check(path, preprocessing, wanted)


@pytest.mark.parametrize("mode", ["center", "squash", "border"])
@pytest.mark.parametrize(("share", "filter"), [(0.95, "bicubic"), (0.875, "bilinear")])
def test_an_image_becomes_what_timm_makes_of_it(photos, mode, share, filter):
    config = {"input_size": (3, 224, 224), "mean": (0.4, 0.6, 0.2), "std": (0.2, 0.3, 0.4)}
    config |= {"crop_pct": share, "crop_mode": mode, "interpolation": filter}
    for path in photos.values():
        wanted = timm.data.create_transform(**config)(Image.open(path))[None].numpy()
        check(path, processors.from_timm(config, "its config"), wanted)


@pytest.mark.parametrize(("name", "step"), [("Swin2SR", "do_pad"), ("Nougat", "do_crop_margin")])
def test_a_step_that_glconv_lacks_is_named(name, step):
    config = getattr(transformers, f"{name}ImageProcessor")().to_dict()
    assert step in str(processors.from_processor(config, "its config")).partition("NOT APPLIED")[2]
