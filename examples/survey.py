#!/usr/bin/env python3
"""Fires a line of seismic shots over two layers, in one process. Units are metres and seconds."""

import cusim
import numpy as np
import xarray

UPPER, LOWER, DEPTH = 1500, 2500, 600  # the layers' speeds, and where they meet
STATIONS = np.linspace([253.0, 252.0], [1353.0, 252.0], 45)  # each a receiver, and some a shot
SHOTS = list(range(0, len(STATIONS), 4))

GROUND = {
    "grid": {"size": [161, 101], "spacing": 10, "centering": "node"},
    "precision": "float32",
    "boundary": "zero",
    "points": {
        "shot": {"at": STATIONS[0], "interpolation": "sinc"},
        "line": {"at": STATIONS, "interpolation": "sinc"},
    },
    "definitions": {
        "phase": "(pi * (15*t - 1.2))^2",
        "source": "inject(shot, (1 - 2*phase) * exp(-phase))",  # Ricker's wavelet, at 15 Hz
        "rim": "max(0, 1 - min(min(x, 1600 - x), min(y, 1000 - y)) / 200)",
    },
    "fields": {
        "p": {},
        "old": {},
        "k": {"initial": f"((y < {DEPTH} ? {UPPER} : {LOWER}) * dt)^2"},
        "g": {"initial": "0.15 * rim^2"},  # absorbs what reaches the sides
    },
    "update": "p, old = (2*p - (1 - g)*old + k * (laplacian(p, 8) + source)) / (1 + g), p",
    "time": {"dt": 0.001},
    "records": {"gather": {"fields": ["p"], "points": "line", "every": 2}},
}

gathers = []
with cusim.Simulation(GROUND) as sim:
    for shot in SHOTS:
        sim.set({"points.shot.at": STATIONS[shot]})
        sim.reset()
        sim.step(900)
        gathers.append(sim.record("gather").p)
survey = xarray.concat(gathers, "shot")  # its axes are shot, time and point

# The direct wave crosses the line at the speed of the upper layer.
first = survey.isel(shot=0, point=slice(4, 24))
speed = np.polyfit(first.idxmax("time"), first.x, 1)[0]
# A trace is the same if its shot and its receiver change places.
pairs = survey.isel(point=SHOTS).values
mismatch = abs(pairs - pairs.transpose(2, 1, 0)).max() / abs(pairs[0, :, 1]).max()

print(f"{len(SHOTS)} shots: the direct wave makes {speed:.0f} m/s; reciprocal to {mismatch:.0e}")
assert abs(speed / UPPER - 1) < 0.01 and mismatch < 1e-3
