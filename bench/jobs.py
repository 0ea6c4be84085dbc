#!/usr/bin/env python3
"""Measures what a feature adds to a whole job, writing included. Needs h5py.

Each job runs with and without the feature, by turns, after a run that fills the kernel cache.
"Busy" is update_s + reduce_s + output_s, which leaves out the start; "whole" is wall_s.
"""

import argparse
import statistics
import subprocess
import sys
import tempfile
from dataclasses import dataclass
from pathlib import Path

import h5py

HERE = Path(__file__).resolve().parent


@dataclass(frozen=True)
class Job:
    name: str
    title: str
    config: str  # in this folder
    size: tuple[int, ...]
    steps: int
    added: tuple[str, ...]  # settings that switch the feature on
    plain: tuple[str, ...] = ()  # those of the run without it


def records(model: str, config: str, field: str, steps: int) -> list[Job]:
    kinds = {
        "slice": ("a plane every 10 steps", 'every = 10; region = { iz = "nz / 2"; };'),
        "profile": ("a mean over x and y every 100", 'every = 100; mean = ["x", "y"];'),
    }
    return [
        Job(
            f"{model}_{kind}",
            f"{model}, with {title}",
            config,
            (512, 512, 512),
            steps,
            (f'records.seen={{ fields = ["{field}"]; {keys} }}',),
        )
        for kind, (title, keys) in kinds.items()
    ]


JOBS = [*records("wave", "wave3d.cfg", "u", 1000), *records("heat", "heat3d.cfg", "u", 5000)]


@dataclass(frozen=True)
class Seconds:
    busy: float
    whole: float
    parts: str


def run(job: Job, settings: tuple[str, ...], options: argparse.Namespace, folder: Path) -> Seconds:
    output = folder / "job.h5"
    output.unlink(missing_ok=True)
    size = [side // options.shrink for side in job.size]
    command = [str(options.program), "run", str(HERE / job.config), "--quiet", "-o", str(output)]
    command += ["--backend", options.backend, "--tune", options.tune]
    for setting in (f"grid.size={size}", f"time.steps={job.steps}", *settings):
        command += ["--set", setting]
    subprocess.run(command, check=True)
    with h5py.File(output) as file:
        timing = {key: value.item() for key, value in file["timing"].attrs.items()}
    parts = [timing[key] for key in ("update_s", "reduce_s", "output_s")]
    return Seconds(sum(parts), timing["wall_s"], " + ".join(f"{part:.4f}" for part in parts))


def measure(job: Job, options: argparse.Namespace, folder: Path) -> None:
    rounds = [
        [run(job, settings, options, folder) for settings in (job.plain, job.added)]
        for _ in range(1 + options.repeats)
    ]
    print(f"{job.name}: {job.title}")
    medians = []
    for label, runs in zip(("without", "with"), zip(*rounds[1:])):
        typical = sorted(runs, key=lambda seconds: seconds.busy)[len(runs) // 2]
        whole = statistics.median(seconds.whole for seconds in runs)
        medians.append((typical.busy, whole))
        print(f"  {label:8}busy {typical.busy:.4f} s ({typical.parts}), whole {whole:.3f} s")
    busy, whole = (added / plain for plain, added in zip(*medians))
    print(f"  ratio   busy {busy:.3f}, whole {whole:.3f}", flush=True)


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("jobs", nargs="*", help=", ".join(job.name for job in JOBS))
    parser.add_argument("--program", type=Path, default=HERE.parent / "build/cusim")
    parser.add_argument("--backend", default="cuda")
    parser.add_argument("--tune", default="auto")
    parser.add_argument("--repeats", type=int, default=5)
    parser.add_argument("--shrink", type=int, default=1, help="divides each side, as for a CPU")
    parser.add_argument("--folder", type=Path, help="on the disk to write to")
    options = parser.parse_args()
    if unknown := set(options.jobs) - {job.name for job in JOBS}:
        parser.error(f"no such job: {', '.join(sorted(unknown))}")
    with tempfile.TemporaryDirectory(dir=options.folder) as folder:
        for job in JOBS:
            if job.name in options.jobs or not options.jobs:
                measure(job, options, Path(folder))
    return 0


if __name__ == "__main__":
    sys.exit(main())
