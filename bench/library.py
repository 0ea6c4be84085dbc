#!/usr/bin/env python3
"""Measures what Python adds to a simulation, and a survey of shots beside Devito's.

It needs the cusim package, and for the survey Devito, if that is installed. Rivals take turns, and
each figure is the best of the turns, after one that fills the caches.
"""

from __future__ import annotations

import argparse
import importlib.util
import os
import shutil
import subprocess
import sys
import tempfile
import time
from collections.abc import Callable
from pathlib import Path
from typing import Any

import cusim
import numpy as np

HERE = Path(__file__).resolve().parent

SMALL = {
    "grid": {"size": [64, 64]},
    "boundary": "periodic",
    "parameters": {"D": 0.21},
    "fields": {"u": {"initial": np.random.default_rng(0).random((64, 64))}},
    "equations": "du/dt = D * laplacian(u)",
    "time": {"dt": 0.5},
}


def timed(options: argparse.Namespace, work: Callable[[], object]) -> Callable[[], float]:
    clock = time.process_time if options.cpu_time else time.perf_counter

    def measure() -> float:
        began = clock()
        work()
        return clock() - began

    return measure


def best(options: argparse.Namespace, *rivals: Callable[[], float]) -> list[float]:
    turns = [[rival() for rival in rivals] for _ in range(1 + options.repeats)]
    return [min(seconds) for seconds in zip(*turns[1:])]


def steps(options: argparse.Namespace) -> str:
    """sim.step(n), against the time in which the command makes the same steps."""
    side, count = (8192, 8000) if options.backend == "cuda" else (2048, 1600)
    config, side = HERE / "gray_scott.cfg", side // options.shrink
    settings = {"grid.size": [side, side], "time.steps": count, "diagnostics.every": count}

    def command() -> float:
        with tempfile.TemporaryDirectory() as folder:
            words = [options.program, "run", config, "--quiet", "--output", f"{folder}/run.h5"]
            words += ["--backend", options.backend, "--tune", "off"]
            subprocess.run(words + [f"--set={k}={v}" for k, v in settings.items()], check=True)
            with cusim.open(f"{folder}/run.h5", "timing") as timing:
                return timing.update_s.item()

    def package() -> float:
        with cusim.Simulation(config, settings, backend=options.backend, tune="off") as sim:
            sim.wait()
            began = time.perf_counter()
            sim.step(count)
            sim.wait()
            return time.perf_counter() - began

    theirs, ours = best(options, command, package)
    return f"{ours:.4f} s, and the command {theirs:.4f} s: {ours / theirs - 1:+.1%}"


