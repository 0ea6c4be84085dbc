"""Records against NumPy on the frames, and their bits on every back end and across ranks."""

import math

import h5py
import numpy as np
import pytest
import xarray
from emulated import emulator
from jobs import PLAIN, assert_same, attributes, faults
from numpy.testing import assert_allclose, assert_array_equal
from scipy.ndimage import map_coordinates

ALL = slice(None)

# The keys of a record, then its cells as NumPy indexes them, and the axes of its mean.
RECORDS = {
    "whole": ("", (ALL, ALL, ALL), ""),
    "plane": ('region = { iz = "(nz + 1) / 2"; };', (5, ALL, ALL), ""),
    "wall": ("region = { ix = -1; iy = [2, -3]; };", (ALL, slice(2, -2), -1), ""),
    "probe": ("region = { ix = 3; iy = 0; iz = -2; };", (-2, 0, 3), ""),
    "thin": ("region = { iy = [4, 4]; };", (ALL, slice(4, 5), ALL), ""),
    "sparse": (
        "region = { ix = [1, -1]; iz = [1, 7]; }; stride = [11, 2, 3];",
        (slice(1, 8, 3), slice(0, None, 2), slice(1, None, 11)),
        "",
    ),
    "far": ("stride = 1e15;", (slice(0, 1),) * 3, ""),
    **{
        f"over_{axes}": (f"mean = {list(axes)};".replace("'", '"'), (ALL, ALL, ALL), axes)
        for axes in ("x", "y", "z", "xy", "xz", "yz", "xyz")
    },
    "band": (
        'region = { ix = [2, 60]; iy = 1; iz = [4, -1]; }; stride = 2; mean = "z";',
        (slice(4, None, 2), 1, slice(2, 61, 2)),
        "z",
    ),
}

BOX = """grid = { size = [70, 7, 9]; spacing = [0.5, 2, 1]; }; precision = "%s";
boundary = { x = "periodic"; all = "no_flux"; };
definitions = { slope = "ddz(u) + u[1, -1] - mean(v) + t"; };
fields = { u = { initial = "normal()"; units = "m"; }; v = { initial = "x * uniform()"; }; };
update = "u, v = u[1, 1, -1] + v / 8, v[1] - u / 4";
time = { steps = 7; dt = 0.25; }; output = { every = 1; fields = ["u", "v", "slope"]; };
records = { %s };"""


def box(precision, names=RECORDS):
    common = 'fields = ["u", "v", "slope"]; every = 2; from = 1;'
    records = (f"{name} = {{ {common} {RECORDS[name][0]} }};" for name in names)
    return BOX % (precision, "\n".join(records))


def model(size, records, initial="uniform()", update="u = u[1]", rest="time = { steps = 7; };"):
    return f"""grid = {{ size = {size}; }}; boundary = "periodic";
        fields = {{ u = {{ initial = "{initial}"; }}; }}; update = "{update}";
        records = {{ {records} }}; {rest}"""


@pytest.mark.parametrize("precision", ["float32", "float64"])
def test_regions_strides_and_means_match_the_frames(cusim, precision):
    out = cusim.run(box(precision), *PLAIN)
    for name, (_, cells, axes) in RECORDS.items():
        assert_array_equal(out[f"{name}/step"], [2, 4, 6])
        assert_array_equal(out[f"{name}/time"], [0.5, 1, 1.5])
        kept = [axis for axis, index in zip("zyx", cells) if isinstance(index, slice)]
        for axis, index in zip("zyx", cells):
            path = f"{name}/{axis}" if axis in kept else f"{name}/_nc4_non_coord_{axis}"
            assert (path in out) == (axis not in axes)
            if axis not in axes:
                assert_array_equal(out[path], out[axis][index], strict=True)
        for field in ("u", "v", "slope"):
            got, want = out[f"{name}/{field}"], out[field][(slice(2, 7, 2), *cells)]
            if not axes:
                assert_array_equal(got, want, strict=True)
                continue
            want = want.mean(tuple(1 + kept.index(axis) for axis in axes), dtype=float)
            rounded = field == "slope" and precision == "float32"  # as the frame has it
            assert got.dtype == float
            assert_allclose(got, want, rtol=0, atol=1e-6 if rounded else 1e-12)
    assert_array_equal(out["diagnostics/step"], np.arange(8))
    assert_same(cusim.run(box(precision), "--backend", "cpu", "--threads", 3), out)
    assert_same(cusim.run(box(precision), *PLAIN, "--split", "1,2,2", ranks=4), out)


