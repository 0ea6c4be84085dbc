#!/usr/bin/env python3
"""Measures a Poisson solve in float64, from 0 to 1e-8, set-up included. Needs h5py and SciPy.

"peers" sets it beside PyAMG on the CPU, or beside CuPy's FFT on a GPU, and checks that the answers
agree. "sizes" gives iterations, time and memory as the grid grows. Each figure is the least of the
repeats, after a run that fills the kernel cache. "Solve" is update_s, and "whole" is the process.
"""

import argparse
import math
import os
import re
import resource
import subprocess
import sys
import tempfile
import time
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from pathlib import Path
from typing import Any

# PyAMG has one thread. More in its BLAS would only spin, and add to its CPU time.
os.environ.setdefault("OPENBLAS_NUM_THREADS", "1")

import h5py
import numpy as np
from scipy import sparse

HERE = Path(__file__).resolve().parent
TOLERANCE, AGREEMENT = 1e-8, 1e-6
PERIODIC = (
    "boundary=periodic",
    'update={ solve = "-laplacian(u) = f"; for = "u"; mean = 0; }',
)
SIDES = {2: (64, 256, 1001, 1024, 2048, 4096), 3: (32, 64, 128, 201, 256, 512)}
MEBIBYTES = {"B": 2**-20, "KiB": 2**-10, "MiB": 1, "GiB": 2**10}

Size = tuple[int, ...]


@dataclass(frozen=True)
class Cost:
    """In seconds. `cpu` adds up all threads and children, and other work disturbs it less."""

    cpu: float
    whole: float
    solve: float
    iterations: int

    def __str__(self) -> str:
        return (
            f"{self.iterations} iterations, solve {self.solve:.4f} s, "
            f"whole {self.whole:.3f} s, CPU time {self.cpu:.3f} s"
        )


def least(costs: list[Cost]) -> Cost:
    return Cost(*(min(getattr(cost, key) for cost in costs) for key in vars(costs[0])))


def cpu_time() -> float:
    children = resource.getrusage(resource.RUSAGE_CHILDREN)
    return time.process_time() + children.ru_utime + children.ru_stime


def label(size: Size) -> str:
    return f"{size[0]}^{len(size)}"


@dataclass(frozen=True)
class Solver:
    """cusim, on one grid."""

    options: argparse.Namespace
    folder: Path
    size: Size
    settings: tuple[str, ...] = ()

    def call(self, command: str, *words: str, **environment: str) -> str:
        line = [self.options.program.resolve(), command, HERE / "poisson.cfg", *words]
        line += ["--backend", self.options.backend]
        line += ["--threads", str(self.options.threads)] if self.options.threads else []
        line += [f"--set={each}" for each in (f"grid.size={list(self.size)}", *self.settings)]
        how: dict[str, Any] = {"cwd": self.folder, "env": os.environ | environment}
        return subprocess.check_output(line, encoding="utf-8", **how)

    def run(self, *words: str, **environment: str) -> Cost:
        began, used = time.perf_counter(), cpu_time()
        self.call("run", "--quiet", "--force", "--tune", self.options.tune, *words, **environment)
        whole, cpu = time.perf_counter() - began, cpu_time() - used
        with h5py.File(self.folder / "poisson.h5") as file:
            solve = file["timing"].attrs["update_s"].item()
            return Cost(cpu, whole, solve, int(file["diagnostics/u_iterations"][-1]))

    def warm(self) -> Cost:
        return least([self.run() for _ in range(1 + self.options.repeats)][1:])

    def cold(self) -> Cost:
        with tempfile.TemporaryDirectory() as cache:
            return self.run(CUSIM_CACHE_DIR=cache)

    def right_side_and_answer(self) -> tuple[np.ndarray, np.ndarray]:
        self.run('--set=output.fields=["f", "u"]')
        with h5py.File(self.folder / "poisson.h5") as file:
            return file["f"][0], file["u"][-1]

    def mebibytes(self) -> float:
        """As planned, which holds for a GPU too."""
        number, unit = re.findall(r"^Memory +([\d.]+) (\w+)", self.call("check"), re.M)[0]
        return float(number) * MEBIBYTES[unit]


def matrix_of(size: Size) -> sparse.csr_matrix:
    """Minus the Laplacian on the unit cube's cells. A wall's 0 lies half a cell out."""
    matrix = sparse.csr_matrix((1, 1))
    for side in size:
        middle = np.r_[3.0, np.full(side - 2, 2), 3]
        line = side**2 * sparse.diags([-1, middle, -1], [-1, 0, 1], (side, side), dtype=float)
        matrix = sparse.kronsum(matrix, line, format="csr")
    return matrix


