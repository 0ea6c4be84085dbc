"""The Python package's Simulation."""

import copy
import gc
import warnings

import cusim as package
import numpy as np
import pytest
from cusim import ConfigError, Diverged
from numpy.testing import assert_allclose, assert_array_equal

START = np.random.default_rng(5).random((12, 20))
ROD = {
    "grid": {"size": [20, 12]},
    "boundary": "no_flux",
    "parameters": {"D": 0.3, "gain": 0.01},
    "definitions": {"flux": "-D * ddx(u)"},
    "arrays": {"w": {"file": np.arange(1.0, 4), "normalize": True}},
    "fields": {"u": {"initial": START}, "v": {"initial": "gain * ix"}},
    "equations": "du/dt = D * laplacian(u) + gain * sin(t)",
    "update": "v = correlate(v, w)",
    "time": {"dt": 0.5},
}


def simulate(config=ROD, settings=None, backend="reference", **options):
    return package.Simulation(config, settings, backend=backend, **options)


def line(update, fields, **more):
    return {"grid": {"size": 6}, "fields": fields, "update": update, **more}


@pytest.fixture
def sim():
    with simulate() as simulation:
        yield simulation


@pytest.fixture(params=["reference", "cpu"])
def any_sim(request):
    with simulate(backend=request.param) as simulation:
        yield simulation


def test_steps_in_any_portions_give_the_bits_of_a_run(any_sim, tmp_path):
    pytest.importorskip("xarray")
    settings = {"time.steps": 41, "output.fields": ["u", "v", "flux"]}
    package.run(ROD, settings, output=tmp_path / "a.h5", backend="reference")
    want = package.open(tmp_path / "a.h5").isel(time=-1)
    for count in (1, 0, 23):
        any_sim.step(count)
    any_sim["flux"]  # moves the state to another engine
    any_sim.step(np.int32(17))
    assert (any_sim.steps, any_sim.t) == (41, 20.5)
    for name in ("u", "v", "flux"):
        assert_array_equal(any_sim[name], want[name])
    series = package.open(tmp_path / "a.h5", "diagnostics").isel(t=-1)
    assert any_sim.sample() == {name: series[name] for name in series if name != "step"}


def test_settings_keep_the_state_and_a_reset_starts_from_them(sim):
    sim.step(4)
    before = {name: sim[name] for name in "uv"}
    sim.set({"D": 0.1})
    sim.set({"parameters.gain": "D / 5"})
    assert (sim.steps, sim["gain"]) == (4, 0.1 / 5)
    sim.step(3)
    changed = {"D": 0.1, "gain": "D / 5"}
    starts = {f"fields.{name}.initial": cells for name, cells in before.items()}
    with simulate(ROD, {**changed, **starts, "time.start": 2}) as other:
        other.step(3)
        assert_array_equal(sim["u"], other["u"])
    sim.reset()
    assert (sim.steps, sim.t) == (0, 0)
    assert_array_equal(sim["u"], START)
    assert_array_equal(sim["v"][0], 0.1 / 5 * np.arange(20))


def test_time_goes_on_when_dt_changes(sim):
    sim.step(4)
    sim.set({"time.dt": 0.25})
    sim.step(2)
    assert (sim.steps, sim.t) == (6, 2.5)
    sim.reset()
    sim.step(2)
    assert sim.t == 0.5


@pytest.mark.parametrize(
    ("settings", "words"),
    [
        ({"Dd": 1}, "did you mean `D`"),
        ({"D": "1 +"}, "parameters.D"),
        ({"precision": "float32"}, "cannot change the precision"),
        ({"grid.size": [20, 12, 1]}, "cannot change the grid's size"),
        ({"fields.u.initial": START.T}, "shape"),
        ({"D=1\ngain": 2}, "not a name"),
        ({"D": np.inf}, "finite"),
        (["D=1"], "a dict"),
    ],
)
def test_refused_settings_change_nothing(sim, settings, words):
    with pytest.raises(ConfigError, match=words):
        sim.set(settings)
    sim.set({"gain": 0})
    sim.reset()
    assert sim["D"] == 0.3
    assert_array_equal(sim["u"], START)


def test_another_value_compiles_nothing(tmp_path, monkeypatch):
    monkeypatch.setenv("CUSIM_CACHE_DIR", str(tmp_path))
    with simulate(settings={"D": 0.3137}, backend="cpu") as sim:
        entries = sorted(tmp_path.iterdir())
        for value in (0.2713, 0.1234):
            sim.set({"D": value})
            sim.reset()
            sim.step(9)
        assert entries and sorted(tmp_path.iterdir()) == entries


