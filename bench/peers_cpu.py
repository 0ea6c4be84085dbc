"""Devito, pystencils and SciPy, on the threads that OMP_NUM_THREADS gives."""

from __future__ import annotations

import importlib
import os
from pathlib import Path
from typing import Any

import numpy as np
from peer import Peer, seconds_of
from problem import Case, Offset, initial_state, rough_terms

os.environ.setdefault("DEVITO_LANGUAGE", "openmp")
os.environ.setdefault("DEVITO_LOGGING", "WARNING")


def best_blocks(operator: Any, **arguments: Any) -> dict[str, int]:
    """The cache blocks that Devito's tuner finds."""
    found = operator.arguments(autotune="aggressive", **arguments)
    return {name: size for name, size in found.items() if "_blk" in name}


class Devito(Peer):
    """The time loop in one operator, with the cache blocks that its tuner finds best."""

    def __init__(self, case: Case, gpu: bool) -> None:
        import devito

        super().__init__(case, gpu)
        assert self.model.step
        grid = devito.Grid(shape=case.shape, dtype=np.dtype(case.precision).type)
        space = {"grid": grid, "space_order": self.model.reach}  # the halo stays zero
        self.levels = 3 if self.model.renames else 2
        u = self.u = devito.TimeFunction(name="u", time_order=self.levels - 1, **space)
        constant = set(self.model.initial) - {"u", *self.model.renames}
        self.constants = {name: devito.Function(name=name, **space) for name in constant}

        def read(name: str, offset: Offset) -> Any:
            cell = tuple(index + distance for index, distance in zip(grid.dimensions, offset))
            if name in self.constants:
                return self.constants[name][cell]
            return u[(grid.stepping_dim - (name in self.model.renames), *cell)]

        self.operator = devito.Operator(devito.Eq(u.forward, self.model.step(read)["u"]))
        self.blocks: dict[str, int] = {}
        self.time = 0

    def load(self) -> None:
        for name, values in initial_state(self.model, rough_terms(self.case)).items():
            if name in self.constants:
                self.constants[name].data[:] = values
            else:
                self.u.data[-1 if name in self.model.renames else 0] = values
        self.time = 0

    def run(self, steps: int) -> None:
        self.operator.apply(time_m=self.time, time_M=self.time + steps - 1, **self.blocks)
        self.time += steps

    def tune(self) -> None:
        if not self.blocks and len(self.case.shape) == 3:  # it has no blocks in 2D
            self.load()
            self.blocks = best_blocks(self.operator, time_m=0, time_M=99)

    def fetch(self, cells: tuple[slice, ...]) -> Any:
        return np.array(self.u.data[self.time % self.levels])[cells]


