"""Sources and receivers, against NumPy and from one back end to another."""

import numpy as np
import pytest
from emulated import emulator
from jobs import assert_same
from numpy.testing import assert_allclose, assert_array_equal

REFERENCE = ("--backend", "reference", "--force")
PAD = 4


def rows(points):
    return "(" + ", ".join(str([float(x) for x in row]) for row in points) + ")"


def weights(cells, size, kind):
    """Of a point at `cells`, on an axis with PAD more cells at each end."""
    r = np.abs(np.arange(-PAD, size + PAD) - cells)
    if kind == "linear":
        return np.maximum(0, 1 - r)
    window = np.i0(6.31 * np.sqrt(np.maximum(0, 1 - r**2 / 16))) / np.i0(6.31)
    return np.where(r < 4, np.sinc(r) * window, 0)


def folded(line, periodic, on_nodes, image):
    inside, size = line[PAD:-PAD].copy(), len(line) - 2 * PAD
    for depth in range(1, PAD + 1):
        low, high = line[PAD - depth], line[PAD + size - 1 + depth]
        mirror = depth if on_nodes else depth - 1
        if periodic:
            inside[-depth] += low
            inside[depth - 1] += high
        else:
            inside[mirror] += image * low
            inside[size - 1 - mirror] += image * high
    if on_nodes and not periodic:
        inside[[0, -1]] *= 2
    return inside


def outer(lines):
    """The product of functions of x, y and z, in NumPy's order."""
    return np.prod(np.meshgrid(*lines[::-1], indexing="ij"), axis=0)


@pytest.mark.parametrize(
    ("size", "on_nodes", "wall", "kind", "image"),
    [
        ([11], False, "reflect", "sinc", 1),
        ([11], True, "periodic", "linear", 0),
        ([9, 7], True, "mirror", "sinc", -1),
        ([9, 7], False, "zero", "linear", 0),
        ([6, 7, 5], False, "periodic", "sinc", 0),
        ([6, 7, 5], False, "nearest", "linear", -1),
    ],
)
def test_weights_images_and_walls(cusim, size, on_nodes, wall, kind, image):
    random, periodic = np.random.default_rng(1), wall == "periodic"
    spacing, origin = np.array([0.5, 2, 0.1][: len(size)]), np.array([-1, 3, 0][: len(size)])
    length = (np.array(size) - (on_nodes and not periodic)) * spacing
    shares = np.vstack([random.random((6, len(size))), np.zeros(len(size)), np.ones(len(size))])
    points, amounts = origin + shares * length, random.normal(size=len(shares))
    out = cusim.run(
        f"""grid = {{ size = {size}; spacing = {spacing.tolist()}; origin = {origin.tolist()};
                      centering = "{"node" if on_nodes else "cell"}"; }}; boundary = "{wall}";
        points = {{ s = {{ at = {rows(points)}; interpolation = "{kind}"; image = {image}; }}; }};
        arrays = {{ a = {amounts.tolist()}; }}; definitions = {{ square = "u^2"; }};
        fields = {{ u = {{ initial = "uniform()"; }}; v = {{ initial = "inject(s, a{{ip}})"; }}; }};
        records = {{ seen = {{ fields = ["u", "square"]; points = "s"; every = 1; }}; }};
        diagnostics = {{ values = {{ total = "integral(u * inject(s, a{{ip}}))"; }}; }};
        time = {{ steps = 0; }};""",
        *REFERENCE,
    )
    cells = (points - origin) / spacing - (0 if on_nodes else 0.5)
    lines = [[weights(at, n, kind) for at, n in zip(row, size)] for row in cells]
    spread = [outer([folded(line, periodic, on_nodes, image) for line in own]) for own in lines]
    assert_allclose(out["v"][0], np.tensordot(amounts, spread, 1) / spacing.prod(), atol=1e-12)
    modes = {"reflect": "symmetric", "mirror": "reflect", "nearest": "edge", "periodic": "wrap"}
    u = np.pad(out["u"][0], PAD, modes.get(wall, "constant"))
    assert_allclose(out["seen/u"][0], [(outer(own) * u).sum() for own in lines], atol=1e-13)
    assert_allclose(out["seen/square"][0], [(outer(own) * u**2).sum() for own in lines], atol=1e-13)
    if wall in ("periodic", "zero", "reflect"):  # the image is that of the wall
        assert_allclose(out["diagnostics/total"][0], out["seen/u"][0] @ amounts, rtol=1e-12)


