"""The benchmarks pose the problems that they claim to, and keep and show their figures."""

import importlib
import json
import subprocess
import sys
from argparse import Namespace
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


def tiny(bench, name):
    case = bench("cases").cases_for("cpu")[name]
    return replace(case, shape=(9, 13, 25)[-len(case.shape) :], steps=2)


def figures_of(bench, origin, device="a card", **rates):
    """Takes the Gcell/s of each case, by who ran it."""
    module, cases = bench("figures"), bench("cases").cases_for("cuda")
    peers = sorted({who for own in rates.values() for who in own} - {"cusim"})
    figures = {**module.blank_figures("cuda", peers), "device": device}
    for name, own in rates.items():
        figures["cases"][name] = {
            **module.blank_case(cases[name]),
            "rates": {who: 1e9 * rate for who, rate in own.items()},
            "origins": dict.fromkeys(own, origin),
        }
    return figures


def script(cusim, name, *arguments):
    command = [sys.executable, "-B", cusim.root / "bench" / name, *arguments]
    return subprocess.run(command, cwd=cusim.folder, capture_output=True, encoding="utf-8")


@pytest.mark.parametrize("name", ["conv3", "conv5", "heat2d", "heat3d", "gray_scott", "wave3d"])
def test_a_peers_step_is_the_configs(bench, cusim, name):
    problem, case = bench("problem"), replace(tiny(bench, name), precision="float64")
    state = problem.initial_state(case.model, problem.rough_terms(case))
    for _ in range(3):
        made = bench("peers_gpu").array_step(case.model, state, np.pad, np.roll)
        state = case.model.advance(state, made)
    output = bench("runners").run_cusim(setup_for(bench, cusim), case, 3, 'output.fields=["u"]')
    assert_allclose(cusim.read(output)["u"][-1], state["u"], atol=1e-12)


def test_every_application_and_variation_runs_in_its_precision(bench, cusim):
    for name, case in bench("cases").cases_for("cpu").items():
        if case.group != "textbook":
            output = bench("runners").run_cusim(setup_for(bench, cusim), tiny(bench, name), 1)
            config = cusim("show", output, "--config").stdout
            assert f'"{case.precision}"' in config, name


@pytest.mark.parametrize(
    ("name", "fields"),
    [
        ("maxwell3d_split", "Ex,Ey,Ez,Hx,Hy"),
        ("maxwell3d_joined", "Ex,Ey,Ez,Hx,Hy"),
        ("elastic3d_split", "vx,vy,vz,sxx,syy,szz,sxy,sxz,syz"),
        ("tti3d_stored", "p,q"),
    ],
)
def test_another_spelling_is_the_same_model(bench, cusim, name, fields):
    setup, case = setup_for(bench, cusim), tiny(bench, name)
    settings = "precision=float64", f"output.fields=[{fields}]"
    ours, plain = (
        cusim.read(bench("runners").run_cusim(setup, each, 8, *settings))
        for each in (case, tiny(bench, case.like))
    )
    for field in fields.split(","):
        largest = np.abs(plain[field]).max()
        assert largest > 0
        assert_allclose(ours[field], plain[field], rtol=0, atol=1e-13 * largest)


def test_every_application_is_a_case_of_whole_turns(bench, cusim):
    configs = {path.stem for path in (cusim.root / "bench/apps").glob("*.cfg")}
    for backend in ("cpu", "cuda"):
        cases = [c for c in bench("cases").cases_for(backend).values() if c.model.application]
        assert {case.name for case in cases if not case.like} == configs
        assert all(case.steps % 12 == 0 for case in cases)


@pytest.mark.parametrize(
    ("tune", "expected"),
    [
        (None, [(None, 0), (None, 2)]),
        ("off", [("off", 0), ("off", 2)]),
        ("on", [("off", 0), ("on", 0), ("on", 2)]),
    ],
)
def test_only_the_timed_run_makes_steps(bench, cusim, monkeypatch, tune, expected):
    runs, run = [], subprocess.run

    def watched(command, **how):
        done = run(command, **how)
        mode = command[command.index("--tune") + 1] if "--tune" in command else None
        runs.append((mode, cusim.read("maxwell2d.h5")["step"][-1]))
        return done

    monkeypatch.setattr(subprocess, "run", watched)
    case, setup = tiny(bench, "maxwell2d"), replace(setup_for(bench, cusim), tune=tune)
    comparison = bench("compare").Comparison(setup, [case], [], 1, "a label")
    comparison.prepare()
    comparison.time_case(case, 0)
    assert runs == expected
    entry = comparison.figures["cases"][case.name]
    assert entry["rates"]["cusim"] == pytest.approx(2 * case.cells / entry["seconds"])
    assert "a label" in entry["origins"]["cusim"]