class Seismic(Peer):
    """The forward operator of one of the examples that Devito installs, with its best blocks.

    Its grid, absorbing layer included, is as large as the case's, and it makes as many steps. It
    has one source, and one receiver in place of the example's plane of them. The examples
    import pytest.
    """

    # The solver, the medium, the order in space, and the cells of the absorbing layer.
    EXAMPLES = {
        "acoustic": ("AcousticWaveSolver", "layers-isotropic", 8, 40),
        "elastic": ("ElasticWaveSolver", "layers-elastic", 4, 30),
        "tti": ("AnisotropicWaveSolver", "layers-tti", 8, 40),  # "centered" by default
    }

    def __init__(self, case: Case, gpu: bool) -> None:
        from examples.seismic import AcquisitionGeometry, demo_model

        super().__init__(case, gpu)
        assert self.model.seismic
        solver, preset, order, layer = self.EXAMPLES[self.model.seismic]
        layer = min(layer, min(case.shape) // 5)
        inside = tuple(size - 2 * layer for size in case.shape)
        medium = demo_model(preset, shape=inside, nbl=layer, space_order=order)
        assert medium.grid.shape == case.shape
        point = np.array([*(side / 2 for side in medium.domain_size[:2]), 4 * medium.spacing[2]])
        end = (case.steps + 2) * medium.critical_dt
        shot = AcquisitionGeometry(medium, point, point, 0, end, src_type="Ricker", f0=0.015)
        example = importlib.import_module(f"examples.seismic.{self.model.seismic}")
        self.solver = getattr(example, solver)(medium, shot, space_order=order)
        self.operator = self.solver.op_fwd(None)
        assert self.operator.cfunction  # compiles
        self.blocks: dict[str, int] = {}

    def stepping_sections(self) -> set[str]:
        """Those in the time loop. Others work out coefficients, once."""
        from devito.ir.iet import FindNodes, Iteration, Section

        loops = [loop for loop in FindNodes(Iteration).visit(self.operator) if loop.dim.is_Time]
        return {section.name for section in FindNodes(Section).visit(loops)}

    def measure(self, seconds: float, sample: Path) -> float:
        times = {"time_m": 1, "time_M": self.case.steps}
        self.blocks = self.blocks or best_blocks(self.operator, dt=self.solver.dt, **times)
        summary = self.solver.forward(save=None, **times, **self.blocks)[-1]
        stepping = self.stepping_sections()
        taken: float = sum(entry.time for key, entry in summary.items() if key.name in stepping)
        return self.case.cells * self.case.steps / taken


def devito_peer(case: Case, gpu: bool) -> Peer:
    return Seismic(case, gpu) if case.model.seismic else Devito(case, gpu)


class Pystencils(Peer):
    """A kernel for arrays of this very shape, with aligned rows, on OpenMP threads.

    It is vectorised by pystencils or by the compiler, whichever is faster.
    """

    def __init__(self, case: Case, gpu: bool) -> None:
        import pystencils

        super().__init__(case, gpu)
        assert self.model.step
        self.inside = (slice(self.model.reach, -self.model.reach),) * len(case.shape)
        self.spare: list[Any] = []
        example = self.new_array()

        def field(name: str) -> Any:
            return pystencils.Field.create_from_numpy_array(name, example)

        made = self.model.step(lambda name, offset: field(name)[offset])
        self.made = list(made)
        config = pystencils.CreateKernelConfig(
            target=pystencils.Target.CurrentCPU,
            default_dtype=case.precision,
            ghost_layers=self.model.reach,
        )
        config.cpu.openmp.enable = True
        stores = [pystencils.Assignment(field(f"new_{n}").center, v) for n, v in made.items()]
        self.kernel = pystencils.create_kernel(stores, config).compile()
        config.cpu.vectorize.enable = True
        self.untried = [self.kernel, pystencils.create_kernel(stores, config).compile()]

    def tune(self) -> None:
        def seconds(kernel: Any) -> float:
            self.kernel = kernel
            return min(seconds_of(lambda: self.run(self.case.chunk)) for _ in range(3))

        if self.untried:
            self.load()
            self.kernel, self.untried = min(self.untried, key=seconds), []

    def new_array(self) -> Any:
        from pystencils.alignedarray import aligned_zeros

        reach, dtype = self.model.reach, np.dtype(self.case.precision)
        shape = tuple(size + 2 * reach for size in self.case.shape)
        return aligned_zeros(shape, 64, dtype=dtype, byte_offset=reach * dtype.itemsize)

    def load(self) -> None:
        for name, values in initial_state(self.model, rough_terms(self.case)).items():
            self.state[name] = self.new_array()
            self.state[name][self.inside] = values
        self.spare = [self.new_array() for _ in self.made]

    def run(self, steps: int) -> None:
        for _ in range(steps):
            made = dict(zip(self.made, self.spare))
            self.kernel(**self.state, **{f"new_{name}": array for name, array in made.items()})
            self.state, self.spare = self.model.rotate(self.state, made)

    def fetch(self, cells: tuple[slice, ...]) -> Any:
        return self.state[self.model.result][self.inside][cells]

    def unload(self) -> None:
        super().unload()
        self.spare = []


class Scipy(Peer):
    """scipy.ndimage, which has one thread, into a spare array; and for a product, BLAS."""

    def load(self) -> None:
        self.state = initial_state(self.model, rough_terms(self.case))
        self.state["spare"] = np.zeros(self.case.shape, self.case.precision)

    def run(self, steps: int) -> None:
        from scipy import ndimage

        state = self.state
        for _ in range(steps):
            if self.model.weights is None:
                np.matmul(state["a"], state["b"], out=state["c"])
            else:
                ndimage.correlate(state["u"], self.model.weights, state["spare"], mode="constant")
                state["u"], state["spare"] = state["spare"], state["u"]
