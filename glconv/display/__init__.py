"""How glconv's objects show themselves in Jupyter, and pictures of what the shaders do.

The pictures need the `display` extra. Without it, `to_html` still gives the tables.
"""

from glconv.display import views as views  # it registers its types with `to_html`
from glconv.display.canvas import Picture
from glconv.display.charts import bars, error_maps, growth, images
from glconv.display.probes import Footprint, Snapshot, footprint, snapshots
from glconv.display.reports import report_page
from glconv.display.texels import fetches, packing, texture
from glconv.displayable import to_html

__all__ = [
    "Footprint",
    "Picture",
    "Snapshot",
    "bars",
    "error_maps",
    "fetches",
    "footprint",
    "growth",
    "images",
    "packing",
    "report_page",
    "snapshots",
    "texture",
    "to_html",
]
