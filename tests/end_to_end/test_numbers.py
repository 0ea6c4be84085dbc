"""Kernels take a model's numbers as data, so other values compile nothing."""

import pytest
from emulated import emulator
from jobs import assert_same

# A rate, a divisor, a wall, noise, a point, a profile, a layer and the weights of a long filter.
MODEL = """grid = { size = [96, 70]; }; precision = "float32"; seed = 1;
    parameters = { rate = 0.11; divisor = 5; wall = 0.7; sx = 20; sy = 20; width = 6.2; tilt = 2; };
    boundary = { value = "wall"; };
    arrays = { w = { size = [13, 11]; value = "1 + tilt * ix"; normalize = true; }; };
    definitions = { damping = "exp(-(x / width)^2)"; };
    fields = { u = { initial = "uniform()"; }; v = { }; };
    update = ( "u = (u + rate * dt * laplacian(u)) / divisor * damping[1] + damping
                    + (ix == sx && iy == sy) * sin(t)",
               "u = u + uniform() where sqrt(y) < width" );
    output = { fields = ["u", "smooth"]; }; time = { steps = 8; dt = 0.3; };
    """.replace("definitions = {", 'definitions = { smooth = "correlate(u, w)";')

OTHERS = {"rate": 0.17, "divisor": 6, "wall": 0.17, "sx": 45, "sy": 13, "width": 4.9, "tilt": 3}


@pytest.mark.parametrize("fuse", [1, 4])
def test_other_values_compile_nothing(cusim, fuse):
    cache = cusim.folder / "cache"
    env = {**emulator(), "CUSIM_CACHE_DIR": str(cache)}
    options = ("--backend", "cuda", "--fuse", fuse, "--force")
    cusim.run(MODEL, *options, env=env)
    kernels = set(cache.rglob("*"))
    assert kernels
    settings = [f"parameters.{name}={value}" for name, value in OTHERS.items()]
    others = [word for one in (*settings, "seed=7", "time.dt=0.23") for word in ("-s", one)]
    found = cusim.run(MODEL, *options, *others, env=env)
    assert set(cache.rglob("*")) == kernels
    assert_same(found, cusim.run(MODEL, "--backend", "reference", "--force", *others))


def test_a_function_of_one_coordinate_is_one_line(cusim):
    source = cusim("check", cusim.write("model.cfg", MODEL), "--emit", "cuda").stdout
    assert "LOOKUP(float, lookup_0," in source and "lookup_1" not in source
    assert "table" not in cusim("check", "model.cfg", "--backend", "cuda").stdout
