"""The benchmarks give their peers the problems that the configs give cusim."""

import importlib
from dataclasses import replace

import numpy as np
import pytest
from numpy.testing import assert_allclose


@pytest.fixture
def bench(cusim, monkeypatch):
    monkeypatch.syspath_prepend(cusim.root / "bench")
    return importlib.import_module


def setup_for(bench, cusim):
    return bench("runners").Setup(cusim.program, "reference", 1, cusim.folder, 60)


@pytest.mark.parametrize("name", ["conv3", "conv5", "heat2d", "heat3d", "gray_scott", "wave3d"])
def test_a_peers_step_is_the_configs(bench, cusim, name):
    cases = bench("cases")
    case = cases.cases_for("cpu")[name]
    case = replace(case, shape=(9, 13, 25)[-len(case.shape) :], precision="float64")
    state = cases.initial_state(case.model, cases.rough_terms(case))
    for _ in range(3):
        made = bench("peers_gpu").array_step(case.model, state, np.pad, np.roll)
        state = case.model.advance(state, made)
    output = bench("runners").run_cusim(setup_for(bench, cusim), case, 3, 'output.fields=["u"]')
    assert_allclose(cusim.read(output)["u"][-1], state["u"], atol=1e-12)


def test_every_variation_is_a_valid_config(bench, cusim):
    for case in bench("cases").cases_for("cpu").values():
        if case.like:
            small = replace(case, shape=(9, 13, 25)[-len(case.shape) :], steps=2)
            assert bench("runners").cusim_rate(setup_for(bench, cusim), small)[0] > 0


def test_a_peer_counts_only_if_it_agrees(bench, cusim):
    case = bench("cases").cases_for("cpu")["conv3_256"]
    comparison = bench("compare").Comparison(setup_for(bench, cusim), [case], ["scipy"], 1)
    try:
        comparison.prepare()
        assert comparison.time_peer(case, "scipy", 0.001) > 0
        comparison.samples[case.name][-1, 0] += 1e-3
        with pytest.raises(bench("runners").Failure, match="differs"):
            comparison.time_peer(case, "scipy", 0.001)
    finally:
        comparison.started[0].stop()


def test_the_ratio_is_to_the_best_peer(bench, cusim):
    case = bench("cases").cases_for("cpu")["conv3"]
    peers = ["devito", "pystencils", "scipy"]
    figures = bench("compare").Comparison(setup_for(bench, cusim), [case], peers, 1).figures
    figures["cases"]["conv3"]["rates"] = {"cusim": 6e9, "Devito": 2e9, "pystencils": 3e9}
    figures["cases"]["conv3"]["failures"] = {"SciPy": "its result differs"}
    cells = [cell.strip() for cell in bench("report").table_row(figures, "conv3").split("|")]
    assert cells[1:-1] == ["conv3", "4096 x 4096", "6", "2", "3", "failed", "2.00 x"]