def test_a_point_on_a_node_touches_that_node_alone(cusim):
    out = cusim.run(
        """grid = { size = 9; spacing = 0.1; centering = "node"; }; time = { steps = 0; };
        points = { s = { at = [0.3, 0.7, 0.8]; interpolation = "sinc"; }; };
        fields = { u = { initial = "ix == 4 ? 0/0 : ix"; }; v = { initial = "inject(s, 1)"; }; };
        records = { seen = { fields = ["u"]; points = "s"; every = 1; }; };
        diagnostics = { allow_nonfinite = true; };""",
        *REFERENCE,
    )
    assert_array_equal(out["seen/u"][0], [3, 7, 8])
    assert_array_equal(out["v"][0], [0, 0, 0, 10, 0, 0, 0, 10, 20])


def test_positions_from_a_formula(cusim):
    out = cusim.run(
        """grid = { size = [9, 7]; }; fields = { u = { initial = "x + 10*y"; }; };
        points = { s = { at = { size = [2, 4]; value = "ix == 0 ? 1 + 1.75*iy : 2"; }; }; };
        records = { seen = { points = "s"; every = 1; }; }; time = { steps = 0; };""",
        *REFERENCE,
    )
    assert_allclose(out["seen/u"][0], 21 + 1.75 * np.arange(4))


@pytest.mark.parametrize("value", ["u[1] + convolve(x * y, w)", "u[0, 1] + v[0, -900]"])
def test_ghost_cells_are_filled_only_as_far_as_a_field_is_read(cusim, value):
    config = f"""grid = {{ size = [40, 1000]; }}; boundary = "mirror"; time = {{ steps = 2; }};
        points = {{ s = {{ at = [0.6, 0.7]; }}; }};
        arrays = {{ w = {{ size = [13, 12]; value = "ix + 1"; }}; }};
        fields = {{ u = {{ }}; v = {{ boundary = "zero"; }}; }};
        update = "u = {value} + inject(s, 1)";"""
    assert_same(cusim.run(config, "--backend", "cpu"), cusim.run(config, *REFERENCE))


# A source under a free surface, a layer that is packed, and a field that no step reads. Of the ten
# records, which take two launches, one is due seldom and one cannot be taken within a pass.
MANY = "".join(
    f'r{n} = {{ fields = ["old"]; points = "shot"; every = {n}; }};' for n in range(2, 9)
)
SHOT = f"""grid = {{ size = [150, 100]; }}; precision = "float32"; parameters = {{ sx = 70.3; }};
    boundary = {{ x = "periodic"; y_min = {{ value = 0; }}; y_max = {{ gradient = "t / 99"; }}; }};
    points = {{ shot = {{ at = (["sx", 2.2], [149, 49.9]); interpolation = "sinc"; image = -1; }};
                line = {{ at = {{ file = "line.csv"; }}; interpolation = "sinc"; }}; }};
    definitions = {{ slope = "ddy(p) + x * t"; excess = "p - mean(p)"; }};
    fields = {{ p = {{ }}; old = {{ }}; layer = {{ boundary = {{ y = "zero"; }}; }};
               speed = {{ boundary = {{ y = "nearest"; }}; }}; }};
    update = ( "layer = layer / 2 + p + inject(shot, 1) where iy < 6",
               "p, old = 2*p - old + 0.2*laplacian(p, 4) + inject(shot, sin(t + ip)) - layer/99, p",
               "speed = p - old" );
    time = {{ steps = 70; }}; diagnostics = {{ every = 50; }};
    records = {{ gather = {{ fields = ["p", "slope", "layer", "speed"];
                             points = "line"; every = 1; }};
                 rare = {{ fields = ["p"]; points = "line"; every = 13; from = 20; }};
                 apart = {{ fields = ["excess"]; points = "shot"; every = 31; }}; {MANY} }};"""


