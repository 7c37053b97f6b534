"""Models by their names on the Hugging Face hub, and folders that are laid out as they are there.

| module | job |
|---|---|
| `repository` | finds and downloads the files |
| `processors` | reads the preprocessing from their configs |
| `libraries` | builds a module with transformers or timm, where there is no ONNX file |
| `network` | puts these together |

No code from a repository ever runs.
"""

from glconv.hub.network import load
from glconv.hub.repository import is_repository

__all__ = ["is_repository", "load"]
