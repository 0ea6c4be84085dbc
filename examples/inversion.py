#!/usr/bin/env python3
"""Full-waveform inversion: finds a fast body between two wells. Needs SciPy.

With k = (speed * dt)^2, a damping g and a source s, each step solves

    D p = k * (laplacian(p) + s),   where D p = (1 + g) p[n+1] - 2 p[n] + (1 - g) p[n-1].

The misfit is half the sum of the squared residuals at the receivers. Its adjoint field q obeys the
same equation backwards in time, with the residuals as sources. The misfit's derivative by k is then
the sum over steps of q * D p / k^2, times a cell's area. Units are metres and seconds.
"""

from __future__ import annotations

from typing import Any

import cusim
import numpy as np
from scipy.optimize import minimize

SIDE, SPACING, DT, STEPS = 48, 20, 0.004, 160
SHOTS = np.linspace([190, 230], [190, 710], 3)
RECEIVERS = np.linspace([750, 190], [750, 750], 15)

y, x = np.mgrid[:SIDE, :SIDE] * SPACING
START = np.full((SIDE, SIDE), 2000.0)
TRUTH = START + 150 * np.exp(-((x - 470) ** 2 + (y - 430) ** 2) / 110**2)
DAMPING = 0.3 * np.maximum(0, np.maximum(abs(x - 470), abs(y - 470)) / 160 - 2) ** 2
PHASE = (np.pi * (8 * DT * np.arange(STEPS) - 1.1)) ** 2
WAVELET = (1 - 2 * PHASE) * np.exp(-PHASE)


def waves(sources: np.ndarray) -> dict[str, Any]:
    """A model that plays a column of `signal` at each of the sources."""
    return {
        "grid": {"size": [SIDE, SIDE], "spacing": SPACING, "centering": "node"},
        "boundary": "zero",
        "points": {"sources": {"at": sources}, "line": {"at": RECEIVERS}},
        "arrays": {"signal": np.ones((STEPS, len(sources)))},
        "definitions": {"s": "inject(sources, signal{step, ip})"},
        "fields": {"p": {}, "old": {}, "k": {}, "g": {"initial": DAMPING}},
        "update": "p, old = (2*p - (1 - g)*old + k * (laplacian(p, 4) + s)) / (1 + g), p",
        "time": {"dt": DT},
        "records": {
            "traces": {"fields": ["p"], "points": "line", "every": 1},
            "movie": {"fields": ["p"], "every": 1},
        },
    }


forward, adjoint = cusim.Simulation(waves(SHOTS[:1])), cusim.Simulation(waves(RECEIVERS))
forward["signal"] = WAVELET[:, None]


def propagate(sim: cusim.Simulation, speed: np.ndarray) -> None:
    sim.reset()
    sim["k"] = (speed * DT) ** 2
    sim.step(STEPS)


def shoot(shot: np.ndarray, speed: np.ndarray) -> np.ndarray:
    forward.set({"points.sources.at": shot})
    propagate(forward, speed)
    return forward.record("traces").p.values


OBSERVED = [shoot(shot, TRUTH) for shot in SHOTS]


def misfit_and_gradient(speed: np.ndarray) -> tuple[float, np.ndarray]:
    misfit, by_k = 0.0, np.zeros_like(speed)
    for shot, observed in zip(SHOTS, OBSERVED):
        residual = shoot(shot, speed) - observed
        misfit += 0.5 * np.sum(residual**2)
        adjoint["signal"] = residual[:0:-1]
        propagate(adjoint, speed)
        p = np.pad(forward.record("movie").p.values, [(1, 0), (0, 0), (0, 0)])  # from step -1
        q = adjoint.record("movie").p.values[:0:-1]
        by_k += np.sum(q * ((1 + DAMPING) * p[2:] - 2 * p[1:-1] + (1 - DAMPING) * p[:-2]), axis=0)
    by_k *= SPACING**2 / (speed * DT) ** 4
    return misfit, by_k * 2 * speed * DT**2


first_misfit, gradient = misfit_and_gradient(START)

nudge = np.random.default_rng(0).normal(0, 0.01, START.shape)
difference = (misfit_and_gradient(START + nudge)[0] - misfit_and_gradient(START - nudge)[0]) / 2
disagreement = abs(np.sum(gradient * nudge) / difference - 1)
print(f"The gradient is within {disagreement:.0e} of a finite difference.")
assert disagreement < 1e-6


def objective(change: np.ndarray) -> tuple[float, np.ndarray]:
    """Scaled for the optimiser: the misfit starts at 1, and a change of 1 is 100 m/s."""
    misfit, gradient = misfit_and_gradient(START + 100 * change.reshape(START.shape))
    return misfit / first_misfit, 100 * gradient.ravel() / first_misfit


bounds = [(-5, 5)] * START.size  # which keep the step stable
best = minimize(objective, np.zeros(START.size), jac=True, bounds=bounds, options={"maxiter": 8})
found = START + 100 * best.x.reshape(START.shape)
error = np.linalg.norm(found - TRUTH) / np.linalg.norm(START - TRUTH)
print(f"{best.nit} iterations leave {best.fun:.1%} of the misfit, and {error:.0%} of the error.")
assert best.fun < 0.02 and error < 0.75
