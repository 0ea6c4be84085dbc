"""The processes of a comparison: cusim, and each peer in one of its own."""

from __future__ import annotations

import json
import os
import select
import subprocess
import sys
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any

import h5py
from problem import Case

HERE = Path(__file__).resolve().parent


class Failure(Exception):
    """One measurement failed; the others go on."""


@dataclass(frozen=True)
class Setup:
    program: Path
    backend: str
    threads: int
    folder: Path  # for what is thrown away
    timeout: float
    tune: str | None = None  # for cusim's --tune


@dataclass(frozen=True)
class Timing:
    rate: float  # cell updates a second
    seconds: float  # of stepping
    device: str


def run_cusim(setup: Setup, case: Case, steps: int, *settings: str) -> Path:
    output = setup.folder / f"{case.name}.h5"
    command = [str(setup.program), "run", str(HERE / f"{case.model.config}.cfg"), "--quiet"]
    command += ["--backend", setup.backend, "--force", "--output", str(output), *case.options]
    command += ["--threads", str(setup.threads)] if setup.backend == "cpu" else []
    command += ["--tune", setup.tune] if setup.tune else []
    sizes = f"grid.size={list(case.shape[::-1])}", f"time.steps={steps}"
    precision = [] if case.model.application else [f"precision={case.precision}"]
    for setting in (*sizes, f"diagnostics.every={steps}", *precision, *case.settings, *settings):
        command += ["--set", setting]
    try:
        done = subprocess.run(command, capture_output=True, text=True, timeout=setup.timeout)
    except (OSError, subprocess.TimeoutExpired) as failure:
        raise Failure(str(failure)) from failure
    if done.returncode:
        raise Failure(f"exit code {done.returncode}: {done.stderr.strip()[-400:]}")
    return output


def untuned(setup: Setup) -> Setup:
    """For runs that share the device, where the times of kernels would mislead the tuner."""
    return replace(setup, tune=setup.tune and "off")


def cusim_prepare(setup: Setup, case: Case) -> None:
    """Plans, tunes and compiles as the timed run would, into the cache, but makes no step."""
    run_cusim(setup, case, case.steps, "time.until=1")


def cusim_sample(setup: Setup, case: Case) -> Any:
    """The cells that the peers must match."""
    result = case.model.result
    settings = f'output.fields=["{result}"]', f"output.stride={case.stride}"
    with h5py.File(run_cusim(setup, case, case.chunk, *settings)) as file:
        return file[result][-1]


def cusim_time(setup: Setup, case: Case) -> Timing:
    with h5py.File(run_cusim(setup, case, case.steps)) as file:
        timing = file["timing"].attrs
        rate, seconds = timing["cell_updates_per_s"].item(), timing["update_s"].item()
        return Timing(rate, seconds, file.attrs["device"].decode())


class Worker:
    """A peer's process. If it dies or stalls, every later request fails."""

    def __init__(self, setup: Setup, name: str) -> None:
        self.setup = setup
        self.process = subprocess.Popen(
            [sys.executable, "-B", str(HERE / "peer.py"), name, setup.backend, str(setup.folder)],
            stdin=subprocess.PIPE,
            stdout=subprocess.PIPE,
            bufsize=0,
            env={**os.environ, "OMP_NUM_THREADS": str(setup.threads)},
        )

    def ask(self, **request: Any) -> dict[str, Any]:
        assert self.process.stdin and self.process.stdout
        try:
            self.process.stdin.write(json.dumps(request).encode() + b"\n")
        except BrokenPipeError as failure:
            raise Failure("its process has ended") from failure
        if not select.select([self.process.stdout], [], [], self.setup.timeout)[0]:
            self.stop()
            raise Failure(f"no answer in {self.setup.timeout:g} s")
        line = self.process.stdout.readline()
        answer: dict[str, Any] = json.loads(line) if line else {"error": "its process has ended"}
        if "error" in answer:
            raise Failure(answer["error"])
        return answer

    def finish(self) -> None:
        """Lets the process exit by itself."""
        self.process.communicate()

    def stop(self) -> None:
        self.process.kill()
        self.process.wait()
