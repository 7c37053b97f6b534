"""Plots the speed-ups in result files: `python -m benchmarks.plot OUT.png RESULTS.json...`."""

import json
import sys
from pathlib import Path

from matplotlib.figure import Figure

GROUPS = {"layers": "Benchmark layers", "drawn_layers": "Drawn layers", "networks": "Networks"}


def plot(reports):
    figure = Figure(figsize=(12, 4.6), layout="constrained")
    thickness = 0.8 / len(reports)
    for axes, (group, title) in zip(figure.subplots(1, 3), GROUPS.items(), strict=True):
        for number, report in enumerate(reports):
            rows = report[group]
            places = [place + (number + 0.5) * thickness - 0.4 for place in range(len(rows))]
            driver = report["renderer"].replace("/", "(").partition("(")[0].strip()
            bars = axes.barh(places, [row["speed_up"] for row in rows], thickness, label=driver)
            axes.bar_label(bars, fmt="%.1f", fontsize=7, padding=2)
        axes.set_yticks(range(len(rows)), [row["name"] for row in rows], fontsize=8)
        axes.set_ylim(max(len(report[name]) for name in GROUPS) - 0.5, -0.5)
        axes.margins(x=0.1)
        axes.axvline(1, color="black", linewidth=0.8)
        axes.set(title=title, xlabel="times as fast as the faster peer")
    axes.legend(loc="lower right")
    return figure


if __name__ == "__main__":
    picture, *paths = sys.argv[1:]
    plot([json.loads(Path(path).read_text()) for path in paths]).savefig(picture, dpi=90)
