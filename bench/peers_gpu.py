"""JAX, torch.compile, CuPy and cuBLAS. All but CuPy also run on a CPU, if asked for by name."""

from __future__ import annotations

import os
from functools import partial
from typing import Any, Callable

import numpy as np
from peer import Peer, seconds_of
from problem import TURN, Case, Model, Offset, initial_state, rough_terms

# The peers share one card.
os.environ.setdefault("XLA_PYTHON_CLIENT_PREALLOCATE", "false")
# A pool of compilers takes longer to start than these few kernels take to compile.
os.environ.setdefault("TORCHINDUCTOR_COMPILE_THREADS", "1")


def array_step(
    model: Model, state: dict[str, Any], pad: Callable[[Any, int], Any], roll: Callable[..., Any]
) -> dict[str, Any]:
    """The new values, from whole arrays, in a form that a compiler fuses into one kernel."""

    def read(name: str, offset: Offset) -> Any:
        array, reach = state[name], model.reach
        axes = [axis for axis, distance in enumerate(offset) if distance]
        if not axes:
            return array
        if model.periodic:
            return roll(array, tuple([-offset[axis] for axis in axes]), tuple(axes))
        cells = [slice(reach + o, reach + o + size) for o, size in zip(offset, array.shape)]
        return pad(array, reach)[tuple(cells)]

    assert model.step
    return model.step(read)


def copy_rate(copy: Callable[[], Any], wait: Callable[[], Any], size: int) -> float:
    def run() -> None:
        for _ in range(20):
            copy()
        wait()

    return 2 * 20 * size / min(seconds_of(run) for _ in range(3))


