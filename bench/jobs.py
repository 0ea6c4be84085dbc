#!/usr/bin/env python3
"""Measures what a feature adds to a whole job, writing included. Needs h5py.

Each job runs with and without the feature, by turns, after a run that fills the kernel cache.
"Span" runs from the creation of the result to its last write, which leaves out the start of the
device; update_s, reduce_s and output_s follow it. "Whole" is wall_s.
"""

import argparse
import statistics
import subprocess
import sys
import tempfile
import time
from dataclasses import dataclass
from pathlib import Path

import h5py
import numpy as np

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
    receivers: int = 0  # in line.npy, across the grid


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


def shot(receivers: int) -> Job:
    settings = (
        'points.line.at={ file = "line.npy"; }',
        'records.gather={ fields = ["p"]; points = "line"; every = 1; }',
    )
    title = f"an acoustic shot, with {receivers} receivers at every step"
    return Job(
        f"shot_{receivers}", title, "shot2d.cfg", (4096, 2048), 1400, settings, (), receivers
    )


def cfl() -> Job:
    sound = "sqrt(gamma * (gamma - 1) * (E - (mx^2 + my^2) / (2*rho)) / rho)"
    dt = f"0.3 * min(dx, dy) / max(max(abs(mx), abs(my)) / rho + {sound})"
    title = "weno2d, with a step that follows the CFL limit, worked out at every step"
    return Job("weno_cfl", title, "apps/weno2d.cfg", (4096, 4096), 200, (f"time.dt={dt}",))


JOBS = [
    cfl(),
    shot(300),
    shot(10000),
    *records("wave", "wave3d.cfg", "u", 1000),
    *records("heat", "heat3d.cfg", "u", 5000),
]


@dataclass(frozen=True)
class Seconds:
    span: float
    whole: float
    parts: str


def run(job: Job, settings: tuple[str, ...], options: argparse.Namespace, folder: Path) -> Seconds:
    output = folder / "job.h5"
    output.unlink(missing_ok=True)
    size = [side // options.shrink for side in job.size]
    line = np.linspace([101.3, 52.1], [5 * size[0] - 106.7, 52.1], job.receivers)
    np.save(folder / "line.npy", line)
    command = [
        str(options.program.resolve()),
        "run",
        str(HERE / job.config),
        "--quiet",
        "-o",
        str(output),
    ]
    command += ["--backend", options.backend, "--tune", options.tune]
    for setting in (f"grid.size={size}", f"time.steps={job.steps}", *settings):
        command += ["--set", setting]
    with subprocess.Popen(command, cwd=folder) as process:
        while process.poll() is None and not ((folder / "job.h5.tmp").exists() or output.exists()):
            time.sleep(0.0002)
        created = time.time()
    if process.returncode != 0:
        sys.exit(f"{job.name} failed")
    with h5py.File(output) as file:
        timing = {key: value.item() for key, value in file["timing"].attrs.items()}
    parts = [timing[key] for key in ("update_s", "reduce_s", "output_s")]
    return Seconds(
        output.stat().st_mtime - created,
        timing["wall_s"],
        ", ".join(f"{part:.4f}" for part in parts),
    )


def measure(job: Job, options: argparse.Namespace, folder: Path) -> None:
    rounds = [
        [run(job, settings, options, folder) for settings in (job.plain, job.added)]
        for _ in range(1 + options.repeats)
    ]
    print(f"{job.name}: {job.title}")
    medians = []
    for label, runs in zip(("without", "with"), zip(*rounds[1:])):
        typical = sorted(runs, key=lambda seconds: seconds.span)[len(runs) // 2]
        whole = statistics.median(seconds.whole for seconds in runs)
        medians.append((typical.span, whole))
        print(f"  {label:8}span {typical.span:.4f} s ({typical.parts}), whole {whole:.3f} s")
    span, whole = (added / plain for plain, added in zip(*medians))
    print(f"  ratio   span {span:.3f}, whole {whole:.3f}", flush=True)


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
                measure(job, options, Path(folder).resolve())
    return 0


if __name__ == "__main__":
    sys.exit(main())
