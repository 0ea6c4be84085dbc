"""Figures as a table and a chart. `report.py FIGURES.json...` shows saved ones again."""

from __future__ import annotations

import argparse
import json
from pathlib import Path
from typing import Any

Figures = dict[str, Any]

COLOURS = ("#0b5fa5", "#e08a1e", "#4f9d69", "#9b6bb3", "#8c8c8c")


def table_line(cells: list[str]) -> str:
    widths = [18, 16, *[13] * len(cells)]
    return "| " + " | ".join(cell.ljust(width) for cell, width in zip(cells, widths)) + " |"


def table_head(figures: Figures) -> str:
    titles = ["Case", "Grid", "cusim", *figures["peers"], "Ratio"]
    return table_line(titles) + "\n" + table_line(["---"] * len(titles))


def rounded(value: float) -> str:
    return f"{value:.0f}" if value >= 100 else f"{value:.3g}"


def table_row(figures: Figures, name: str) -> str:
    """The ratio is to the best peer whose result agrees, or for a variation to what it is like."""
    case = figures["cases"][name]
    rates, unit = case["rates"], " TFLOP/s" if case["operations"] else ""
    scale = case["operations"] / 1e12 if case["operations"] else 1e-9
    cells = [name, " x ".join(map(str, case["size"]))]
    for who in ["cusim", *figures["peers"]]:
        absent = "failed" if who in case["failures"] else ""
        cells.append(rounded(rates[who] * scale) + unit if who in rates else absent)
    best, of = max((rate for who, rate in rates.items() if who != "cusim"), default=0), ""
    if case["like"] in figures["cases"]:
        best, of = figures["cases"][case["like"]]["rates"].get("cusim", 0), f" {case['like']}"
    elif case["like"] == "copy":
        cell_bytes = 4 if case["precision"] == "float32" else 8
        best, of = figures["copy_bytes_per_s"] / 2 / cell_bytes, " a copy"
    cells.append(f"{rates['cusim'] / best:.2f} x{of}" if best and "cusim" in rates else "")
    return table_line(cells)


def footnotes(figures: Figures) -> str:
    lines = [f"Gcell/s on {figures['device']}; the best of {figures['repeats']}."]
    if figures["copy_bytes_per_s"]:
        rate = figures["copy_bytes_per_s"] / 1e9
        lines.append(f"A copy moves {rate:.0f} GB/s, or {rounded(rate / 8)} Gcell/s in float32.")
    if figures["versions"]:
        lines.append(", ".join(f"{who} {v}" for who, v in figures["versions"].items()) + ".")
    differences = [d for case in figures["cases"].values() for d in case["differences"].values()]
    if differences:
        lines.append(f"Peers differ from cusim by at most {max(differences):.1e} of its largest.")
    for who, seconds in figures["start_up_s"].items():
        lines.append(f"Start to exit, 64 x 64 for 10 steps, warm: {who} {seconds:.3f} s.")
    for name, case in figures["cases"].items():
        lines += [f"FAILED {name}, {who}: {why}" for who, why in case["failures"].items()]
    return "\n".join(lines)


def draw_panel(axes: Any, figures: Figures) -> None:
    cases = {
        name: case["rates"]
        for name, case in figures["cases"].items()
        if not case["like"] and not case["operations"]
    }
    names = [who for who in ["cusim", *figures["peers"]] if any(who in c for c in cases.values())]
    for place, who in enumerate(names):
        rows = [(row, rates[who] / 1e9) for row, rates in enumerate(cases.values()) if who in rates]
        bars = axes.barh(
            [row + 0.8 * (place + 0.5) / len(names) - 0.4 for row, _ in rows],
            [rate for _, rate in rows],
            height=0.8 / len(names),
            color=COLOURS[place % len(COLOURS)],
            label=who,
        )
        axes.bar_label(bars, [rounded(rate) for _, rate in rows], padding=2, fontsize=7)
    axes.set_yticks(range(len(cases)), list(cases))
    axes.set_ylim(len(cases) - 0.5, -0.5)
    axes.margins(x=0.08)
    axes.set_xlabel("billions of cell updates a second")
    axes.set_title(figures["device"], fontsize=10)
    axes.spines[["top", "right"]].set_visible(False)
    axes.legend(frameon=False, ncols=len(names), loc="upper center", bbox_to_anchor=(0.5, -0.09))


def draw_chart(runs: list[Figures], path: Path) -> None:
    """One panel a run."""
    from matplotlib.figure import Figure

    figure = Figure(figsize=(6 * len(runs), 6.5), layout="constrained")
    for axes, figures in zip(figure.subplots(1, len(runs), squeeze=False)[0], runs):
        draw_panel(axes, figures)
    figure.savefig(path, dpi=110)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("figures", nargs="+", type=Path)
    parser.add_argument("--chart", type=Path, help="draw them side by side, as .png or .svg")
    options = parser.parse_args()
    runs = [json.loads(path.read_text()) for path in options.figures]
    for figures in runs:
        rows = [table_row(figures, name) for name in figures["cases"]]
        print(table_head(figures), *rows, "", footnotes(figures), "", sep="\n")
    if options.chart:
        draw_chart(runs, options.chart)


if __name__ == "__main__":
    main()