class Jax(Peer):
    """A jitted loop of several steps a turn, so that XLA copies no buffer and can use graphs."""

    def __init__(self, case: Case, gpu: bool) -> None:
        import jax
        import jax.numpy as jnp

        super().__init__(case, gpu)
        jax.config.update("jax_enable_x64", True)
        if gpu and jax.default_backend() == "cpu":
            raise RuntimeError("JAX finds no GPU")
        self.jax = jax

        def turn(_: Any, state: dict[str, Any]) -> dict[str, Any]:
            for _ in range(TURN):
                # Left to fuse steps, XLA computes each value many times over.
                made = jax.lax.optimization_barrier(
                    array_step(self.model, state, jnp.pad, jnp.roll)
                )
                state = self.model.advance(state, made)
            return state

        def chunk(state: dict[str, Any]) -> Any:
            return jax.lax.fori_loop(0, case.chunk // TURN, turn, state)

        shape = jax.ShapeDtypeStruct(case.shape, np.dtype(case.precision))
        shapes = dict.fromkeys(self.model.initial, shape)
        self.chunk = jax.jit(chunk, donate_argnums=0).lower(shapes).compile()
        self.terms = [jnp.asarray(term) for term in rough_terms(case)]
        self.start = jax.jit(partial(initial_state, self.model)).lower(self.terms).compile()

    def load(self) -> None:
        self.state = self.jax.block_until_ready(self.start(self.terms))

    def run(self, steps: int) -> None:
        for _ in range(steps // self.case.chunk):
            self.state = self.chunk(self.state)
        self.jax.block_until_ready(self.state)


class TorchPeer(Peer):
    def __init__(self, case: Case, gpu: bool) -> None:
        import torch

        super().__init__(case, gpu)
        self.torch, self.device = torch, "cuda" if gpu else "cpu"
        torch.set_grad_enabled(False)

    def wait(self) -> None:
        if self.gpu:
            self.torch.cuda.synchronize()

    def load(self) -> None:
        terms = [self.torch.from_numpy(term).to(self.device) for term in rough_terms(self.case)]
        self.state = initial_state(self.model, terms)
        self.wait()

    def fetch(self, cells: tuple[slice, ...]) -> Any:
        return self.state[self.model.result][cells].cpu().numpy()

    def unload(self) -> None:
        super().unload()
        if self.gpu:
            self.torch.cuda.empty_cache()

    def warm_up(self) -> None:
        """Takes as little memory as it can, since all peers do this at once."""
        kind = {"dtype": getattr(self.torch, self.case.precision), "device": self.device}
        self.state = {n: self.torch.zeros(self.case.shape, **kind) for n in self.model.initial}
        self.run(1)
        self.unload()

    def copy_rate(self) -> float | None:
        source = self.torch.ones(1 << 28, dtype=self.torch.float32, device=self.device)
        target = self.torch.empty_like(source)
        return copy_rate(lambda: target.copy_(source), self.wait, source.nbytes)


class Torch(TorchPeer):
    """One compiled kernel a step; on a small grid, a CUDA graph of a chunk of them."""

    def __init__(self, case: Case, gpu: bool) -> None:
        super().__init__(case, gpu)
        torch, model = self.torch, self.model

        def pad(array: Any, reach: int) -> Any:
            return torch.nn.functional.pad(array, (reach,) * (2 * array.ndim))

        def step(state: dict[str, Any]) -> dict[str, Any]:
            return array_step(model, state, pad, torch.roll)

        self.graph: Any = None
        self.step = torch.compile(step, fullgraph=True, dynamic=False)
        torch._dynamo.config.recompile_limit = 64  # every case counts as one
        self.warm_up()

    def advance(self, steps: int) -> None:
        for _ in range(steps):
            self.state = self.model.advance(self.state, self.step(self.state))

    def load(self) -> None:
        super().load()
        if not (self.gpu and self.case.small):
            return
        self.step(self.state)  # nothing may compile or tune during a capture
        self.wait()
        start, self.graph = self.state, self.torch.cuda.CUDAGraph()
        with self.torch.cuda.graph(self.graph):
            self.advance(self.case.chunk)
            for name, array in start.items():
                array.copy_(self.state[name])
        self.state = start

    def run(self, steps: int) -> None:
        if self.graph is None:
            self.advance(steps)
        else:
            for _ in range(steps // self.case.chunk):
                self.graph.replay()
        self.wait()

    def unload(self) -> None:
        self.graph = None
        super().unload()


class Blas(TorchPeer):
    """cuBLAS through PyTorch, whose default for float32 is no TF32."""

    def __init__(self, case: Case, gpu: bool) -> None:
        super().__init__(case, gpu)
        self.torch.set_float32_matmul_precision("highest")
        self.warm_up()

    def run(self, steps: int) -> None:
        for _ in range(steps):
            self.torch.matmul(self.state["a"], self.state["b"], out=self.state["c"])
        self.wait()


class Source:
    """An expression in CUDA, built with Python's operators."""

    def __init__(self, text: str) -> None:
        self.text = text

    @staticmethod
    def join(left: Source | float, operator: str, right: Source | float) -> Source:
        a, b = (s.text if isinstance(s, Source) else f"real({s!r})" for s in (left, right))
        return Source(f"({a} {operator} {b})")

    def __add__(self, other: Source | float) -> Source:
        return self.join(self, "+", other)

    def __sub__(self, other: Source | float) -> Source:
        return self.join(self, "-", other)

    def __rsub__(self, other: float) -> Source:
        return self.join(other, "-", self)

    def __mul__(self, other: Source | float) -> Source:
        return self.join(self, "*", other)

    __rmul__ = __mul__


BLOCK = (128, 2)
ROWS = 4  # a thread

KERNEL = """
typedef {real} real;
const int NX = {nx}, NY = {ny}, NZ = {nz};

__device__ __forceinline__ real at(const real *__restrict__ field, int x, int y, int z) {{
    if ({periodic})
        return field[(((z + NZ) % NZ) * NY + (y + NY) % NY) * NX + (x + NX) % NX];
    bool inside = (unsigned)x < NX && (unsigned)y < NY && (unsigned)z < NZ;
    return inside ? field[(z * NY + y) * NX + x] : real(0);
}}

extern "C" __global__ void step({parameters}) {{
    const int x = blockIdx.x * blockDim.x + threadIdx.x, z = blockIdx.z;
    const int top = (blockIdx.y * blockDim.y + threadIdx.y) * {rows};
#pragma unroll
    for (int row = 0; row < {rows}; row++) {{
        const int y = top + row;
        {stores}
    }}
}}
"""


def kernel_source(case: Case) -> tuple[str, list[str]]:
    """One step a pass, for a grid of whole blocks. Also names the fields that it makes."""
    nz, ny, nx = (1, *case.shape)[-3:]
    assert case.model.step and nx % BLOCK[0] == 0 and ny % (BLOCK[1] * ROWS) == 0

    def read(name: str, offset: Offset) -> Source:
        dz, dy, dx = (0, *offset)[-3:]
        return Source(f"at({name}, x + {dx}, y + {dy}, z + {dz})")

    made = case.model.step(read)
    parameters = [f"const real *__restrict__ {name}" for name in case.model.initial]
    parameters += [f"real *__restrict__ new_{name}" for name in made]
    source = KERNEL.format(
        real="float" if case.precision == "float32" else "double",
        nx=nx,
        ny=ny,
        nz=nz,
        rows=ROWS,
        periodic=int(case.model.periodic),
        parameters=", ".join(parameters),
        stores=" ".join(f"new_{n}[(z * NY + y) * NX + x] = {v.text};" for n, v in made.items()),
    )
    return source, list(made)


class Cupy(Peer):
    """A RawKernel written for the case, and a CUDA graph of a chunk of its launches."""

    def __init__(self, case: Case, gpu: bool) -> None:
        import cupy

        super().__init__(case, gpu)
        self.cupy = cupy
        source, self.made = kernel_source(case)
        self.kernel = cupy.RawKernel(source, "step")
        self.kernel.compile()
        self.stream = cupy.cuda.Stream(non_blocking=True)
        # CuPy compiles each of its own operations at first use; a corner of the grid will do.
        self.terms = [cupy.asarray(term) for term in rough_terms(case)]
        corner = (slice(8),) * len(case.shape)
        self.state = initial_state(self.model, [term[corner].copy() for term in self.terms])
        self.fetch((slice(None, None, 2),) * len(case.shape))
        self.unload()

    def load(self) -> None:
        state = self.state = initial_state(self.model, self.terms)
        self.spare = [self.cupy.empty_like(state[name]) for name in self.made]
        self.cupy.cuda.Device().synchronize()
        nz, ny, nx = (1, *self.case.shape)[-3:]
        blocks, spare = (nx // BLOCK[0], ny // (BLOCK[1] * ROWS), nz), self.spare
        with self.stream:
            self.stream.begin_capture()
            for _ in range(self.case.chunk):
                self.kernel(blocks, BLOCK, (*state.values(), *spare))
                state, spare = self.model.rotate(state, dict(zip(self.made, spare)))
            self.graph = self.stream.end_capture()

    def run(self, steps: int) -> None:
        for _ in range(steps // self.case.chunk):
            self.graph.launch(self.stream)
        self.stream.synchronize()

    def fetch(self, cells: tuple[slice, ...]) -> Any:
        return self.cupy.asnumpy(self.state[self.model.result][cells])

    def unload(self) -> None:
        super().unload()
        self.spare, self.graph = [], None
        self.cupy.get_default_memory_pool().free_all_blocks()

    def copy_rate(self) -> float | None:
        source = self.cupy.ones(1 << 28, dtype="float32")
        target = self.cupy.empty_like(source)
        wait = self.cupy.cuda.Device().synchronize
        return copy_rate(lambda: self.cupy.copyto(target, source), wait, source.nbytes)
