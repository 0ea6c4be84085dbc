"""Figures as a picture: a column a machine, with the textbook cases above the applications."""

from __future__ import annotations

from pathlib import Path
from typing import Any

from figures import Figures, cases_in, grid_text, rounded, runners_of

COLOURS = ("#0b5fa5", "#e08a1e", "#4f9d69", "#9b6bb3", "#8c8c8c")

# The group, its heading, and its scale: applications differ by three powers of ten.
PANELS = (("textbook", "Textbook stencils", "linear"), ("applications", "Applications", "log"))


def timed_cases(figures: Figures, group: str) -> dict[str, Any]:
    cases = cases_in(figures, group).items()
    return {name: case for name, case in cases if case["rates"] and not case["operations"]}


def draw_panel(axes: Any, figures: Figures, cases: dict[str, Any]) -> None:
    names = runners_of(figures, cases)
    height = 0.8 / max(2, len(names))
    for row, case in enumerate(cases.values()):
        present = [who for who in names if who in case["rates"]]
        rates = [case["rates"][who] / 1e9 for who in present]
        places = [row + height * (i - (len(present) - 1) / 2) for i in range(len(present))]
        bars = axes.barh(places, rates, height=height)
        for bar, who in zip(bars, present):
            bar.set(color=COLOURS[names.index(who) % len(COLOURS)], linewidth=0, label=who)
        axes.bar_label(bars, [rounded(rate) for rate in rates], padding=2, fontsize=7)
    labels = [f"{case['title']}, {grid_text(case['size'])}" for case in cases.values()]
    axes.set_yticks(range(len(cases)), labels, fontsize=8)
    axes.set_ylim(len(cases) - 0.5, -0.5)
    axes.margins(x=0.12)
    axes.spines[["top", "right"]].set_visible(False)
    if len(names) > 1:
        keys = {bar.get_label(): bar for bar in axes.patches}
        below = {"loc": "upper center", "bbox_to_anchor": (0.5, -0.09), "ncols": len(keys)}
        axes.legend(keys.values(), keys, frameon=False, fontsize=8, **below)


def draw_chart(runs: list[Figures], path: Path) -> None:
    from matplotlib.figure import Figure

    panels = [panel for panel in PANELS if any(timed_cases(run, panel[0]) for run in runs)]
    figure = Figure(figsize=(6.5 * len(runs), 6 * max(1, len(panels))), layout="constrained")
    for row, (group, heading, scale) in enumerate(panels):
        for column, figures in enumerate(runs):
            if cases := timed_cases(figures, group):
                place = len(panels), len(runs), row * len(runs) + column + 1
                axes = figure.add_subplot(*place, xscale=scale)
                draw_panel(axes, figures, cases)
                axes.set_title(f"{heading}: {figures['device']}", fontsize=10)
                axes.xaxis.set_major_formatter("{x:g}")
                note = ", on a logarithmic scale" if scale == "log" else ""
                axes.set_xlabel(f"billions of cell updates a second{note}", fontsize=9)
    figure.savefig(path, dpi=110)
