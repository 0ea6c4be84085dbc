#!/usr/bin/env python3
"""Prints saved figures as the tables of docs/performance.md, and draws or merges them."""

from __future__ import annotations

import argparse
from functools import reduce
from pathlib import Path
from typing import Any

from chart import draw_chart
from figures import (
    Figures,
    cases_in,
    grid_text,
    load_figures,
    merge_figures,
    rounded,
    runners_of,
    save_figures,
)

# The groups that are compared with peers, and those compared with a plain case: by first heading.
BESIDE_PEERS = {"textbook": "Case", "applications": "Application"}
BESIDE_PLAIN = {
    "variations": "Variation",
    "walls": "Walls or size",
    "equations": "Equation",
    "unfused": "`--fuse 1`",
}


def table(head: list[str], rows: list[list[str]]) -> str:
    lines = ["|" + "".join(f" {cell} |" if cell else " |" for cell in row) for row in (head, *rows)]
    return "\n".join([lines[0], "|---" * len(head) + "|", *lines[1:]])


def rate_text(case: dict[str, Any], who: str) -> str:
    if who not in case["rates"]:
        return "failed" if who in case["failures"] else ""
    if case["operations"]:
        return rounded(case["rates"][who] * case["operations"] / 1e12) + " TFLOP/s"
    return rounded(case["rates"][who] / 1e9)


def ratio_text(figures: Figures, case: dict[str, Any]) -> str:
    """To the best peer whose result agrees, or for a variation to what it is like."""
    rates = case["rates"]
    other = max((rate for who, rate in rates.items() if who != "cusim"), default=0)
    if case["like"] in figures["cases"]:
        other = figures["cases"][case["like"]]["rates"].get("cusim", 0)
    elif case["like"] == "copy":
        other = figures["copy_bytes_per_s"] / (8 if case["precision"] == "float32" else 16)
    if not other or "cusim" not in rates:
        return ""
    ratio = rates["cusim"] / other
    return f"{ratio:.2f}" if ratio < 2 else f"{ratio:.1f}"


def title_text(name: str, case: dict[str, Any]) -> str:
    return f"`{name}`: {case['title']}" if case["group"] == "applications" else str(case["title"])


def peer_table(figures: Figures, group: str) -> str:
    cases = cases_in(figures, group)
    peers, rows = runners_of(figures, cases)[1:], []
    for name, case in cases.items():
        ours = rate_text(case, "cusim")
        row = [title_text(name, case), grid_text(case["size"]), ours and f"**{ours}**"]
        row += [rate_text(case, who) for who in peers]
        rows.append([*row, ratio_text(figures, case)] if peers else row)
    head = [BESIDE_PEERS[group], "Grid", "cusim", *peers, *(["Ratio"] if peers else [])]
    return table(head, rows) if rows else ""


def plain_table(runs: list[Figures], group: str) -> str:
    """Each machine has a rate and a ratio."""
    cases = {name: case for figures in runs for name, case in cases_in(figures, group).items()}
    rows = []
    for name, case in cases.items():
        row = [case["title"], "A copy" if case["like"] == "copy" else f"`{case['like']}`"]
        for figures in runs:
            own = figures["cases"].get(name)
            row += [rate_text(own, "cusim"), ratio_text(figures, own)] if own else ["", ""]
        rows.append(row)
    machines = [title for figures in runs for title in (figures["device"], "Ratio")]
    return table([BESIDE_PLAIN[group], "Against", *machines], rows) if rows else ""


def origin_lines(figures: Figures) -> list[str]:
    """When each rate was measured, since merged figures come from several runs."""
    runs: dict[str, dict[str, list[str]]] = {}
    for name, case in figures["cases"].items():
        for who, origin in case["origins"].items():
            runs.setdefault(origin, {}).setdefault(who, []).append(name)
    lines = []
    for origin, runners in runs.items():
        parts = [
            f"{who} on {', '.join(names) if len(names) < 4 else f'{len(names)} cases'}"
            for who, names in runners.items()
        ]
        lines.append(f"Measured at {origin}: {'; '.join(parts)}.")
    return lines


def footnotes(figures: Figures) -> str:
    cases, lines = figures["cases"], origin_lines(figures)
    if figures["copy_bytes_per_s"]:
        rate = figures["copy_bytes_per_s"] / 1e9
        lines.append(f"A copy moves {rate:.0f} GB/s, or {rounded(rate / 8)} Gcell/s in float32.")
    if figures["versions"]:
        lines.append(", ".join(f"{who} {v}" for who, v in figures["versions"].items()) + ".")
    differences = [d for case in cases.values() for d in case["differences"].values()]
    if differences:
        lines.append(f"Peers differ from cusim by at most {max(differences):.1e} of its largest.")
    if len(runners_of(figures, cases_in(figures, "applications"))) > 1:
        lines.append("The applications' peers solve nearby problems, so results are not compared.")
    for who, seconds in figures["start_up_s"].items():
        lines.append(f"Start to exit, 64² for 10 steps, warm: {who} {seconds:.3f} s.")
    brief = [name for name, case in cases.items() if case.get("seconds", 1) < 1]
    if brief and figures["backend"] == "cuda":
        lines.append(f"Timed for under a second, before the clock drops: {', '.join(brief)}.")
    for name, case in cases.items():
        lines += [f"FAILED {name}, {who}: {why}" for who, why in case["failures"].items()]
    return "\n".join(lines)


def tables(runs: list[Figures]) -> str:
    parts = []
    for figures in runs:
        parts.append(f"## Gcell/s on {figures['device']}")
        parts += [*(peer_table(figures, group) for group in BESIDE_PEERS), footnotes(figures)]
    others = [plain_table(runs, group) for group in BESIDE_PLAIN]
    parts += ["## Beside the plain cases", *others] if any(others) else []
    return "\n\n".join(filter(None, parts))


def progress_line(figures: Figures, name: str) -> str:
    case = figures["cases"][name]
    parts = [f"{who} {rate_text(case, who)}" for who in runners_of(figures, {name: case})]
    for key, what in (("seconds", "stepped"), ("tuning_s", "tuned")):
        parts += [f"{what} for {case[key]:.2f} s"] if key in case else []
    return f"{name}: {', '.join(parts)}"


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    add = parser.add_argument
    add("figures", nargs="+", type=Path, metavar="FIGURES.json")
    add("--chart", type=Path, help="draw them side by side, as .png or .svg")
    add("--merge-into", type=Path, metavar="FILE.json", help="which keeps what they did not time")
    options = parser.parse_args()
    try:
        runs = [load_figures(path) for path in options.figures]
        if options.merge_into:
            runs = [reduce(merge_figures, runs, load_figures(options.merge_into))]
            save_figures(runs[0], options.merge_into)
    except (OSError, ValueError) as failure:
        parser.error(str(failure))
    print(tables(runs))
    if options.chart:
        draw_chart(runs, options.chart)


if __name__ == "__main__":
    main()