def test_a_file_and_its_data_are_found_once(tmp_path, monkeypatch):
    np.save(tmp_path / "u.npy", np.arange(3.0))
    config = tmp_path / "model.cfg"
    config.write_text("""grid = { size = 3; }; parameters = { k = 2; }; update = "u = k * u";
        fields = { u = { initial = { file = "u.npy"; }; }; };""")
    monkeypatch.chdir(tmp_path)
    with simulate("model.cfg") as sim:
        config.write_text("edited")
        monkeypatch.chdir("/")
        sim.set({"k": 3})
        sim.reset()
        sim.step()
        assert list(sim["u"]) == [0, 3, 6]
        (tmp_path / "u.npy").rename(tmp_path / "gone.npy")
        with pytest.raises(ConfigError, match="u.npy"):
            sim.reset()
        with pytest.raises(ConfigError, match="no state"):
            sim.step()
        (tmp_path / "gone.npy").rename(tmp_path / "u.npy")
        sim.reset()
        assert list(sim["u"]) == [0, 1, 2]


def test_arrays_are_copied_when_they_are_given():
    cells = START.copy()
    with simulate(settings={"fields.u.initial": cells}) as sim:
        cells[...] = 0
        sim.reset()
        assert_array_equal(sim["u"], START)


class OnlyDlpack:
    def __dlpack__(self, **how):
        return START.__dlpack__(**how)

    def __dlpack_device__(self):
        return START.__dlpack_device__()


@pytest.mark.parametrize(
    ("value", "want"),
    [
        (2, 2),
        (np.array(True), 1),
        (START.tolist(), START),
        (START[::-1, ::-1], START[::-1, ::-1]),
        (START.astype(">f4"), START.astype("f4")),
        (np.ma.masked_less(START, 0.5), np.where(START < 0.5, np.nan, START)),
        (OnlyDlpack(), START),
    ],
)
def test_a_field_takes_any_kind_of_array(sim, value, want):
    sim["v"] = value
    assert_array_equal(sim["v"], want)


@pytest.mark.parametrize(
    ("name", "value", "words"),
    [
        ("u", START.T, r"shape \(12, 20\), not \(20, 12\); x is the last"),
        ("u", START[0], "shape"),
        ("u", START + 1j, "real numbers"),
        ("u", "3", "real numbers"),
        ("u", [[1], [2, 3]], "array"),
        ("w", [1, 2], "shape"),
        ("flux", 0, "is a definition"),
        ("D", 0, "is a parameter"),
        ("flx", 0, "did you mean 'flux'"),
        ("u\0", 0, "NUL"),
    ],
)
def test_a_wrong_value_is_refused(sim, name, value, words):
    with pytest.raises(ConfigError, match=words):
        sim[name] = value
    assert_array_equal(sim["u"], START)


def test_an_array_is_set_and_still_normalized(sim):
    sim["w"] = [0, 0, 5]
    before = sim["v"]
    sim.step()
    assert_array_equal(sim["v"][:, :-1], before[:, 1:])


def test_a_family_has_its_indices_first():
    fields = {"s": {"over": ["a", "b"], "initial": "10*a + b"}}
    config = line("s{a, b} = 2 * s{a, b}", fields, indices={"a": 2, "b": 3}, precision="float32")
    with simulate(config) as sim:
        assert sim["s"].dtype == np.float32
        assert_array_equal(sim["s"][..., 0], [[0, 1, 2], [10, 11, 12]])
        sim["s"] = np.arange(36).reshape(2, 3, 6)
        sim.step()
        assert_array_equal(sim["s_1_0"], 2 * np.arange(18, 24))


def test_a_packed_field_can_be_set_anywhere():
    config = {
        "grid": {"size": [96, 64]},
        "fields": {"u": {"initial": 1}, "memory": {}},
        "update": ["memory = memory / 2 + u where iy < 4", "u = u + memory"],
    }
    with simulate(config, backend="cpu") as sim, simulate(config) as reference:
        for each in (sim, reference):
            each.step(2)
            each["memory"] = 1
            each.step(2)
        assert_array_equal(sim["u"], reference["u"])
        assert sim["u"][30, 30] == 3


def test_previous_is_the_scheduled_sample_before():
    diagnostics = {"every": 3, "values": {"gain": "u_max - previous(u_max)"}}
    with simulate(line("u = u + 1", {"u": {}}, diagnostics=diagnostics)) as sim:
        gains = []
        for count in (0, 2, 1, 0, 7):
            sim.step(count)
            gains.append(sim.sample()["gain"])
    assert_array_equal(gains, [np.nan, 2, 3, 3, 1])