def write_line(cusim, count):
    line = np.c_[np.linspace(-3, 149, count), np.resize([0.4, 3, 50.2, 99.9, 7.5], count)]
    np.savetxt(cusim.folder / "line.csv", line, delimiter=",", header="x,y", comments="")


@pytest.mark.parametrize(("backend", "ranks"), [("cpu", None), ("cpu", 2), ("cuda", None)])
def test_fused_passes_give_the_same_bits_wherever_the_points_lie(cusim, backend, ranks):
    cache = cusim.folder / "cache"
    env = {**(emulator() if backend == "cuda" else {}), "CUSIM_CACHE_DIR": str(cache)}
    options = ("--backend", backend, "--fuse", 4, "--force")
    write_line(cusim, 40)
    plan = cusim("check", cusim.write("model.cfg", SHOT), *options[:4], env=env).stdout
    assert "to inject and sample" in plan and "layer at iy 0 to 5" in plan
    assert_same(cusim.run(SHOT, *options, env=env, ranks=ranks), cusim.run(SHOT, *REFERENCE))
    kernels = set(cache.rglob("*"))
    write_line(cusim, 7)
    found = cusim.run(SHOT, *options, "-s", "sx=3", env=env, ranks=ranks)
    assert_same(found, cusim.run(SHOT, *REFERENCE, "-s", "sx=3"))
    assert set(cache.rglob("*")) == kernels
    assert np.abs(found["gather/p"]).max() > 0.01


def test_a_varying_step_gives_entries_their_times(cusim):
    config = """grid = { size = 300; }; boundary = "periodic"; definitions = { rate = "u / dt"; };
        points = { s = { at = [7.2, 8.9]; }; }; fields = { u = { }; };
        update = "u = (u[1] + u[-1]) / 2 + dt * inject(s, t)";
        time = { steps = 23; dt = "1 / (2 + step)"; };
        records = { a = { points = "s"; every = 1; };
                    b = { fields = ["rate"]; points = "s"; every = 7; }; };"""
    found = cusim.run(config, "--backend", "cpu", "--fuse", 4)
    assert_same(found, cusim.run(config, *REFERENCE))
    assert_allclose(found["a/time"][1:], np.cumsum(1 / np.arange(2, 25)))
    assert_allclose(found["b/rate"][1], found["a/u"][7] * 8)


@pytest.mark.parametrize(
    ("settings", "dataset", "expected"),
    [
        ('time.steps=2 records.r={every=2;fields=["a","b","c"];mean="x";}', "r/c", 3 / 8),
        ('time={steps=2;dt="sum(a)+sum(b)+sum(c)";}', "dt", 6),
    ],
)
def test_what_injects_between_steps_has_its_buffers(cusim, settings, dataset, expected):
    config = """grid = { size = 8; }; points = { s = { at = 4; }; }; fields = { u = { }; };
        definitions = { a = "inject(s, 1)"; b = "inject(s, 2)"; c = "inject(s, 3)"; };
        time = { steps = 1; };"""
    found = cusim.run(config, *REFERENCE, *(f"--set={each}" for each in settings.split()))
    assert found[dataset][-1] == expected


def test_a_wall_that_uses_a_varying_step_is_sampled_as_in_a_frame(cusim):
    config = """grid = { size = 300; }; boundary = { value = "dt"; }; fields = { u = { }; };
        points = { r = { at = 0; }; }; update = "u = (u[1] + u[-1]) / 2";
        time = { steps = 9; dt = "1 / (2 + step)"; };
        records = { a = { points = "r"; every = 1; }; };"""
    found = cusim.run(config, "--backend", "cpu", "--fuse", 4)
    assert_allclose(found["a/u"][:, 0], [0, *(1 / np.arange(2, 11))])


def test_a_source_in_a_stored_flux_leaves_its_walls_as_they_are(cusim):
    config = """grid = { size = 16; }; boundary = { value = 0; }; time = { steps = 3; };
        points = { s = { at = 8; }; }; fields = { u = { initial = 1; }; flux = { }; };
        update = ("flux = backward(u, 0) + %s", "u = u + 0.2 * forward(flux, 0)");"""
    found = cusim.run(config % "inject(s, 1)", *REFERENCE)
    assert_same(found, cusim.run(config % "0.5 * (ix == 7 || ix == 8)", *REFERENCE))


