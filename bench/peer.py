"""What a peer provides, and the process that runs one: `peer.py NAME BACKEND FOLDER`.

It answers each line of JSON on standard input with one on standard output.
"""

from __future__ import annotations

import importlib
import json
import math
import os
import sys
import time
import traceback
from dataclasses import dataclass
from functools import partial
from pathlib import Path
from typing import Any, Callable

import numpy as np
from cases import START_UP, cases_for
from problem import Case, Model


@dataclass(frozen=True)
class Kind:
    title: str
    package: str  # that must be installed
    place: str  # module.name of what makes its Peer
    backends: tuple[str, ...]  # beside which it runs unless told
    can_run: Callable[[Model], bool]
    processes: int = 1  # that share the cases, where compiling is slow


def is_stencil(model: Model) -> bool:
    return model.step is not None


def is_walled(model: Model) -> bool:
    return is_stencil(model) and not model.periodic


def is_linear(model: Model) -> bool:
    return model.weights is not None or model.product


def suits_devito(model: Model) -> bool:
    return is_walled(model) or model.seismic is not None


KINDS = {
    "jax": Kind("JAX", "jax", "peers_gpu.Jax", ("cuda",), is_stencil),
    "torch": Kind("torch.compile", "torch", "peers_gpu.Torch", ("cuda",), is_stencil, 5),
    "cupy": Kind("CuPy", "cupy", "peers_gpu.Cupy", ("cuda",), is_stencil),
    "cublas": Kind("cuBLAS", "torch", "peers_gpu.Blas", ("cuda",), lambda model: model.product),
    "devito": Kind("Devito", "devito", "peers_cpu.devito_peer", ("cpu",), suits_devito),
    "pystencils": Kind("pystencils", "pystencils", "peers_cpu.Pystencils", ("cpu",), is_walled),
    "scipy": Kind("SciPy", "scipy", "peers_cpu.Scipy", ("cpu",), is_linear),
}


class Peer:
    """One case in one framework. Making it compiles, and leaves no large array behind."""

    def __init__(self, case: Case, gpu: bool) -> None:
        self.case, self.model, self.gpu = case, case.model, gpu
        self.state: dict[str, Any] = {}

    def tune(self) -> None:
        """Chooses the fastest of its forms, once, on a quiet machine. Spoils the state."""

    def load(self) -> None:
        """Sets the initial values."""
        raise NotImplementedError

    def run(self, steps: int) -> None:
        """Makes a multiple of Case.chunk steps, and waits for them."""
        raise NotImplementedError

    def fetch(self, cells: tuple[slice, ...]) -> Any:
        """Some cells of the model's result, for NumPy."""
        return np.asarray(self.state[self.model.result][cells])

    def unload(self) -> None:
        self.state = {}

    def copy_rate(self) -> float | None:
        """Bytes read and written in a second by a plain copy on the device, if it can tell."""
        return None

    def measure(self, seconds: float, sample: Path) -> float:
        """Saves cells after one chunk of steps, and gives the rate of a run of about `seconds`."""
        case = self.case
        try:
            self.tune()
            self.load()
            once = seconds_of(lambda: self.run(case.chunk))
            np.save(sample, self.fetch((slice(None, None, case.stride),) * len(case.shape)))
            chunks, taken = 1, once
            # The first run pays for what is done once, so it counts only if it is very long.
            while taken < 0.8 * seconds or (taken == once and once < 2 * seconds):
                chunks = math.ceil(chunks * min(20, seconds / taken))
                taken = seconds_of(partial(self.run, chunks * case.chunk))
            return case.cells * chunks * case.chunk / taken
        finally:
            self.unload()


def seconds_of(action: Callable[[], Any]) -> float:
    start = time.perf_counter()
    action()
    return time.perf_counter() - start


def serve(name: str, backend: str, folder: Path) -> None:
    # Frameworks print, so answers get the real standard output to themselves.
    answers = os.fdopen(os.dup(1), "w", buffering=1)
    os.dup2(2, 1)
    kind, cases = KINDS[name], cases_for(backend)
    module, title = kind.place.split(".")
    make = getattr(importlib.import_module(module), title)
    peers: dict[str, Peer] = {}

    def answer(request: dict[str, Any]) -> dict[str, Any]:
        if request["do"] == "start_up":
            peer = make(START_UP, False)
            peer.load()
            peer.run(START_UP.steps)
            return {}
        case = request["case"]
        if request["do"] == "compile":
            peers[case] = make(cases[case], backend == "cuda")
            return {"version": importlib.import_module(kind.package).__version__}
        if request["do"] == "copy":
            return {"rate": peers[case].copy_rate()}
        return {"rate": peers[case].measure(request["seconds"], folder / f"{case}.{name}.npy")}

    for line in sys.stdin:
        try:
            result = answer(json.loads(line))
        except Exception as failure:  # one case must not end the others
            traceback.print_exc()
            result = {"error": f"{type(failure).__name__}: {failure}"[:400]}
        print(json.dumps(result), file=answers)


if __name__ == "__main__":
    serve(sys.argv[1], sys.argv[2], Path(sys.argv[3]))