def test_previous_follows_a_series_by_its_name():
    values = {"a": "u_max", "b": "-u_max", "c": "previous(a)"}
    config = line("u = u + 1", {"u": {"initial": 5}}, diagnostics={"every": 3, "values": values})
    with simulate(config) as sim:
        sim.step(4)
        sim.set({"diagnostics.values": {name: values[name] for name in "bac"}})
        assert sim.sample()["c"] == 8
        sim.set({"diagnostics.values.d": "previous(b)"})
        assert sim.sample()["d"] == -8


def test_a_diverged_simulation_can_be_mended(sim):
    sim["v"] = np.where(START == START[3, 7], np.inf, 0)
    with pytest.raises(Diverged, match="'v' holds infinity at step 0 .* ix = 7, iy = 3"):
        sim.sample()
    sim["v"] = 1
    assert sim.sample()["v_mean"] == 1


def test_a_blow_up_is_found_and_warned_of_once():
    with pytest.warns(package.ConfigWarning, match="unstable") as caught:
        sim = simulate(settings={"D": 2})
    assert [warning.filename for warning in caught] == [__file__]
    with sim, warnings.catch_warnings():
        warnings.simplefilter("error")
        sim["flux"]
        sim.step(30)
        with pytest.raises(Diverged, match="has blown up"):
            sim.sample()


def test_views_outlast_anything(any_sim):
    arrays, copies = [], []
    for change in (
        lambda: any_sim.step(3),
        lambda: any_sim.__setitem__("u", START[::-1]),
        lambda: (any_sim.set({"D": 0.2}), any_sim.step()),
        any_sim.reset,
        any_sim.close,
    ):
        for compact in (False, True):
            arrays.append(np.from_dlpack(any_sim.view("u", compact=compact)))
            copies.append(any_sim["u"])
        change()
    gc.collect()
    assert_array_equal(arrays, copies)
    assert [array.flags.c_contiguous for array in arrays[:2]] == [False, True]


def test_a_view_is_no_copy_and_its_memory_comes_back(any_sim):
    def address():
        return np.from_dlpack(any_sim.view("u")).ctypes.data

    held = np.from_dlpack(any_sim.view("u"))
    assert address() == held.ctypes.data
    addresses = set()
    for _ in range(40):
        any_sim.view("u").__dlpack__()  # a capsule that nobody takes
        addresses.add(address())
        any_sim.step()
    assert len(addresses) < 10
    assert_allclose(held, START, rtol=0)


def test_misuse_is_an_exception(sim):
    for call, words in [
        (lambda: sim.step(-1), "cannot make -1 steps"),
        (lambda: sim.step(2**64), "cannot make"),
        (lambda: sim["w"], "can be set but not read"),
        (lambda: sim.view("flux"), "one field"),
        (lambda: simulate(backend="gpu"), "no back end"),
        (lambda: simulate(threads=0), "threads"),
        (lambda: simulate(threads=10**6), "threads"),
        (lambda: simulate("missing.cfg"), "missing.cfg"),
        (lambda: simulate({**ROD, "grdi": {}}), "^[^<]*did you mean `grid`"),
        (lambda: simulate({**ROD, "title; seed": 1}), "not a name"),
        (lambda: simulate({**ROD, "title": object()}), "title cannot be"),
        (lambda: simulate(line("u = u", {"u": {}}), {"grid.size": 10**13}), "does not fit"),
        (lambda: simulate(ROD, {"arrays.w": np.zeros((0, 2))}), "empty"),
        (lambda: simulate(ROD, {"fields.u.initial": START * np.nan}), "missing"),
    ]:
        with pytest.raises(ConfigError, match=words):
            call()
    with pytest.raises(TypeError):
        copy.copy(sim)
    sim.close()
    with pytest.raises(ConfigError, match="closed"):
        sim.step()


RECORDS = {
    "part": {"fields": ["u", "flux"], "every": 2, "region": {"ix": [3, -2]}, "stride": [4, 5]},
    "row": {"every": 3, "from": 5, "region": {"iy": 4}},
    "profile": {"fields": "u", "interval": 2.5, "mean": "x"},
}


