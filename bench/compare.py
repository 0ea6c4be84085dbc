#!/usr/bin/env python3
"""Times cusim beside the peers that are installed, and checks that their results agree.

Everything is imported and compiled first, all at once. Then one thing runs at a time.
"""

from __future__ import annotations

import argparse
import importlib.util
import json
import os
import sys
import tempfile
import time
from collections.abc import Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import Any, Callable

import numpy as np
import report
from cases import START_UP, Case, cases_for
from peer import KINDS, seconds_of
from runners import HERE, Failure, Setup, Worker, cusim_rate, cusim_sample, run_cusim

TOLERANCES = {"float32": 1e-4, "float64": 1e-11}  # of the largest magnitude


def host_copy_rate(threads: int) -> float:
    source = np.ones((threads, (1 << 27) // threads), np.float32)
    target = np.empty_like(source)
    with ThreadPoolExecutor(threads) as pool:
        times = [seconds_of(lambda: list(pool.map(np.copyto, target, source))) for _ in range(6)]
    return 2 * source.nbytes / min(times)


class Comparison:
    def __init__(self, setup: Setup, cases: list[Case], peers: list[str], repeats: int) -> None:
        self.setup, self.cases, self.peers = setup, cases, peers
        self.started: list[Worker] = []
        self.workers: dict[tuple[str, str], Worker] = {}  # by case and peer, once compiled
        self.samples: dict[str, Any] = {}
        self.figures: report.Figures = {
            "device": setup.backend,
            "repeats": repeats,
            "peers": [KINDS[name].title for name in peers],
            "versions": {},
            "copy_bytes_per_s": 0,
            "start_up_s": {},
            "cases": {case.name: self.blank(case) for case in cases},
        }

    @staticmethod
    def blank(case: Case) -> dict[str, Any]:
        return {
            "size": case.shape[::-1],
            "precision": case.precision,
            "like": case.like,
            "operations": None if case.model.step else 2 * case.shape[0],  # a cell
            "rates": {},
            "differences": {},
            "failures": {},
        }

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

    def prepare_cusim(self, cases: list[Case]) -> None:
        for case in cases:
            with self.attempt(case, "cusim"):
                if any(KINDS[name].can_run(case.model) for name in self.peers) and not case.like:
                    self.samples[case.name] = cusim_sample(self.setup, case)
                if self.setup.backend == "cuda":  # a long run may need kernels of its own
                    cusim_rate(self.setup, case)

    def prepare(self) -> None:
        cores = len(os.sched_getaffinity(0))
        plain = [case for case in self.cases if not case.like]
        with ThreadPoolExecutor(64) as pool:
            share = max(1, cores // 3)
            jobs = [pool.submit(self.prepare_cusim, self.cases[i::share]) for i in range(share)]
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

    def time_case(self, case: Case, seconds: float) -> None:
        """Takes turns, so that a slow spell of the machine hits everyone."""
        rates = self.figures["cases"][case.name]["rates"]
        for _ in range(self.figures["repeats"]):
            with self.attempt(case, "cusim"):
                rate, self.figures["device"] = cusim_rate(self.setup, case)
                rates["cusim"] = max(rate, rates.get("cusim", 0))
            for name in self.peers:
                title = KINDS[name].title
                with self.attempt(case, title):
                    if (case.name, name) in self.workers:
                        rates[title] = max(self.time_peer(case, name, seconds), rates.get(title, 0))

    def time_copy(self) -> None:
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
                times = [seconds_of(run) for _ in range(1 + self.figures["repeats"])]
                self.figures["start_up_s"][who] = min(times[1:])  # the first fills the caches
            except Failure as failure:
                print(f"start-up, {who}: {failure}", file=sys.stderr)


def parse_options() -> argparse.Namespace:
    parser = argparse.ArgumentParser(description=__doc__)
    add = parser.add_argument
    add("backend", choices=["cpu", "cuda"])
    add("--cusim", type=Path, default=HERE.parent / "build" / "cusim", help="the program")
    names = [*cases_for("cpu"), START_UP.name]
    add("--cases", nargs="+", choices=names, default=names, metavar="CASE", help=", ".join(names))
    add("--peers", nargs="*", choices=list(KINDS), help="by default, all that are installed")
    add("--threads", type=int, default=len(os.sched_getaffinity(0)))
    add("--repeats", type=int, default=3, help="the best counts")
    add("--seconds", type=float, default=0.5, help="of a peer's timed run")
    add("--timeout", type=float, default=300, help="seconds for any one compilation or run")
    add("--save", type=Path, metavar="FILE.json", help="the figures, for report.py")
    add("--chart", type=Path, metavar="FILE.png")
    options = parser.parse_args()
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
            options.save.write_text(json.dumps(figures, indent=1) + "\n")

    comparison.prepare()
    print(f"Compiled in {time.perf_counter() - start:.0f} s.", file=sys.stderr)
    comparison.time_copy()
    print(report.table_head(figures), flush=True)
    for case in comparison.cases:
        comparison.time_case(case, options.seconds)
        print(report.table_row(figures, case.name), flush=True)
        save()
    if START_UP.name in options.cases:
        comparison.time_start_up()
    save()
    print("\n" + report.footnotes(figures), flush=True)


def main() -> int:
    options = parse_options()
    cases = [case for name, case in cases_for(options.backend).items() if name in options.cases]
    with tempfile.TemporaryDirectory() as folder:
        setup = Setup(
            options.cusim.resolve(), options.backend, options.threads, Path(folder), options.timeout
        )
        comparison = Comparison(setup, cases, options.peers, options.repeats)
        try:
            compare(comparison, options)
        finally:
            with ThreadPoolExecutor() as pool:
                pool.map(Worker.stop, comparison.started)
    if options.chart:
        report.draw_chart([comparison.figures], options.chart)
    return any(case["failures"] for case in comparison.figures["cases"].values())


if __name__ == "__main__":
    sys.exit(main())
