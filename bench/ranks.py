#!/usr/bin/env python3
"""Measures what splitting a grid across MPI ranks costs, on one host.

Compares one-thread ranks with as many threads, ranks that share one GPU with one rank, and the
peak host memory of a rank with its share of the grid. Needs mpirun and h5py.
"""

import argparse
import os
import subprocess
import sys
import tempfile
from dataclasses import dataclass
from pathlib import Path

import h5py

HERE = Path(__file__).resolve().parent
GPU_RANKS = 4

# A config, its dimensions, and the side and steps on the CPU and on the GPU.
# Runs last some seconds, so that touching new pages counts for little.
MODELS = {
    "mhd3d": ("apps/mhd3d.cfg", 3, (192, 24), (256, 100)),
    "maxwell3d": ("apps/maxwell3d.cfg", 3, (320, 400), (512, 600)),
    "conv3": ("conv3.cfg", 2, (8192, 768), (16384, 4800)),
}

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
    samples: bytes  # all diagnostics, which ranks must not change


@dataclass
class Problem:
    program: Path
    model: str
    backend: str
    side: int
    steps: int
    frames: bool = False
    tune: str = "off"

    def run(self, ranks: int, threads: int) -> Outcome:
        with tempfile.TemporaryDirectory() as name:
            folder = Path(name)
            config, dimensions = MODELS[self.model][:2]
            settings = {
                "grid.size": [self.side] * dimensions,
                "time.steps": self.steps,
                "diagnostics.every": self.steps,
                "output.fields": '["u"]' if self.frames else "[]",
            }
            command = [sys.executable, "-S", "-c", WATCHER, str(self.program), "run"]
            command += [str(HERE / config), "-o", "result.h5", f"--tune={self.tune}"]
            command += [f"--set={path}={value}" for path, value in settings.items()]
            command += ["--quiet", "--backend", self.backend, "--threads", str(threads)]
            if self.backend == "cuda":
                command += ["--device", "0"]
            if ranks > 1:
                launcher = ["mpirun", "--allow-run-as-root", "--oversubscribe", "--bind-to", "none"]
                command = [*launcher, "-n", str(ranks), *command]
            subprocess.run(command, cwd=folder, check=True, stdout=subprocess.DEVNULL)
            with h5py.File(folder / "result.h5") as file:
                return Outcome(
                    rate=float(file["timing"].attrs["cell_updates_per_s"]) / 1e9,
                    peak=max(int(path.read_text()) for path in folder.glob("peak.*")) / 1024,
                    samples=b"".join(
                        series[...].tobytes() for series in file["diagnostics"].values()
                    ),
                )


def compare(label: str, problem: Problem, ranks: int, threads: int, repeats: int) -> None:
    """Alternates one rank of `threads` with `ranks` of one thread, and keeps the best of each."""
    pairs = [(problem.run(1, threads), problem.run(ranks, 1)) for _ in range(repeats)]
    if any(whole.samples != split.samples for whole, split in pairs):
        sys.exit(f"{label}: the results differ")
    whole, split = (max(pair[i].rate for pair in pairs) for i in (0, 1))
    grid = f"`{problem.model}`, {problem.side}{'²³'[MODELS[problem.model][1] - 2]}"
    print(f"| {grid} | {label} | {whole:.4g} | {split:.4g} | {split / whole:.0%} |", flush=True)


def report_memory(program: Path, counts: list[int]) -> None:
    """A small grid shows what a rank takes whatever its share, and fills the kernel cache."""
    large, small = (
        Problem(program, "conv3", "reference", side, 1, frames=True) for side in (8192, 64)
    )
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
    parser.add_argument("--model", choices=MODELS, action="append", help="by default, all")
    parser.add_argument("--tune", choices=["on", "off"], default="off")
    options = parser.parse_args()
    program, counts = options.cusim.resolve(), sorted({2, max(2, options.cores)})

    if options.only != "memory":
        print("| Model | Ranks | One rank, Gcell/s | Split, Gcell/s | Ratio |")
        print("|---|---|---|---|---|")
    for model in options.model or MODELS:
        on_cpu, on_gpu = MODELS[model][2:]
        if options.only in (None, "cpu"):
            problem = Problem(program, model, "cpu", *on_cpu, tune=options.tune)
            label = f"{counts[-1]} of one thread, against as many threads"
            compare(label, problem, counts[-1], counts[-1], options.repeats)
        if options.only in (None, "gpu") and has_gpu(program):
            problem = Problem(program, model, "cuda", *on_gpu, tune=options.tune)
            compare(f"{GPU_RANKS} on one GPU", problem, GPU_RANKS, 1, options.repeats)
    if options.only in (None, "memory"):
        report_memory(program, [1, *counts])


if __name__ == "__main__":
    main()
