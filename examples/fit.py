#!/usr/bin/env python3
"""Fits the two parameters of a spreading population to a noisy picture of it. Needs SciPy."""

import cusim
import numpy as np
from scipy.optimize import least_squares

FISHER = {
    "grid": {"size": [64, 64], "length": 20},
    "boundary": "no_flux",
    "parameters": {"D": 0.3, "r": 0.8},
    "fields": {"u": {"initial": "0.5 * exp(-(x - 8)^2 - (y - 11)^2)"}},
    "equations": "du/dt = D * laplacian(u) + r * u * (1 - u)",
    "time": {"dt": 0.02},
}
TRUTH, GUESS, NOISE = np.array([0.3, 0.8]), np.array([0.13, 1.3]), 0.01

with cusim.Simulation(FISHER) as sim:

    def picture(parameters: np.ndarray) -> np.ndarray:
        """One trial. It compiles nothing, and writes no file."""
        sim.set({"D": parameters[0], "r": parameters[1]})
        sim.reset()
        sim.step(300)
        return sim["u"].ravel()

    seen = picture(TRUTH) + np.random.default_rng(0).normal(0, NOISE, 64 * 64)
    fit = least_squares(lambda p: (picture(p) - seen) / NOISE, GUESS, bounds=(0.01, [0.9, 3]))

errors = np.sqrt(np.diag(np.linalg.inv(fit.jac.T @ fit.jac)))
for name, value, error, truth in zip(("D", "r"), fit.x, errors, TRUTH):
    print(f"{name} = {value:.4f} +- {error:.4f}, and truly {truth}")
assert np.all(errors < 0.01 * TRUTH) and np.all(abs(fit.x - TRUTH) < 4 * errors)
