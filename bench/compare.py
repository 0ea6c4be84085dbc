#!/usr/bin/env python3
"""Times cusim beside the peers that are installed, and checks that their results agree.

Everything is imported and compiled first, all at once. Then one thing is tuned or run at a time.
"""

from __future__ import annotations

import argparse
import importlib.util
import os
import sys
import tempfile
import time
from collections.abc import Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager, suppress
from datetime import date
from pathlib import Path
from typing import Any, Callable

import numpy as np
import report
from cases import GPU_SECONDS, START_UP, cases_for
from chart import draw_chart
from figures import Figures, blank_case, blank_figures, save_figures
from peer import KINDS, seconds_of
from problem import GROUPS, Case
from runners import (
    HERE,
    Failure,
    Setup,
    Worker,
    cusim_prepare,
    cusim_sample,
    cusim_time,
    run_cusim,
    untuned,
)

TOLERANCES = {"float32": 1e-4, "float64": 1e-11}  # of the largest magnitude


def host_copy_rate(threads: int) -> float:
    source = np.ones((threads, (1 << 27) // threads), np.float32)
    target = np.empty_like(source)
    with ThreadPoolExecutor(threads) as pool:
        times = [seconds_of(lambda: list(pool.map(np.copyto, target, source))) for _ in range(6)]
    return 2 * source.nbytes / min(times)


class Comparison:
    def __init__(
        self, setup: Setup, cases: list[Case], peers: list[str], repeats: int, label: str = ""
    ) -> None:
        self.setup, self.cases, self.peers, self.repeats = setup, cases, peers, repeats
        self.started: list[Worker] = []
        self.workers: dict[tuple[str, str], Worker] = {}  # by case and peer, once compiled
        self.samples: dict[str, Any] = {}
        self.figures: Figures = blank_figures(setup.backend, [KINDS[name].title for name in peers])
        self.figures["cases"] = {case.name: blank_case(case) for case in cases}
        tune = setup.tune and f"`--tune {setup.tune}`"
        self.origin = ", ".join(
            filter(None, (str(date.today()), label, tune, f"best of {repeats}"))
        )

    @contextmanager
    def attempt(self, case: Case, who: str) -> Iterator[None]:
        try:
            yield
        except Failure as failure:
            self.figures["cases"][case.name]["failures"][who] = str(failure)
            print(f"{case.name}, {who}: {failure}", file=sys.stderr, flush=True)

    def compile_peer(self, name: str, cases: list[Case]) -> None:
        worker, title = Worker(self.setup, name), KINDS[name].title
        self.started.append(worker)
        for case in cases:
            with self.attempt(case, title):
                version = worker.ask(do="compile", case=case.name)["version"]
                self.figures["versions"][KINDS[name].package] = version
                self.workers[case.name, name] = worker

    def compile_cusim(self, case: Case) -> None:
        with suppress(Failure):  # together they may exhaust the device, and the timed run will tell
            cusim_prepare(untuned(self.setup), case)

    def sample_cusim(self, case: Case) -> None:
        with self.attempt(case, "cusim"):
            self.samples[case.name] = cusim_sample(untuned(self.setup), case)

    def prepare(self) -> None:
        cores = len(os.sched_getaffinity(0))
        plain = [case for case in self.cases if not case.like]
        with ThreadPoolExecutor(64) as pool, ThreadPoolExecutor(max(1, cores // 2)) as ours:
            jobs = [ours.submit(self.compile_cusim, case) for case in self.cases]
            for case in plain:
                has_peer = any(KINDS[name].can_run(case.model) for name in self.peers)
                if has_peer and not case.model.application:
                    jobs.append(ours.submit(self.sample_cusim, case))
            for name in self.peers:
                own = [case for case in plain if KINDS[name].can_run(case.model)]
                share = min(KINDS[name].processes, len(own), max(1, cores // 2))
                jobs += [pool.submit(self.compile_peer, name, own[i::share]) for i in range(share)]
            for job in jobs:
                job.result()

    def time_peer(self, case: Case, name: str, seconds: float) -> float:
        rate: float = self.workers[case.name, name].ask(do="time", case=case.name, seconds=seconds)[
            "rate"
        ]
        if case.name in self.samples:
            ours, theirs = self.samples[case.name], self.setup.folder / f"{case.name}.{name}.npy"
            difference = float(np.abs(np.load(theirs) - ours).max() / np.abs(ours).max())
            if not difference <= TOLERANCES[case.precision]:
                raise Failure(f"its result differs from cusim's by {difference:.1e}")
            self.figures["cases"][case.name]["differences"][KINDS[name].title] = difference
        return rate

    def record(self, case: Case, who: str, rate: float) -> None:
        entry = self.figures["cases"][case.name]
        entry["rates"][who] = max(rate, entry["rates"].get(who, 0))
        entry["origins"][who] = self.origin

    def time_case(self, case: Case, seconds: float) -> None:
        """Takes turns, so that a slow spell of the machine hits everyone."""
        entry = self.figures["cases"][case.name]
        for repeat in range(self.repeats):
            with self.attempt(case, "cusim"):
                if self.setup.tune == "on" and repeat == 0:
                    entry["tuning_s"] = seconds_of(lambda: cusim_prepare(self.setup, case))
                timing = cusim_time(self.setup, case)
                self.figures["device"] = timing.device
                self.record(case, "cusim", timing.rate)
                entry["seconds"] = min(timing.seconds, entry.get("seconds", timing.seconds))
            for name in self.peers:
                if (case.name, name) in self.workers:
                    with self.attempt(case, KINDS[name].title):
                        self.record(case, KINDS[name].title, self.time_peer(case, name, seconds))

    def time_copy(self) -> None:
        if all(case.like != "copy" for case in self.cases):
            return
        if self.setup.backend == "cpu":
            self.figures["copy_bytes_per_s"] = host_copy_rate(self.setup.threads)
            return
        for (case, _), worker in self.workers.items():
            if not self.figures["copy_bytes_per_s"]:
                with suppress(Failure):  # the peer has printed it, and another may do
                    self.figures["copy_bytes_per_s"] = worker.ask(do="copy", case=case)["rate"]

    def time_start_up(self) -> None:
        def devito() -> None:
            worker = Worker(self.setup, "devito")
            worker.ask(do="start_up")
            worker.finish()

        runs: dict[str, Callable[[], Any]] = {
            "cusim": lambda: run_cusim(self.setup, START_UP, START_UP.steps)
        }
        for who, run in {**runs, **({"Devito": devito} if "devito" in self.peers else {})}.items():
            try:
                times = [seconds_of(run) for _ in range(1 + self.repeats)]
                self.figures["start_up_s"][who] = min(times[1:])  # the first fills the caches
            except Failure as failure:
                print(f"start-up, {who}: {failure}", file=sys.stderr)


def parse_options() -> argparse.Namespace:
    parser = argparse.ArgumentParser(description=__doc__)
    add = parser.add_argument
    add("backend", choices=["cpu", "cuda"])
    add("--cusim", type=Path, default=HERE.parent / "build" / "cusim", help="the program")
    names = [*GROUPS, *cases_for("cpu"), START_UP.name]
    listed = f"groups ({', '.join(GROUPS)}) or cases ({', '.join(names[len(GROUPS) :])})"
    add("--cases", nargs="+", choices=names, default=names, metavar="CASE", help=listed)
    add("--peers", nargs="*", choices=list(KINDS), help="by default, all that are installed")
    add("--tune", choices=["auto", "on", "off"], help="for cusim; `on` tunes in a run of its own")
    add("--threads", type=int, default=len(os.sched_getaffinity(0)))
    add("--repeats", type=int, default=3, help="the best counts")
    add("--seconds", type=float, help=f"of a peer's timed run: 0.5, or {GPU_SECONDS} on a GPU")
    add("--timeout", type=float, default=300, help="seconds for any one compilation or run")
    add("--label", default="", help="kept with each rate, beside the date: the commit, say")
    add("--save", type=Path, metavar="FILE.json", help="the figures, for report.py")
    add("--chart", type=Path, metavar="FILE.png")
    options = parser.parse_args()
    options.seconds = options.seconds or (GPU_SECONDS if options.backend == "cuda" else 0.5)
    if options.peers is None:
        options.peers = [
            name
            for name, kind in KINDS.items()
            if options.backend in kind.backends and importlib.util.find_spec(kind.package)
        ]
    return options


def compare(comparison: Comparison, options: argparse.Namespace) -> None:
    figures, start = comparison.figures, time.perf_counter()

    def save() -> None:
        if options.save:
            save_figures(figures, options.save)

    comparison.prepare()
    print(f"Compiled in {time.perf_counter() - start:.0f} s.", file=sys.stderr)
    comparison.time_copy()
    for case in comparison.cases:
        comparison.time_case(case, options.seconds)
        print(report.progress_line(figures, case.name), file=sys.stderr, flush=True)
        save()
    if START_UP.name in options.cases:
        comparison.time_start_up()
    save()
    print(report.tables([figures]), flush=True)


def main() -> int:
    options = parse_options()
    wanted = set(options.cases)
    cases = [c for c in cases_for(options.backend).values() if wanted & {c.name, c.group}]
    with tempfile.TemporaryDirectory() as folder:
        setup = Setup(
            options.cusim.resolve(),
            options.backend,
            options.threads,
            Path(folder),
            options.timeout,
            options.tune,
        )
        comparison = Comparison(setup, cases, options.peers, options.repeats, options.label)
        try:
            compare(comparison, options)
        finally:
            with ThreadPoolExecutor() as pool:
                pool.map(Worker.stop, comparison.started)
    if options.chart:
        draw_chart([comparison.figures], options.chart)
    return any(case["failures"] for case in comparison.figures["cases"].values())


if __name__ == "__main__":
    sys.exit(main())
