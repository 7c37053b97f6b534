"""Prints results as Markdown."""

from statistics import geometric_mean


def _cell(value):
    if isinstance(value, float):
        return f"{value:.3g}" if value < 100 else f"{value:.0f}"
    return "" if value is None else str(value)


def markdown(rows):
    """A table, with the geometric mean of each column of speed-ups."""
    columns = list(dict.fromkeys(column for row in rows for column in row))
    means = {c: geometric_mean(row[c] for row in rows) for c in columns if c.endswith("speed_up")}
    rows = [*rows, {"name": "geometric mean", **means}] if means else rows
    lines = [[column.replace("_", " ") for column in columns], ["---"] * len(columns)]
    lines += [[_cell(row.get(column)) for column in columns] for row in rows]
    return "\n".join(f"| {' | '.join(line)} |" for line in lines)
