"""The HTML of a Report, and the page that `glconv compare --html` writes."""

from __future__ import annotations

from collections.abc import Iterable, Sequence

from glconv.display import markup, raster, tables
from glconv.display.markup import Html, join, note, section, tag
from glconv.display.tables import Table
from glconv.displayable import to_html
from glconv.engine.compare import Difference, Report, shrunk_map
from glconv.errors import MissingExtraError

# A map is never scaled down on the screen, where a lone bad cell would be dropped.
_MAP_CELLS, _MAP_PIXELS = 32, 96
_GREEN, _RED = "#1a7f37", "#d7191c"


def _error_map(item: Difference) -> Html:
    if not item.error_map.size:
        return Html()
    colours = raster.error_colours(shrunk_map(item.error_map, _MAP_CELLS), item.tolerance)
    # A vector's map is one row, which is drawn as a strip.
    colours = colours.repeat(max(colours.shape[1] // (4 * colours.shape[0]), 1), 0)
    height = len(colours) * (_MAP_PIXELS // max(colours.shape[:2]))
    return markup.image(raster.png(colours), f"error map of {item.name}", height)


def _anchor(prefix: str, report: Report, item: Difference) -> str:
    """An id that does not depend on the tensor's name, which is the user's text."""
    items = (*report.layers, *report.outputs)
    return f"{prefix}-{next(n for n, own in enumerate(items) if own is item)}"


def _differences(report: Report, items: Sequence[Difference], kind: str, prefix: str) -> Html:
    # A link may lead far down a table, where only its heads are still in view.
    headers, rows = tables.differences(items, f"{kind} on {report.profile}")
    rows = [
        (
            tag("span", name, id=prefix and _anchor(prefix, report, item)),
            *cells,
            verdict if item.ok else tag("b", verdict, style=f"color:{_RED}"),
        )
        for item, (name, *cells, verdict) in zip(items, rows, strict=True)
    ]
    try:
        rows = [(*row, _error_map(item)) for row, item in zip(rows, items, strict=True)]
    except MissingExtraError:
        return markup.table(Table(headers, rows))
    return markup.table(Table((*headers, "error map"), rows))


def _bar(is_ok: bool) -> str:
    return f"border-left:4px solid {_GREEN if is_ok else _RED};padding-left:.7em"


@to_html.register
def _details(report: Report, prefix: str = "") -> str:
    """With a `prefix`, each row has an id that starts with it."""
    return section(
        tag("p", str(report), style=f"{_bar(report.ok)};white-space:pre-wrap"),
        _differences(report, report.outputs, "output", prefix),
        _differences(report, report.layers, "layer", prefix) if report.layers else "",
        note(raster.ERROR_LEGEND),
    )


def _verdict(report: Report, prefix: str) -> Html:
    def link(item: Difference) -> Html:
        name = tag("a", item.name, href=f"#{_anchor(prefix, report, item)}")
        return join(name, f" with an error of {item.relative_text}")

    worst = max((*report.layers, *report.outputs), key=lambda item: item.relative)
    word, colour = ("passed", _GREEN) if report.ok else ("FAILED", _RED)
    first = report.first_divergence
    return tag(
        "p",
        tag("b", tag("a", report.profile, href=f"#{prefix}"), " "),
        tag("b", word, style=f"color:{colour}"),
        ". The worst layer is ",
        link(worst),
        f", and the tolerance is {worst.tolerance:g}.",
        join(" The first to diverge is ", link(first), ".") if first and first is not worst else "",
        " A layer does not fit half floats." if report.problem else "",
        style=_bar(report.ok),
    )


def report_page(reports: Iterable[Report], title: str = "glconv compare", inputs: str = "") -> str:
    """A page that needs no other file. It opens with the verdicts, those that failed first.

    `inputs` says what was fed. By default the page gives the inputs' shapes.
    """
    named = {f"report{number}": report for number, report in enumerate(reports)}
    failed = sum(not report.ok for report in named.values())
    headline = f"Failed on {failed} of {len(named)} profiles." if failed else "Every layer agrees."
    fed = inputs or "; ".join(dict.fromkeys(report.inputs for report in named.values()))
    verdicts = (_verdict(named[key], key) for key in sorted(named, key=lambda key: named[key].ok))
    details = (
        join(
            tag("h2", report.profile, " ", tag("small", tag("a", "top", href="#")), id=key),
            Html(_details(report, key)),
        )
        for key, report in named.items()
    )
    used = tag("p", f"Input: {fed}") if fed else ""
    return markup.page(title, tag("p", tag("b", headline)), used, *verdicts, *details)
