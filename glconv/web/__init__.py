"""Exports a model for a web page, and checks the export in a real browser."""

from glconv.web.bundle import CAPABILITY_PAGE, Exported, export
from glconv.web.proof import compare_in_browser

__all__ = ["CAPABILITY_PAGE", "Exported", "compare_in_browser", "export"]