@pytest.mark.parametrize(("precision", "ranks"), [("float32", None), ("float64", 2)])
def test_the_gpu_gives_the_same_bits(cusim, precision, ranks):
    config = box(precision, list(RECORDS)[ranks is None :: 2])
    options = ("--backend", "cuda", "--fuse", 1, "-s", "time.steps=4")
    got = cusim.run(config, *options, env=emulator(), ranks=ranks)
    assert_same(got, cusim.run(config, *PLAIN, *options[-2:]))


@pytest.mark.parametrize("size", [[40000], [3, 9000], [2100, 40]], ids=str)
def test_means_are_accurate_whoever_adds_them(cusim, size):
    """Over 600 orders of magnitude, and on grids so long that threads share each mean."""
    records = 'whole = { every = 1; mean = ["x", "y"]; }; columns = { every = 1; mean = "y"; };'
    records = records if len(size) > 1 else 'whole = { every = 1; mean = "x"; };'
    update = "u = step == 0 ? u * 1e-300 : u * 10^(600 * uniform() - 300) * 1e300"
    rest = "time = { steps = 2; allow_unstable = true; }; output = { every = 1; };"
    config = model(size, records, "normal()", update, rest)
    out = cusim.run(config, *PLAIN)
    want = [math.fsum(frame.flat) / frame.size for frame in out["u"]]
    assert_allclose(out["whole/u"], want, rtol=5e-16)
    assert_same(cusim.run(config, "--backend", "cpu", "--threads", 5), out)
    assert_same(cusim.run(config, *PLAIN, ranks=2), out)
    assert_same(cusim.run(config, "--backend", "cuda", "--fuse", 1, env=emulator()), out)


def test_means_at_the_ends_of_float64(cusim):
    big, inf = np.finfo(float).max, np.inf
    rows = [[big, big, big, big], [5e-324] * 4, [1e20, 1, -1e20, 2], [0, -0.0, 0, 0]]
    rows += [[1, inf, 2, 3], [-inf, big, 0, 0], [inf, 0, -inf, 0], [1, 2, 3, -np.nan]]
    np.save(cusim.folder / "u.npy", rows)
    out = cusim.run(
        """grid = { size = [4, 8]; }; fields = { u = { initial = { file = "u.npy"; }; }; };
        time = { steps = 0; }; diagnostics = { allow_nonfinite = true; };
        records = { rows = { every = 1; mean = "x"; }; cells = { every = 1; }; };""",
        *PLAIN,
    )
    assert_array_equal(out["rows/u"][0], [big, 5e-324, 0.75, 0, inf, -inf, np.nan, np.nan])
    assert out["cells/u"].tobytes() == out["u"].tobytes()


@pytest.mark.parametrize("engine", ["netcdf4", "h5netcdf"])
def test_xarray_understands_each_group(cusim, engine):
    pytest.importorskip({"netcdf4": "netCDF4"}.get(engine, engine))
    out = cusim.run(box("float32"), *PLAIN, "-s", "records.thin.from=100")
    for name, (_, cells, axes) in RECORDS.items():
        with xarray.open_dataset(cusim.folder / "model.h5", group=name, engine=engine) as data:
            kept = [a for a, i in zip("zyx", cells) if isinstance(i, slice) and a not in axes]
            assert data.u.dims == data.slope.dims == ("time", *kept)
            assert set(data.coords) == {"time", *"xyz"} - set(axes)
            assert data.u.units == "m"
            means = "".join(f"{axis}: " for axis in axes)
            assert data.u.attrs.get("cell_methods", "mean") == means + "mean"
            assert len(data.time) == (0 if name == "thin" else 3)
            assert_array_equal(data.u, out[f"{name}/u"])
    with xarray.open_dataset(cusim.folder / "model.h5", engine=engine) as data:
        assert data.u.shape == (8, 9, 7, 70)


LINE = [[0.3, 2.5], [4.25, 3.1], [6, 0.9], [11.9, 7.7]]
TRACES = f"""grid = {{ size = [12, 8]; }}; boundary = "periodic"; precision = "float32";
points = {{ line = {{ at = {LINE}; }}; }}; definitions = {{ uu = "u^2"; }};
fields = {{ u = {{ initial = "normal()"; }}; }}; update = "u = (u[1, 1] + u[-2]) / 2";
time = {{ steps = 23; dt = 0.5; }}; diagnostics = {{ every = 10; }};
records = {{ all = {{ every = 1; }};
            dense = {{ points = "line"; fields = ["u", "uu"]; every = 1; }};
            late = {{ points = "line"; every = 3; from = 5; }}; }};"""


