"""A mean, sum or integral is infinite only if its true value is."""

import numpy as np
import pytest
from emulated import emulator

MODEL = """grid = { size = [2048, 3]; length = 0.5; }; time = { steps = 1; };
    fields = { u = { initial = "-1.5 * 2^1023"; }; tiny = { initial = 1e-323; }; w = { };
               v = { initial = "2^1023 * sign(1024 - ix)"; }; };
    update = "w = mean(u)";
    diagnostics = { values = { area = "integral(u)"; whole = "sum(u)"; one = "sum(1 / (ix > 0))";
                               net = "sum(iy == 0 ? v : 0)"; }; };"""
LARGE = -1.5 * 2.0**1023
WANTED = {"u_mean": LARGE, "w_max": LARGE, "tiny_mean": 1e-323, "area": LARGE / 4}
WANTED |= {"net": 2.0**1023, "whole": -np.inf, "one": np.inf}


@pytest.mark.parametrize(
    ("backend", "ranks"), [("reference", None), ("cpu", None), ("cpu", 2), ("cuda", None)]
)
def test_sums_do_not_overflow_on_the_way(cusim, backend, ranks):
    env = emulator() if backend == "cuda" else {}
    got = cusim.run(MODEL, f"--backend={backend}", env=env, ranks=ranks)
    assert {name: got[f"diagnostics/{name}"][-1] for name in WANTED} == WANTED
