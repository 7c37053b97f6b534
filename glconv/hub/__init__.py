"""Models by their names on the Hugging Face hub, and folders that are laid out as they are there.

| module | job |
|---|---|
| `repository` | finds and downloads the files |
| `processors` | reads the preprocessing from their configs |
| `libraries` | builds a module with transformers or timm, where there is no ONNX file |
| `network` | puts these together |

No code from a repository ever runs.

The model is `model.onnx`, `onnx/model.onnx` or the only ONNX file, if there is one. A checkpoint
that lacks weights is refused. A timm model with ImageNet's number of classes gets its labels.

These models were trained on images that were resized in bytes, and ResNet-50's top five can change
with that rounding. So their preprocessing rounds as Pillow does, and ignores alpha as the
processors do. A padded image may be one pixel longer than a detector's processor makes it.
"""

from glconv.hub.network import load
from glconv.hub.repository import is_repository

__all__ = ["is_repository", "load"]