@pytest.mark.parametrize(
    ("text", "words"),
    [
        ("x,y\n1.5,2.5\n3,4\n", None),
        ("Y,X\r\n2.5,1.5\r\n4,3\r\n", None),
        ("# depth (m) x (m)\n2.5 1.5\n4 3\n", None),
        ("# by depth and x\n1.5 2.5\n3 4\n", None),
        (",lat,lon\n0,2.5,1.5\n1,4,3\n", None),
        ("id,x,y,gain\n7,1.5,2.5,1\n8,3,4,1\n", None),
        ("station;z;x\nNorth pier;2,5;1,5\nB;4;3\n", None),
        ("offset,depth\n1.5,2.5\n3,4\n", None),
        ("depth,offset\n2.5,1.5\n4,3\n", "at.csv:1: error: this header"),
        ("id,x\n0,1.5\n1,3\n", "at.csv:1: error: this header"),
        ("x,y,z\n1,2,3\n", "at.csv:1: error: this header"),
        ("name,x,y\nA,1.5,2.5\nB,three,4\n", "at.csv:3: error"),
    ],
)
def test_a_header_says_which_column_is_which(cusim, text, words):
    cusim.write("at.csv", text)
    config = """grid = { size = [6, 5]; }; points = { r = { at = { file = "at.csv"; }; }; };
        fields = { u = { initial = "x + 10*y"; }; }; time = { steps = 0; };
        records = { a = { points = "r"; every = 1; }; };"""
    if words:
        assert words in cusim("run", cusim.write("model.cfg", config), *REFERENCE, code=2).stderr
    else:
        assert_allclose(cusim.run(config, *REFERENCE)["a/u"], [[26.5, 43]])


def test_a_header_counts_the_axes_of_the_grid_and_not_of_size(cusim):
    cusim.write("at.csv", "z,y,x\n1,2,3\n")
    config = """grid = { size = [4, 4, 4]; }; fields = { u = { initial = "x + 10*y + 100*z"; }; };
        points = { r = { at = { file = "at.csv"; size = [3, 1]; }; }; }; time = { steps = 0; };
        records = { a = { points = "r"; every = 1; }; };"""
    assert_allclose(cusim.run(config, *REFERENCE)["a/u"], [[123]])


def test_steps_are_not_fused_where_the_points_are_everywhere(cusim):
    config = """grid = { size = [4096, 2048]; }; boundary = "zero"; precision = "float32";
        points = { s = { at = { file = "at.npy"; }; }; }; fields = { u = { }; };
        update = "u = u + 0.1 * laplacian(u, 8)"; time = { steps = 1000; };
        records = { seen = { points = "s"; every = 1; }; };"""
    points = np.random.default_rng(2).random((100_000, 2)) * [4096, 2048]
    plans = []
    for height in (1e-3, 1):
        np.save(cusim.folder / "at.npy", points * [1, height])
        plans.append(cusim("check", cusim.write("model.cfg", config), "--backend", "cpu").stdout)
    assert "around the points, to sample" in plans[0]
    assert "would cover much of the grid" in plans[1]