def test_records_are_those_of_a_run(any_sim, tmp_path):
    xarray = pytest.importorskip("xarray")
    settings = {"records": RECORDS, "time.steps": 21, "fields.u.initial": 2 * START}
    package.run(ROD, settings, output=tmp_path / "a.h5", backend="reference")
    any_sim.set({"records": RECORDS})
    any_sim.step(9)
    any_sim.reset()
    assert [any_sim.record(name).sizes["time"] for name in ("part", "row")] == [1, 0]
    any_sim["u"] = 2 * START
    any_sim.step(6)
    any_sim.set({"D": 0.3})
    any_sim.step(15)
    for name in RECORDS:
        xarray.testing.assert_equal(any_sim.record(name), package.open(tmp_path / "a.h5", name))
    any_sim.set({"records.row.region.iy": 5})
    any_sim.step(3)
    assert list(any_sim.record("row").step) == [24] and any_sim.record("part").sizes["time"] == 13
    with pytest.raises(ConfigError, match="did you mean 'part'"):
        any_sim.record("prat")


def test_shots_move_and_sound_anew(tmp_path):
    xarray = pytest.importorskip("xarray")
    config = {
        "grid": {"size": [24, 16]},
        "boundary": "zero",
        "points": {"shot": {"at": np.array([5, 6.0])}, "line": {"at": np.array([[9, 3.0]])}},
        "arrays": {"wavelet": np.zeros(12)},
        "fields": {"p": {"initial": "x / 100"}, "old": {}},
        "update": "p, old = 2*p - old + 0.2 * laplacian(p) + inject(shot, wavelet{step}), p",
        "records": {"gather": {"fields": "p", "points": "line", "every": 1}},
        "time": {"steps": 12},
    }
    wavelet = np.sin(np.arange(12))
    with simulate(config, backend="cpu") as sim:
        sim["wavelet"] = wavelet
        for x in (7.5, 12):
            shot = {"points.shot.at": [x, 7], "points.line.at": START[: int(x), :2] * 9 + 3}
            sim.set(shot)
            sim.reset()
            assert sim.record("gather").p.shape == (1, int(x))
            sim["p"] = 0
            sim.step(5)
            sim.record("gather")
            sim.step(7)
            shot.update({"arrays.wavelet": wavelet, "fields.p.initial": 0})
            package.run(config, shot, output=tmp_path / "a.h5", backend="reference")
            want = package.open(tmp_path / "a.h5", "gather")
            xarray.testing.assert_equal(sim.record("gather"), want)
            assert want.p[-1].all()
        sim.step()
        with pytest.raises(Diverged, match="wavelet"):
            sim.sample()


def test_series_follow_a_field_that_no_step_changes():
    with simulate(line("u = u + c", {"u": {}, "c": {"initial": 1}}), backend="cpu") as sim:
        assert sim.sample()["c_max"] == 1
        sim["c"] = 5
        sim.step(2)
        assert (sim.sample()["c_max"], sim.sample()["u_max"]) == (5, 10)


@pytest.mark.parametrize("backend", ["reference", "cpu"])
def test_scalars_are_state(backend):
    update = ["count = count + k", "total = total + sum(u)", "u = u + count"]
    more = {"scalars": {"count": 1, "total": 0}, "parameters": {"k": 1}}
    with simulate(line(update, {"u": {}}, **more), backend=backend) as sim:
        sim.step(2)
        assert (sim["count"], sim["total"], sim["u"][0]) == (3, 12, 5)
        sim["count"] = 10
        sim["total"] = np.float32(0.5)
        sim.set({"k": 2})
        sim.step()
        assert (sim["count"], sim.sample()["total"], sim["u"][0]) == (12, 30.5, 17)
        sim.reset()
        assert (sim["count"], sim["total"]) == (1, 0)


def test_a_varying_step_lands_as_in_a_run_and_goes_on(tmp_path):
    pytest.importorskip("xarray")
    time = {"dt": "0.3 / max(u)", "dt_every": 2, "end": 2}
    settings = {"time": time, "output.interval": 0.5}
    want = package.run(ROD, settings, output=tmp_path / "a.h5", backend="reference").isel(time=-1)
    with simulate(ROD, settings) as sim:
        sim.step(3)
        sim["flux"]
        sim.step(int(want.step) - 3)
        assert sim.t == 2
        assert_array_equal(sim["u"], want.u)
        sim.step(2 - sim.steps % 2)
        assert sim.t > 2
        sim["u"] = -1
        with pytest.raises(Diverged, match="time.dt is -0.3"):
            sim.step(5)
        sim["u"] = 3
        before = sim.t
        sim.step()
        assert sim.t == pytest.approx(before + 0.1)


