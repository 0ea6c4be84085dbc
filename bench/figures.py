"""The figures of one machine, as a .json file keeps them."""

from __future__ import annotations

import json
from pathlib import Path
from typing import Any

from problem import Case

Figures = dict[str, Any]

BY_RUNNER = ("rates", "origins", "differences", "failures")  # each by "cusim" or a peer's title


def blank_figures(backend: str, peers: list[str]) -> Figures:
    return {
        "backend": backend,
        "device": backend,  # until a run names it
        "peers": peers,
        "versions": {},
        "copy_bytes_per_s": 0,
        "start_up_s": {},
        "cases": {},
    }


def blank_case(case: Case) -> dict[str, Any]:
    """A timed run of cusim adds its `seconds` of stepping, and a tuning run `tuning_s`."""
    return {
        "title": case.title,
        "group": case.group,
        "size": list(case.shape[::-1]),
        "precision": case.precision,
        "like": case.like,
        "operations": 2 * case.shape[0] if case.model.product else None,  # a cell
        **{key: {} for key in BY_RUNNER},
    }


def load_figures(path: Path) -> Figures:
    figures: Figures = json.loads(path.read_text(encoding="utf-8"))
    return figures


def save_figures(figures: Figures, path: Path) -> None:
    path.write_text(json.dumps(figures, indent=1, ensure_ascii=False) + "\n", encoding="utf-8")


def merge_case(old: dict[str, Any], new: dict[str, Any]) -> dict[str, Any]:
    """Whoever ran anew, well or not, loses their old figures. Those of another problem all go."""
    ran = {*new["rates"], *new["failures"]}
    if "cusim" not in ran:  # the run was cut short
        return old
    if any(old[key] != new[key] for key in ("size", "precision")):
        return new
    kept = {key: {w: value for w, value in old[key].items() if w not in ran} for key in BY_RUNNER}
    return {**new, **{key: {**kept[key], **new[key]} for key in BY_RUNNER}}


def merge_figures(old: Figures, new: Figures) -> Figures:
    if old["device"] != new["device"]:
        raise ValueError(f"figures of {new['device']} do not belong with those of {old['device']}")
    cases = dict(old["cases"])
    for name, case in new["cases"].items():
        if name in cases:
            cases[name] = merge_case(cases[name], case)
        elif case["rates"] or case["failures"]:
            cases[name] = case
    return {
        **old,
        "peers": list(dict.fromkeys([*old["peers"], *new["peers"]])),
        "versions": {**old["versions"], **new["versions"]},
        "copy_bytes_per_s": new["copy_bytes_per_s"] or old["copy_bytes_per_s"],
        "start_up_s": {**old["start_up_s"], **new["start_up_s"]},
        "cases": cases,
    }


def cases_in(figures: Figures, group: str) -> dict[str, Any]:
    return {name: case for name, case in figures["cases"].items() if case["group"] == group}


def runners_of(figures: Figures, cases: dict[str, Any]) -> list[str]:
    """cusim, and the peers that tried any of these cases."""
    tried = {who for case in cases.values() for who in (*case["rates"], *case["failures"])}
    return ["cusim", *(who for who in figures["peers"] if who in tried)]


def rounded(value: float) -> str:
    """Three digits, or all that stand before the point."""
    return f"{value:.0f}" if value >= 99.95 else f"{value:#.3g}"


def grid_text(size: list[int]) -> str:
    return f"{size[0]}{' ²³'[len(size) - 1]}" if len(set(size)) == 1 else " × ".join(map(str, size))