def by_fft(arrays: Any, size: Size) -> Callable[[Any], Any]:
    """The periodic problem's direct solver, in NumPy or CuPy."""
    waves = [arrays.arange(side) / side for side in size[::-1]]
    waves[-1] = waves[-1][: size[0] // 2 + 1]
    parts = [(2 * n * arrays.sin(np.pi * k)) ** 2 for n, k in zip(size[::-1], waves)]
    eigenvalues = sum(arrays.ix_(*parts))
    eigenvalues[(0,) * len(size)] = math.inf
    inverse, axes = 1 / eigenvalues, tuple(range(len(size)))
    return lambda f: arrays.fft.irfftn(arrays.fft.rfftn(f) * inverse, f.shape, axes)


def difference(ours: np.ndarray, theirs: np.ndarray, name: str) -> str:
    share = abs(theirs - ours).max() / abs(ours).max()
    if not share <= AGREEMENT:
        sys.exit(f"the answer of {name} differs by {share:.1e}")
    return f"differs by {share:.0e}"


def by_pyamg(method: str, matrix: sparse.csr_matrix, f: np.ndarray) -> tuple[Cost, np.ndarray]:
    """Conjugate gradients, with one cycle of the method's defaults."""
    import pyamg

    residuals: list[float] = []
    began, used = time.perf_counter(), cpu_time()
    levels = getattr(pyamg, method)(matrix)
    set_up = time.perf_counter()
    u = levels.solve(f.ravel(), tol=TOLERANCE, accel="cg", residuals=residuals)
    ended = time.perf_counter()
    cost = Cost(cpu_time() - used, ended - began, ended - set_up, len(residuals) - 1)
    return cost, u.reshape(f.shape)


def beside_pyamg(solver: Solver) -> Iterator[str]:
    """cusim's whole process, against PyAMG's set-up and solve of a matrix that is ready."""
    f, u = solver.right_side_and_answer()
    ours, matrix = solver.warm(), matrix_of(solver.size)
    yield f"cusim: {ours}"
    for method in "ruge_stuben_solver", "smoothed_aggregation_solver":
        costs, answers = zip(*(by_pyamg(method, matrix, f) for _ in range(solver.options.repeats)))
        theirs = least(list(costs))
        yield f"{method}: {theirs}; {difference(u, answers[0], method)}"
        whole, cpu = theirs.whole / ours.whole, theirs.cpu / ours.cpu
        yield f"  over cusim: whole {whole:.1f}, CPU time {cpu:.1f}"


def beside_cufft(solver: Solver) -> Iterator[str]:
    """An FFT needs periodic walls. Its plans and eigenvalues are made beforehand."""
    import cupy
    from cupyx.profiler import benchmark

    yield f"cusim: {solver.warm()}"
    periodic = Solver(solver.options, solver.folder, solver.size, PERIODIC)
    f, u = periodic.right_side_and_answer()
    yield f"cusim, periodic: {periodic.warm()}"
    solve, right = by_fft(cupy, solver.size), cupy.asarray(f)
    seconds = benchmark(solve, (right,), n_repeat=20).gpu_times.min()
    yield f"cuFFT, periodic: solve {seconds:.5f} s; {difference(u, solve(right).get(), 'cuFFT')}"


def peers(options: argparse.Namespace, folder: Path) -> Iterator[str]:
    on_gpu = options.backend == "cuda"
    for side, dimensions in [(256, 3)] if on_gpu else [(1024, 2), (128, 3)]:
        solver = Solver(options, folder, (side // options.shrink,) * dimensions)
        for line in (beside_cufft if on_gpu else beside_pyamg)(solver):
            yield f"{label(solver.size):8}{line}"
        yield f"{label(solver.size):8}cusim, with a cold cache: {solver.cold()}"


def sizes(options: argparse.Namespace, folder: Path) -> Iterator[str]:
    yield "grid    iterations  solve, ms  ns a cell  CPU time, ms  MiB     bytes a cell"
    for size in ((side,) * count for count, sides in SIDES.items() for side in sides):
        if (cells := math.prod(size)) <= options.most_cells:
            solver = Solver(options, folder, size)
            cost, memory = solver.warm(), solver.mebibytes()
            yield (
                f"{label(size):8}{cost.iterations:<12}{1e3 * cost.solve:<11.1f}"
                f"{1e9 * cost.solve / cells:<11.2f}{1e3 * cost.cpu:<14.0f}"
                f"{memory:<8.1f}{2**20 * memory / cells:.0f}"
            )


def main() -> None:
    parts = {part.__name__: part for part in (peers, sizes)}
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("parts", nargs="*", help=", ".join(parts))
    parser.add_argument("--program", type=Path, default=HERE.parent / "build/cusim")
    parser.add_argument("--backend", default="cuda")
    parser.add_argument("--threads", type=int, help="cusim's; PyAMG has one")
    parser.add_argument("--tune", default="off")
    parser.add_argument("--repeats", type=int, default=3)
    parser.add_argument("--shrink", type=int, default=1, help="divides the sides, in peers")
    parser.add_argument("--most-cells", type=int, default=256**3, help="in sizes; up to 512^3")
    options = parser.parse_args()
    if unknown := set(options.parts) - set(parts):
        parser.error(f"no such part: {', '.join(sorted(unknown))}")
    with tempfile.TemporaryDirectory() as folder:
        for name in options.parts or parts:
            for line in parts[name](options, Path(folder)):
                print(line, flush=True)


if __name__ == "__main__":
    main()