def test_a_solve_follows_its_coefficients():
    equation = "backward(k * forward(p, 0), 0) + backward(k * forward(p, 1), 1) = -1"
    config = {
        "grid": {"size": [20, 12]},
        "fields": {"k": {"initial": 1, "boundary": "nearest"}, "p": {"boundary": {"value": 0}}},
        "update": {"solve": equation, "for": "p"},
    }
    rock = np.exp(5 * START)
    with simulate(config) as sim, simulate(config, {"fields.k.initial": rock}) as other:
        sim.step()
        sim["k"], sim["p"] = rock, 0
        sim.step(), other.step()
        assert sim.sample() == other.sample()
        assert_array_equal(sim["p"], other["p"])
        sim.set({"update": {"solve": equation, "for": "p", "iterations": 1}})
        sim["p"] = 0
        with pytest.raises(Diverged, match="1 iteration"):
            sim.step()


@pytest.mark.parametrize("backend", ["reference", "cpu"])
def test_walls_hold_their_nodes_in_a_field_that_is_set(backend):
    settings = {
        "grid.centering": "node",
        "fields.u.boundary": {"x_min": {"value": "y + t"}},
        "fields.k": {"boundary": {"value": "1 + t"}},
    }
    config = {**ROD, "fields": {**ROD["fields"], "k": {}}}
    later = {**settings, "time.start": 1.5, "fields.u.initial": 2 * START}
    with simulate(config, settings, backend) as sim, simulate(config, later) as fresh:
        sim.step(3)
        view = np.asarray(sim.view("u"))
        before = view.copy()
        sim["u"] = 2 * START
        assert_array_equal(sim["u"][:, 0], np.arange(12) + 1.5)
        assert_array_equal(view, before)
        assert sim["k"][0, 0] == 1
        sim.step(2), fresh.step(2)
        assert_array_equal(sim["u"], fresh["u"])


def test_a_diverged_scalar_can_be_mended():
    with simulate(line("u = u + s", {"u": {}}, scalars={"s": 1})) as sim:
        for mend in (lambda: sim.__setitem__("s", 1), sim.reset):
            sim["s"] = np.nan
            with pytest.raises(Diverged, match="scalar 's'"):
                sim.sample()
            mend()
            assert sim.sample()["s"] == 1


@pytest.mark.filterwarnings("error")
def test_dt_can_change_past_the_end():
    with simulate(settings={"time.end": 1, "time.start": "gain", "equations": "du/dt = D"}) as sim:
        sim.step(100)
        sim.set({"time.dt": 0.07})
        sim.step(10)
        assert sim.t == pytest.approx(50.71)


@pytest.mark.filterwarnings("ignore:.*unstable")
def test_growth_counts_from_the_value_that_is_set():
    with simulate(settings={"D": 2, "fields.u.initial": 1e30 * START}) as sim:
        sim.step()
        sim["u"] = START
        sim.step(30)
        with pytest.raises(Diverged, match="has blown up"):
            sim.sample()


def test_an_arrays_file_is_read_again_only_for_a_setting_of_its_own(tmp_path):
    path = tmp_path / "w.csv"
    path.write_text("1 2\n3 4\n5 6")
    more = {"parameters": {"k": 1}, "definitions": {"twice": "2 * u"}}
    config = line("u = k * w{1}", {"u": {}}, arrays={"w": {"file": path, "column": 0}}, **more)

    def after(change):
        change()
        sim.step()
        return sim["u"][0]

    with simulate(config) as sim:
        path.write_text("10 20\n30 40\n50 60")
        assert after(lambda: sim["twice"]) == 3
        assert after(lambda: sim.set({"k": 2})) == 6
        assert after(lambda: sim.set({"arrays.w.column": 1})) == 80
        path.unlink()
        assert after(lambda: (sim.set({"k": 1}), sim.reset())) == 40


def test_a_definition_that_was_read_can_go(sim):
    sim["flux"]
    sim.set({"definitions": {"twice": "2 * u"}})
    assert_array_equal(sim["twice"], 2 * START)


def test_data_may_be_a_path_or_truth_values_and_names_an_array(tmp_path):
    np.save(tmp_path / "u.npy", START)
    settings = {
        "fields.u.initial": tmp_path / "u.npy",
        "fields.v.initial": list(START > 0.5),
        "records.r": {"fields": np.array(["u", "v"]), "every": 1},
    }
    with simulate(settings=settings) as sim:
        assert_array_equal([sim["u"], sim["v"]], [START, START > 0.5])