@pytest.mark.parametrize(
    ("points", "update", "words"),
    [
        ("at = [2, 8.01];", "0", "point 0 has y = 8.01, which is beyond a wall"),
        ("at = ([1, 2, 3], [4, 5, 6]);", "0", "may need transposing"),
        ("at = [2, 0.2];", "inject(s, 1)", "past y_min, and is injected"),
        ('at = [2, 3]; interpolation = "sinc";', "inject(s, 1)", "past x_min"),
        ("at = [2, 3]; image = 2;", "0", "must be from -1 to 1"),
        ('at = [2, 3]; interpolation = "cubic";', "0", "sinc"),
        ("image = 1;", "0", "need `at`"),
        ("at = [2, 3];", "inject(s, 1)[1]", "inject cannot be shifted"),
        ("at = [2, 3];", "ddx(u * inject(s, 1))", "inject cannot be shifted"),
        ("at = [2, 3];", "inject(s, u)", "multiply inject(...) by that"),
        ("at = [2, 3];", "inject(s, x)", "multiply inject(...) by that"),
        ("at = [2, 3];", "inject(u, 1)", "but a set of points is needed"),
        ("at = [2, 3];", "inject(s, max(u * ip))", "no value inside a reduction"),
        ("at = [2, 3];", "u + ip", "only the e of inject"),
        ("at = [2, 3];", "s + 1", "is a set of points"),
    ],
)
def test_mistakes(cusim, points, update, words):
    config = f"""grid = {{ size = [8, 8]; }}; boundary = "zero"; time = {{ steps = 1; }};
        points = {{ s = {{ {points} }}; }}; fields = {{ u = {{ }}; }}; update = "u = {update}";"""
    message = cusim("check", cusim.write("model.cfg", config), code=2).stderr
    assert words in message and "model.cfg:2" in message


@pytest.mark.parametrize(
    ("definition", "words"),
    [
        ('"uniform()"', "noise cannot be sampled"),
        ('"inject(s, 1)"', "inject cannot be sampled"),
        ('{ value = "u"; boundary = "zero"; }', "walls of its own cannot be sampled"),
        ('"u[1024, 1024, 1024]"', "reads too far"),
    ],
)
def test_what_cannot_be_sampled(cusim, definition, words):
    config = f"""grid = {{ size = [8, 8, 8]; }}; boundary = "nearest"; time = {{ steps = 1; }};
        points = {{ s = {{ at = [0.2, 3, 3]; image = 0; }}; }}; fields = {{ u = {{ }}; }};
        definitions = {{ d = {definition}; }};
        records = {{ seen = {{ fields = ["d"]; points = "s"; every = 1; }}; }};"""
    assert words in cusim("check", cusim.write("model.cfg", config), code=2).stderr


def test_other_positions_cannot_be_resumed(cusim):
    config = """grid = { size = 8; }; points = { s = { at = 3.2; }; }; fields = { u = { }; };
        update = "u = u + inject(s, 1)"; time = { steps = 2; };"""
    cusim.run(config, *REFERENCE)
    refusal = cusim("run", "model.cfg", "--resume", "-s", "points.s.at=3.3", code=2)
    assert "points.s.at" in refusal.stderr


@pytest.mark.parametrize(("backend", "ranks"), [("cpu", None), ("cuda", None), ("cuda", 2)])
def test_probes_share_a_kernel_and_a_steady_field_is_reduced_once(cusim, backend, ranks):
    cells = [(n % 20, n // 20) for n in range(300)]
    probes = "".join(f'p{x}_{y} = "at(u[1] * c, {x}, {y})";' for x, y in cells)
    config = f"""grid = {{ size = [20, 16]; }}; boundary = "periodic"; time = {{ steps = 4; }};
        fields = {{ u = {{ initial = "uniform()"; }}; c = {{ initial = "2 + uniform()"; }}; }};
        update = "u = u[0, 1]"; output = {{ every = 1; }};
        diagnostics = {{ every = 1; values = {{ {probes} corner = "at(c, 0, 15)";
                                               change = "max(u - previous(u_mean))"; }}; }};"""
    env = emulator() if backend == "cuda" else {}
    plan = cusim("check", cusim.write("model.cfg", config), "--backend", backend, env=env).stdout
    each, once = plan.split("for all samples, once")
    assert "reduce 300 values at single cells" in each and "reduce 1 value at single cells" in once
    assert "reduce 3 values over the grid" in once
    config = config.replace("every = 1; values", "allow_nonfinite = true; every = 1; values")
    found = cusim.run(config, "--backend", backend, env=env, ranks=ranks)
    assert_same(found, cusim.run(config, *REFERENCE))
    for x, y in cells:
        wanted = found["u"][:, y, (x + 1) % 20] * found["c"][:, y, x]
        assert_array_equal(found[f"diagnostics/p{x}_{y}"], wanted)
