"""What a case is: a model, as its config and once more for the peers, at one size."""

from __future__ import annotations

import math
from dataclasses import dataclass, field, replace
from typing import Any, Callable

import numpy as np

ROUGH = 65521
TURN = 12  # steps in which a ring of two or three buffers comes full circle

# Cases that are run and shown together.
GROUPS = ("textbook", "applications", "variations", "walls", "equations", "unfused")

# Shapes and offsets are in NumPy's order, with x last.
Offset = tuple[int, ...]

# Gives a field moved by an offset, as an array or a symbol of some peer.
Read = Callable[[str, Offset], Any]


@dataclass(frozen=True)
class Model:
    """What one step of a config does."""

    config: str
    initial: dict[str, tuple[float, float]] = field(default_factory=dict)  # a + b * rough
    step: Callable[[Read], dict[str, Any]] | None = None  # the new values, if peers are given them
    result: str = "u"  # the field that is compared
    reach: int = 1
    periodic: bool = False  # or else zero outside
    renames: dict[str, str] = field(default_factory=dict)  # takes the value that another had
    weights: Any = None  # if the step is one filter
    product: bool = False  # if the step is a product of matrices
    application: bool = False  # its config keeps its own precision, and no result is compared
    seismic: str | None = None  # Devito's example of a nearby problem

    def advance(self, state: dict[str, Any], made: dict[str, Any]) -> dict[str, Any]:
        return {**state, **{name: state[source] for name, source in self.renames.items()}, **made}

    def rotate(
        self, state: dict[str, Any], made: dict[str, Any]
    ) -> tuple[dict[str, Any], list[Any]]:
        """As advance, and also gives the buffers that fall free."""
        after = self.advance(state, made)
        return after, [a for a in state.values() if all(a is not b for b in after.values())]


@dataclass(frozen=True)
class Case:
    name: str
    title: str  # in tables
    model: Model
    shape: tuple[int, ...]
    precision: str
    steps: int  # in cusim's timed run
    settings: tuple[str, ...] = ()
    like: str | None = None  # a variation runs no peers, and is compared with this, or "copy"
    options: tuple[str, ...] = ()
    group: str = "textbook"  # of GROUPS

    @property
    def cells(self) -> int:
        return math.prod(self.shape)

    @property
    def small(self) -> bool:
        """Whether launches cost as much as cells."""
        return self.cells <= 1 << 20

    @property
    def chunk(self) -> int:
        """The steps that a peer makes at once."""
        return 1 if self.model.product else 8 * TURN if self.small else TURN

    @property
    def stride(self) -> int:
        """Between the cells that are compared. If it can, it meets both walls."""
        last = self.shape[-1] - 1
        return next((n for n in range(max(2, last // 160), last // 8) if last % n == 0), 61)


def rough_terms(case: Case) -> list[Any]:
    """One small array an axis; `rough` in the configs is their sum, mod ROUGH, over ROUGH."""
    indices = np.indices(case.shape, dtype=np.int64, sparse=True)[::-1]
    factors = zip(indices, (9973, 7919, 6007), (31, 0, 0))
    return [((a * i * i + b * i) % ROUGH).astype(case.precision) for i, a, b in factors]


def initial_state(model: Model, terms: list[Any]) -> dict[str, Any]:
    """From rough_terms, as arrays of any framework."""
    rough = sum(terms) % ROUGH / ROUGH
    return {name: a + b * rough for name, (a, b) in model.initial.items()}


def vary(case: Case, name: str, title: str, *settings: str, **changes: Any) -> Case:
    changes = {"like": case.name, **changes}
    return replace(case, name=f"{case.name}_{name}", title=title, settings=settings, **changes)


def in_group(group: str, cases: list[Case]) -> list[Case]:
    return [replace(case, group=group) for case in cases]