def call(options: argparse.Namespace) -> str:
    """sim.step(1), against a step within a long call that fuses none."""
    count = 4000
    with cusim.Simulation(SMALL, backend=options.backend, fuse=1) as sim:

        def in_calls(size: int) -> None:
            for _ in range(count // size):
                sim.step(size)
            sim.wait()

        seconds = best(
            options, timed(options, lambda: in_calls(1)), timed(options, lambda: in_calls(count))
        )
    alone, within = (1e6 * total / count for total in seconds)
    return f"{alone:.1f} us, and {within:.1f} us within a call: {alone - within:+.1f} us"


def trial(options: argparse.Namespace) -> str:
    """A new parameter, a reset, 100 steps and a copy of the field, against the steps alone."""
    count, random = 50, np.random.default_rng(0)
    with cusim.Simulation(SMALL, backend=options.backend) as sim:

        def whole() -> None:
            for _ in range(count):
                sim.set({"D": random.uniform(0.1, 0.4)})
                sim.reset()
                sim.step(100)
                sim["u"]

        def stepping() -> None:
            for _ in range(count):
                sim.step(100)
                sim.wait()

        seconds = best(options, timed(options, whole), timed(options, stepping))
    full, bare = (1e3 * total / count for total in seconds)
    return f"{full:.2f} ms, and its steps {bare:.2f} ms: {full - bare:+.2f} ms"


class Survey:
    """Acoustic shots of order 8 in float32, with 300 receivers that are read at every step."""

    SPACING, DT = 10, 0.001

    def __init__(self, shrink: int) -> None:
        self.size, self.steps = [600 // shrink, 300 // shrink], 1500 // shrink
        y, x = np.mgrid[: self.size[1], : self.size[0]] * self.SPACING
        self.k = ((1500 + 0.5 * y + 300 * (y > 900 + x / 20)) * self.DT) ** 2
        edge = np.minimum(np.minimum(x, x.max() - x), np.minimum(y, y.max() - y))
        self.damping = 0.15 * np.maximum(0, 1 - edge / 200) ** 2
        self.shots = np.linspace([213.7, 221.3], [x.max() - 216.1, 221.3], 50 // shrink)
        self.receivers = np.linspace([203.1, 232.9], [x.max() - 204.3, 232.9], 300)
        phase = (np.pi * (15 * self.DT * np.arange(self.steps) - 1.2)) ** 2
        self.wavelet = (1 - 2 * phase) * np.exp(-phase)

    def in_cusim(self, backend: str) -> Callable[[np.ndarray], np.ndarray]:
        config = {
            "grid": {"size": self.size, "spacing": self.SPACING, "centering": "node"},
            "precision": "float32",
            "boundary": "zero",
            "points": {"shot": {"at": self.shots[0]}, "line": {"at": self.receivers}},
            "arrays": {"wavelet": self.wavelet},
            "definitions": {"s": "inject(shot, wavelet{step})"},
            "fields": {
                "p": {},
                "old": {},
                "k": {"initial": self.k},
                "g": {"initial": self.damping},
            },
            "update": "p, old = (2*p - (1 - g)*old + k * (laplacian(p, 8) + s)) / (1 + g), p",
            "time": {"dt": self.DT},
            "records": {"gather": {"fields": ["p"], "points": "line", "every": 1}},
        }
        sim = cusim.Simulation(config, backend=backend)

        def shoot(shot: np.ndarray) -> np.ndarray:
            sim.set({"points.shot.at": shot})
            sim.reset()
            sim.step(self.steps)
            return sim.record("gather").p.values[: self.steps]

        return shoot

    def in_devito(self) -> Callable[[np.ndarray], np.ndarray]:
        os.environ.setdefault("DEVITO_LANGUAGE", "openmp")
        os.environ.setdefault("DEVITO_LOGGING", "WARNING")
        import devito

        extent = tuple(self.SPACING * (side - 1) for side in self.size[::-1])
        grid = devito.Grid(shape=self.k.shape, extent=extent, dtype=np.float32)
        p = devito.TimeFunction(name="p", grid=grid, time_order=2, space_order=8)
        k, g = (devito.Function(name=name, grid=grid) for name in "kg")
        k.data[:], g.data[:] = self.k, self.damping
        source, line = (
            devito.SparseTimeFunction(name=name, grid=grid, npoint=count, nt=self.steps)
            for name, count in (("source", 1), ("line", len(self.receivers)))
        )
        source.data[:, 0] = self.wavelet / self.SPACING**2
        line.coordinates.data[:] = self.receivers[:, ::-1]
        step = devito.Eq(p.forward, (2 * p - (1 - g) * p.backward + k * p.laplace) / (1 + g))
        inject = source.inject(p.forward, expr=source * k / (1 + g))
        operator = devito.Operator([step, inject, line.interpolate(p)], subs=grid.spacing_map)

        def shoot(shot: np.ndarray) -> np.ndarray:
            source.coordinates.data[0] = shot[::-1]
            p.data[:] = 0
            operator.apply(time_m=0, time_M=self.steps - 1)
            return np.array(line.data)

        return shoot


def survey(options: argparse.Namespace) -> str:
    """50 shots, once the model is set up and compiled."""
    problem = Survey(options.shrink)
    rivals = {"cusim": problem.in_cusim(options.backend)}
    if options.backend == "cpu" and importlib.util.find_spec("devito"):
        rivals["Devito"] = problem.in_devito()
    ours, *others = (shoot(problem.shots[1]) for shoot in rivals.values())
    if any(abs(other - ours).max() > 1e-3 * abs(ours).max() for other in others):
        sys.exit("the gathers differ")

    def all_shots(shoot: Callable[[np.ndarray], Any]) -> Callable[[], float]:
        return timed(options, lambda: [shoot(shot) for shot in problem.shots])

    seconds = best(options, *map(all_shots, rivals.values()))
    return ", ".join(f"{name} {taken:.2f} s" for name, taken in zip(rivals, seconds))


def main() -> None:
    cases = {case.__name__: case for case in (steps, call, trial, survey)}
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("cases", nargs="*", help=", ".join(cases))
    parser.add_argument("--program", default=shutil.which("cusim") or HERE.parent / "build/cusim")
    parser.add_argument("--backend", default="cpu")
    parser.add_argument("--repeats", type=int, default=5)
    parser.add_argument("--shrink", type=int, default=1, help="divides sides, for a quick try")
    parser.add_argument("--cpu-time", action="store_true", help="for a busy machine; not for steps")
    options = parser.parse_args()
    if unknown := set(options.cases) - set(cases):
        parser.error(f"no such case: {', '.join(sorted(unknown))}")
    for name in options.cases or cases:
        print(f"{name:8}{cases[name](options)}", flush=True)


if __name__ == "__main__":
    main()