def test_a_group_selects_its_cases_and_failures_are_saved(bench, cusim):
    options = "--cases applications conv3 --peers --repeats 1 --cusim missing --save part.json"
    done = script(cusim, "compare.py", "cuda", *options.split())
    assert done.returncode == 1 and "FAILED tti3d, cusim" in done.stdout
    saved = json.loads((cusim.folder / "part.json").read_text(encoding="utf-8"))["cases"]
    assert [case["group"] for case in saved.values()] == ["textbook"] + 12 * ["applications"]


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


def test_ratios_are_to_the_best_peer_or_the_plain_case(bench):
    figures = figures_of(
        bench,
        "today",
        conv3={"cusim": 600, "JAX": 150, "CuPy": 200},
        tti3d={"cusim": 30},
        tti3d_stored={"cusim": 27},
    )
    figures["peers"].append("torch.compile")
    figures["cases"]["conv3"]["failures"] = {"torch.compile": "its result differs"}
    figures["cases"]["tti3d"]["seconds"] = 0.9
    lines = bench("report").tables([figures]).splitlines()
    assert "| 3×3 filter, float32 | 16384² | **600** | 200 | 150 | failed | 3.0 |" in lines
    assert "| `tti3d`: TTI shot, order 8, float32 | 512³ | **30.0** |" in lines
    assert "| Inner derivatives stored by hand | `tti3d` | 27.0 | 0.90 |" in lines
    assert "Timed for under a second, before the clock drops: tti3d." in lines


def test_a_merge_keeps_what_was_not_run_again(bench):
    both = {"cusim": 2, "JAX": 1}
    old = figures_of(bench, "then", conv3=both, conv5=both, heat2d=both, heat3d=both)
    ours = {"cusim": 3}
    new = figures_of(bench, "now", conv3=ours, conv5={}, heat2d={}, heat3d=ours, tti3d=ours)
    old["copy_bytes_per_s"] = 5
    new["cases"]["conv5"]["failures"] = {"cusim": "exit code 1"}
    new["cases"]["heat3d"]["size"] = [8, 8, 8]
    merged = bench("figures").merge_figures(old, new)
    assert {name: case["origins"] for name, case in merged["cases"].items()} == {
        "conv3": {"cusim": "now", "JAX": "then"},
        "conv5": {"JAX": "then"},
        "heat2d": {"cusim": "then", "JAX": "then"},
        "heat3d": {"cusim": "now"},
        "tti3d": {"cusim": "now"},
    }
    assert merged["cases"]["conv3"]["rates"] == {"cusim": 3e9, "JAX": 1e9}
    assert merged["copy_bytes_per_s"] == 5


def test_figures_merge_into_a_file_of_the_same_device_only(bench, cusim):
    for name, device, rate in ("all", "a card", 1), ("part", "a card", 2), ("other", "another", 3):
        figures = figures_of(bench, name, device, conv3={"cusim": rate})
        bench("figures").save_figures(figures, cusim.folder / name)
    assert "**2.00**" in script(cusim, "report.py", "part", "--merge-into", "all").stdout
    refused = script(cusim, "report.py", "other", "--merge-into", "all")
    assert refused.returncode == 2 and "do not belong" in refused.stderr
    assert "**2.00**" in script(cusim, "report.py", "all").stdout


def test_the_saved_figures_are_of_these_cases(bench, cusim):
    for name in ("gpu.json", "cpu.json"):
        figures = bench("figures").load_figures(cusim.root / "bench" / name)
        assert set(figures["cases"]) <= set(bench("cases").cases_for(figures["backend"]))
        assert "| 3×3 filter, float32 |" in bench("report").tables([figures])


def test_the_chart_has_the_applications(bench, cusim):
    pytest.importorskip("matplotlib")
    figures = figures_of(bench, "today", conv3={"cusim": 6}, tti3d={"cusim": 2, "Devito": 1})
    bench("chart").draw_chart([figures], cusim.folder / "chart.svg")
    assert "TTI shot" in (cusim.folder / "chart.svg").read_text(encoding="utf-8")


def test_the_poisson_peers_solve_the_configs_problem(bench, cusim):
    poisson, size = bench("poisson"), (12, 9, 7)
    options = Namespace(program=cusim.program, backend="reference", threads=None, tune="off")
    f, u = poisson.Solver(options, cusim.folder, size).right_side_and_answer()
    assert_allclose(poisson.matrix_of(size) @ u.ravel(), f.ravel(), atol=1e-7)
    f, u = poisson.Solver(options, cusim.folder, size, poisson.PERIODIC).right_side_and_answer()
    assert "differs by" in poisson.difference(u, poisson.by_fft(np, size)(f), "an FFT")
    with pytest.raises(SystemExit, match="differs by 1.0e-03"):
        poisson.difference(u, 1.001 * u, "an FFT")


def test_the_poisson_sizes_have_iterations_and_memory(cusim):
    options = "sizes --backend reference --repeats 1 --most-cells 4096"
    done = script(cusim, "poisson.py", *options.split(), "--program", cusim.program)
    grid, iterations, *_, bytes_a_cell = done.stdout.splitlines()[1].split()
    assert grid == "64^2" and 1 <= int(iterations) <= 15 and 16 < int(bytes_a_cell) < 400