def test_points_give_weighted_sums(cusim):
    out = cusim.run(TRACES, *PLAIN)
    cells, where = out["all/u"].astype(float), np.transpose(LINE)[::-1] - 0.5
    for name, power in (("u", 1), ("uu", 2)):
        want = [map_coordinates(u**power, where, order=1, mode="grid-wrap") for u in cells]
        assert_allclose(out[f"dense/{name}"], want, rtol=0, atol=1e-14)
    assert_array_equal(out["late/step"], np.arange(6, 23, 3))
    assert_array_equal(out["late/time"], np.arange(6, 23, 3) / 2)
    assert_array_equal(out["late/u"], out["dense/u"][6::3])
    fused = ("--backend", "cpu", "--verify", "-s", "records.all.every=1000")
    wanted = {path: values for path, values in out.items() if path.startswith(("dense", "late"))}
    assert_same(cusim.run(TRACES, *PLAIN, ranks=2), out)
    cusim.run(TRACES, *fused, "-s", "time.steps=9")
    got = cusim.run(TRACES, *fused, "--resume")
    assert_same({path: got[path] for path in wanted}, wanted)


@pytest.mark.parametrize("engine", ["netcdf4", "h5netcdf"])
def test_xarray_knows_where_points_lie(cusim, engine):
    pytest.importorskip({"netcdf4": "netCDF4"}.get(engine, engine))
    cusim.run(TRACES, *PLAIN)
    with xarray.open_dataset(cusim.folder / "model.h5", group="dense", engine=engine) as data:
        assert data.uu.dims == ("time", "point")
        assert_array_equal(data.uu.point, range(4))
        assert_array_equal(np.c_[data.uu.x, data.uu.y], LINE)


def test_points_are_drawn_against_time(cusim):
    traces = cusim.run(TRACES, *PLAIN)["late/u"]
    for options, want in {
        "": traces,
        "--slice point=2": traces[:, 2],
        "--frame 1": traces[1],
    }.items():
        text = cusim("show", "model.h5", "--record", "late", *options.split()).stdout
        assert_allclose(np.array(text.split("\n", 1)[1].split(), float), want.ravel(), rtol=1e-5)
    assert (
        " t │"
        in cusim(
            "show", "model.h5", "--record", "late", "--range", "-1,1", env={"LC_ALL": "C.UTF-8"}
        ).stdout
    )


def test_families_intervals_and_names(cusim):
    out = cusim.run(
        """grid = { size = 4; }; indices = { q = 2; }; parameters = { records = 2; };
        fields = { f = { over = "q"; initial = "records * ix + q"; }; g = { }; };
        time = { steps = 7; dt = 0.1; start = 1; };
        records = { listed = { fields = ["f"]; interval = 0.3; }; all = { every = 5; }; };""",
        *PLAIN,
        *("-s", "records=3"),
    )
    assert_array_equal(out["listed/step"], [0, 3, 6])
    assert_allclose(out["listed/time"], [1, 1.3, 1.6])
    assert_array_equal(out["listed/f_1"], [[1, 4, 7, 10]] * 3)
    assert "listed/g" not in out and out["all/g"].shape == (2, 4)
    assert_array_equal(out["diagnostics/step"], [0, 7])


@pytest.mark.parametrize("backend", ["reference", "cuda"])
def test_nothing_follows_the_sample_that_diverged(cusim, backend):
    rest = "time = { steps = 900; }; diagnostics = { every = 5; };"
    config = model(8, "all = { every = 1; };", update="u = step == 12 ? 1 / (u - u) : u", rest=rest)
    environment = emulator() if backend == "cuda" else None
    out = cusim.run(config, "--backend", backend, "--fuse", 1, env=environment, code=3)
    assert_array_equal(out["all/step"], np.arange(16))


