#!/usr/bin/env python3
"""Measures what splitting a grid across MPI ranks costs, on one host.

Compares one-thread ranks with as many threads, two ranks on one GPU with one rank, and the peak
host memory of a rank with its share of the grid. Needs mpirun and h5py.
"""

import argparse
import os
import subprocess
import sys
import tempfile
from dataclasses import dataclass
from pathlib import Path

import h5py

CONFIG = """
grid = {{ size = [{side}, {side}]; }}; precision = "float32";
arrays = {{ w = ([0.05, 0.11, 0.07], [0.13, 0.25, 0.12], [0.08, 0.10, 0.09]); }};
fields = {{ u = {{ initial = "uniform()"; }}; }}; update = "u = correlate(u, w)";
time = {{ steps = {steps}; }}; diagnostics = {{ every = {steps}; }};
output = {{ fields = [{fields}]; }};
"""

# Runs a rank, and leaves its peak resident memory in a file of its own.
WATCHER = """
import os, resource, subprocess, sys
code = subprocess.call(sys.argv[1:], close_fds=False)
with open(f"peak.{os.getpid()}", "w") as file:
    file.write(str(resource.getrusage(resource.RUSAGE_CHILDREN).ru_maxrss))
sys.exit(code)
"""


@dataclass
class Outcome:
    rate: float  # Gcell/s
    peak: float  # MiB, of the largest rank
    mean: float  # of the field, at the end


@dataclass
class Problem:
    program: Path
    backend: str
    side: int
    steps: int
    frames: bool = False

    def run(self, ranks: int, threads: int) -> Outcome:
        with tempfile.TemporaryDirectory() as name:
            folder = Path(name)
            fields = '"u"' if self.frames else ""
            text = CONFIG.format(side=self.side, steps=self.steps, fields=fields)
            (folder / "conv3.cfg").write_text(text)
            command = [sys.executable, "-S", "-c", WATCHER, str(self.program), "run", "conv3.cfg"]
            command += ["--quiet", "--backend", self.backend, "--threads", str(threads)]
            if self.backend == "cuda":
                command += ["--device", "0"]
            if ranks > 1:
                launcher = ["mpirun", "--allow-run-as-root", "--oversubscribe", "--bind-to", "none"]
                command = [*launcher, "-n", str(ranks), *command]
            subprocess.run(command, cwd=folder, check=True, stdout=subprocess.DEVNULL)
            with h5py.File(folder / "conv3.h5") as file:
                return Outcome(
                    rate=float(file["timing"].attrs["cell_updates_per_s"]) / 1e9,
                    peak=max(int(path.read_text()) for path in folder.glob("peak.*")) / 1024,
                    mean=float(file["diagnostics/u_mean"][-1]),
                )


def compare(label: str, problem: Problem, ranks: int, threads: int, repeats: int) -> None:
    """Alternates one rank of `threads` with `ranks` of one thread, and keeps the best of each."""
    pairs = [(problem.run(1, threads), problem.run(ranks, 1)) for _ in range(repeats)]
    if any(whole.mean != split.mean for whole, split in pairs):
        sys.exit(f"{label}: the results differ")
    whole, split = (max(pair[i].rate for pair in pairs) for i in (0, 1))
    print(
        f"| {label}, {problem.side}² | {whole:.1f} | {split:.1f} | {split / whole:.0%} |",
        flush=True,
    )


def report_memory(program: Path, counts: list[int]) -> None:
    """A small grid shows what a rank takes whatever its share, and fills the kernel cache."""
    large, small = (Problem(program, "reference", side, 1, frames=True) for side in (8192, 64))
    print("\n| Ranks | Peak MiB a rank, 8192² | Above a 64² run | Times the ranks |")
    print("|---|---|---|---|")
    for ranks in counts:
        threads = max(1, counts[-1] // ranks)
        peak = large.run(ranks, threads).peak
        grid = peak - small.run(ranks, threads).peak
        print(f"| {ranks} | {peak:.0f} | {grid:.0f} | {grid * ranks:.0f} |", flush=True)


def has_gpu(program: Path) -> bool:
    devices = subprocess.run([program, "devices"], check=True, capture_output=True, text=True)
    lines = devices.stdout.splitlines()
    return any(line.startswith("cuda") and "not available" not in line for line in lines)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--cusim", type=Path, default=Path(__file__).parents[1] / "build/cusim")
    parser.add_argument("--cores", type=int, default=len(os.sched_getaffinity(0)))
    parser.add_argument("--repeats", type=int, default=1)
    parser.add_argument("--only", choices=["cpu", "gpu", "memory"])
    options = parser.parse_args()
    program, counts = options.cusim.resolve(), sorted({2, max(2, options.cores)})

    if options.only != "memory":
        print("| 3×3 filter, float32 | One rank, Gcell/s | Split, Gcell/s | Ratio |")
        print("|---|---|---|---|")
    if options.only in (None, "cpu"):
        for count in counts:
            problem = Problem(program, "cpu", 8192, min(96 * count, 768))
            label = f"{count} threads, or {count} ranks"
            compare(label, problem, count, count, options.repeats)
    if options.only in (None, "gpu") and has_gpu(program):
        problem = Problem(program, "cuda", 16384, 4800)
        compare("One GPU: one rank, or two", problem, 2, 1, options.repeats)
    if options.only in (None, "memory"):
        report_memory(program, [1, *counts])


if __name__ == "__main__":
    main()