def test_a_varying_step_lands_on_each_interval(cusim):
    config = """grid = { size = 16; }; boundary = "periodic"; scalars = { gain = 1; };
        points = { p = { at = [2.5, 7.25]; }; }; definitions = { scaled = "gain * u + t"; };
        fields = { u = { initial = "1 + uniform()"; }; };
        update = ("u = u[1] + dt", "gain = gain + 1");
        time = { dt = "0.13 / max(u)"; end = 1; };
        records = { cells = { fields = ["u", "scaled"]; interval = 0.25; region = { ix = 2; }; };
                    traces = { fields = "scaled"; interval = 0.25; points = "p"; };
                    steps = { fields = "scaled"; every = 1; points = "p"; }; };"""
    out = cusim.run(config, *PLAIN)
    assert list(out["cells/time"]) == list(out["traces/time"]) == [0, 0.25, 0.5, 0.75, 1]
    assert_allclose(
        out["cells/scaled"], (1 + out["cells/step"]) * out["cells/u"] + out["cells/time"]
    )
    assert_allclose(out["traces/scaled"][:, 0], out["cells/scaled"])
    assert_array_equal(out["steps/scaled"][out["traces/step"]], out["traces/scaled"])
    assert_array_equal(out["steps/time"][out["traces/step"]], out["traces/time"])
    assert " entry " in cusim("show", "model.h5", "--record", "steps", "--log").stdout
    assert_same(cusim.run(config, "--backend", "cpu", "--verify"), out)
    cusim.run(config, *PLAIN, "-s", "time.end=0.5")
    resumed = cusim.run(config, *PLAIN, "--resume")
    for path in out:
        if path.startswith(("cells", "traces", "steps")):
            assert_array_equal(resumed[path], out[path], path)
    change = ("--resume", "-s", "records.cells.interval=0.5")
    assert "records.cells.interval was" in cusim("run", "model.cfg", *change, code=2).stderr


def test_room_grows_with_a_run_that_may_end_early(cusim):
    rest = 'time = { steps = 1e12; until = "step >= 40"; }; diagnostics = { every = 20; };'
    out = cusim.run(model(5000, "all = { every = 1; };", rest=rest), *PLAIN, env=faults())
    assert_array_equal(out["all/u"], [np.roll(out["u"][0], -step) for step in range(41)])
    assert (cusim.folder / "model.h5").stat().st_size < 3e6


def test_large_entries_and_many_batches(cusim):
    records = "all = { every = 4; }; row = { every = 1; region = { iy = [0, 199]; }; };"
    rest = "time = { steps = 4; }; output = { fields = []; };"
    config = model([4096, 2048], records, "ix + iy", "u = u + 1", rest)
    out = cusim.run(config, "--backend", "cpu", env=faults())
    first = np.add.outer(np.arange(2048), np.arange(4096))
    assert np.array_equal(out["all/u"], [first, first + 4])
    assert np.array_equal(out["row/u"], [first[:200] + step for step in range(5)])


CUT = model([8, 6], "cut = { every = 2; from = 1; region = { ix = [1, -2]; }; };")


def test_resuming_may_change_how_often(cusim):
    whole = cusim.run(CUT, *PLAIN, "-s", "records.cut.every=1")
    cusim.run(CUT, *PLAIN, "-s", "time.steps=3")
    with h5py.File(cusim.folder / "model.h5", "r+") as file:
        file["cut"].attrs["note"] = "mine"
    changes = ("-s", "records.cut.every=3", "-s", "records.cut.region.ix=[1,6]")
    out = cusim.run(CUT, *PLAIN, "--resume", *changes)
    assert_array_equal(out["cut/step"], [2, 3, 6])
    assert_array_equal(out["cut/u"], whole["cut/u"][[1, 2, 5]])
    assert attributes(cusim, path="cut")["note"] == "mine"


def test_resuming_may_change_nothing_else(cusim):
    cusim.run(CUT, *PLAIN)
    for change, words in {
        "records.cut.from=0": "records.cut.from was 1, and is now 0",
        "records.cut.stride=2": "records.cut.region was ix 1 to 6 by 1",
        "records.cut.mean=y": "mean over iy",
        "records.more={ every = 1; }": "records.more.from is new",
        "records={}": "is now absent",
    }.items():
        assert words in cusim("run", "model.cfg", "--resume", "-s", change, code=2).stderr


def test_a_checkpoint_is_not_used_without_the_entries_before_it(cusim):
    rest = "time = { steps = 7; }; output = { stride = 2; }; checkpoint = { };"
    config = model(8, "all = { every = 1; };", rest=rest)
    cusim.run(config, *PLAIN)
    with h5py.File(cusim.folder / "model.h5", "r+") as file:
        file["all/time"].resize((5,))
    done = cusim("run", "model.cfg", *PLAIN, "--resume", "-s", "time.steps=9", code=2)
    assert "the result lacks entries" in done.stderr


def test_show_and_plot_take_a_record(cusim):
    out = cusim.run(box("float64"), *PLAIN)

    def show(*options):
        caption, *rows = cusim("show", "model.h5", "--record", *options).stdout.splitlines()
        return caption, np.array([row.split() for row in rows], float)

    assert "  band: 3 entries of u, v, slope\n" in cusim("show", "model.h5").stdout
    caption, cells = show("wall", "--field", "slope", "--frame", 0)
    assert caption == "slope at t = 0.5, step 2, x = 34.75"
    assert_allclose(cells, out["wall/slope"][0], rtol=1e-5)
    caption, cells = show("over_x", "--slice", "z=1")
    assert caption == "u (m) at t = 1.5, step 6, z = 1.5, mean over x"
    assert_allclose(cells.ravel(), out["over_x/u"][-1, 1], rtol=1e-5)
    caption, cells = show("probe")
    assert caption == "u (m) in probe, x = 1.75, y = 1, z = 7.5"
    assert_allclose(cells[0], out["probe/u"], rtol=1e-5)
    for options, words in {
        "bend": "Did you mean band?",
        "wall --slice x=0": "no x axis",
        "wall --frame 3": "it has 0 to 2",
        "probe --frame 0": "drawn against time",
        "wall --csv": "exclude each other",
    }.items():
        assert words in cusim("show", "model.h5", "--record", *options.split(), code=2).stderr
    if "cairo" in cusim.features():
        cusim("plot", "model.h5", "--record", "plane", "--frame", "all", "-o", "a.png")
        cusim("plot", "model.h5", "--record", "over_xyz", "-o", "b.png")
        assert len(list(cusim.folder.glob("*.png"))) == 4


def test_check_lists_records(cusim):
    text = cusim("check", cusim.write("model.cfg", box("float32")), *PLAIN).stdout
    assert "plane: 3 entries of u, v, slope (70 x 7)" in text
    assert "over_xy: 3 entries of u, v, slope (9, the mean over x and y)" in text
    assert "each entry of plane" in text and "take 3 values at 490 cells" in text


@pytest.mark.parametrize(
    ("record", "words"),
    [
        ("r = { };", "records.r needs `every` or `interval`"),
        ("r = { every = 1; interval = 1; };", "not both"),
        ("r = { every = 0; };", "records.r.every"),
        ("r = 3;", "takes a record"),
        ("u = { every = 1; };", "used twice"),
        ("time = { every = 1; };", "reserved"),
        ('r = { every = 1; fields = ["uu"]; };', "did you mean 'u'?"),
        ('r = { every = 1; fields = ["u", "u"]; };', "names 'u' twice"),
        ('r = { every = 1; fields = ["r"]; };', "is a record"),
        ("r = { every = 1; fields = []; };", "is empty"),
        ('r = { every = "r"; };', "is a record, which has no value"),
        ("r = { every = 1; region = [1, 2]; };", "a group such as"),
        ("r = { every = 1; region = { x = 1; }; };", "records.NAME.region"),
        ("r = { every = 1; region = { iz = 0; }; };", "no z axis"),
        ("r = { every = 1; region = { ix = 8; }; };", "from -8 to 7"),
        ("r = { every = 1; region = { ix = 1.5; }; };", "whole"),
        ("r = { every = 1; region = { ix = [5, -5]; }; };", "from index 5 back to 3"),
        ("r = { every = 1; region = { ix = [1, 5, 2]; }; };", "[first, last]"),
        ('r = { every = 1; points = "p"; mean = "x"; };', "takes no `mean`"),
        ('r = { every = 1; points = "u"; };', "records.r.points"),
        ("r = { every = 1; stride = [1, 2, 3]; };", "one for each axis"),
        ('r = { every = 1; mean = ["z"]; };', 'which has "x", "y"\n'),
        ('r = { every = 1; mean = [""]; };', "no axis"),
        ('r = { every = 1; mean = ["x", "x"]; };', "twice"),
        ("".join(f"r{n} = {{ every = 1; }};" for n in range(65)), "limit of 64"),
    ],
    ids=lambda value: value[:50],
)
def test_mistakes_are_refused_with_their_line(cusim, record, words):
    done = cusim("check", cusim.write("model.cfg", model([8, 6], record)), *PLAIN, code=2)
    assert words in done.stderr and "model.cfg:3" in done.stderr


def test_a_misspelt_override_adds_no_record(cusim):
    done = cusim("check", cusim.write("model.cfg", CUT), "-s", "records.cat.every=1", code=2)
    assert "did you mean `cut`?" in done.stderr
