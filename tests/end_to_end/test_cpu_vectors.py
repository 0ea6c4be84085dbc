"""The cpu back end's explicit vectors: which loops get them, and that they keep every bit."""

import itertools
import platform
import re
import shutil

import numpy as np
import pytest

pytestmark = pytest.mark.skipif(not shutil.which("cc"), reason="needs a C compiler")

COMPILERS = pytest.mark.parametrize(
    "compiler",
    ["cc", "clang", "cc -mno-avx", "cc -mno-fma -mno-avx512f"],
    ids=["cc", "clang", "16-byte vectors", "no fma"],
)

OF_REALS = [
    *(f"{name}(a)" for name in ["sqrt", "floor", "ceil", "round", "sign"]),
    *(f"{name}(a, b)" for name in ["min", "max", "mod"]),
    *(f"{name}(a, {limit})" for name in ["min", "max"] for limit in ["0", "-0.0", "1", "-1"]),
    "mod(a, 0.1)",
]
OF_INDICES = [
    *(
        f"mod({index}, {n})"
        for index in ["ix - 99", "ix*ix*ix*ix - 9999"]
        for n in [2, 7, 2**33 + 1]
    ),
    "min(ix, 40 - ix) + max(ix, 9) * abs(ix - 70)",
    "x*x + a",
]


def run_beside_reference(cusim, config, compiler):
    if not shutil.which(compiler.split()[0]) or (
        "-m" in compiler and platform.machine() != "x86_64"
    ):
        pytest.skip(f"needs {compiler}")
    got = cusim.run(config, "--backend", "cpu", env={"CC": compiler})
    expected = cusim.run(config, "--backend", "reference")
    return [name for name in expected if got[name].tobytes() != expected[name].tobytes()]


def awkward_pairs(precision):
    """Every pair of special values, then pairs whose quotients are nearly whole."""
    facts = np.finfo(precision)
    sizes = [0, facts.smallest_subnormal, facts.tiny, 0.1, 0.5, 1, 1.5, 2.5, 3, facts.max]
    sizes += [2.0**facts.nmant - 0.5, 2.0 ** (facts.nmant + 2), np.inf, np.nan]
    special = np.array(list(itertools.product([*sizes, *np.negative(sizes)], repeat=2)), precision)
    random = np.random.default_rng(1)
    b = random.normal(size=4000).astype(precision)
    whole = np.floor(2 ** random.uniform(-1, facts.nmant, b.size)) * random.choice([-1, 1], b.size)
    a = (b * whole).astype(precision)
    a[::2] = np.nextafter(a[::2], 0 * a[::2])
    # A run of each pair, so that no neighbour sends its vector down a slower path.
    return np.concatenate([special.repeat(16, axis=0), np.stack([a, b], axis=1)]).T


@COMPILERS
@pytest.mark.parametrize("precision", ["float32", "float64"])
def test_functions_keep_their_bits(cusim, compiler, precision):
    a, b = awkward_pairs(precision)
    np.save(cusim.folder / "a.npy", a)
    np.save(cusim.folder / "b.npy", b)
    # Noise makes a loop of scalars.
    scalar = [f"uniform() < 2 ? {name}(a, b) : 0" for name in ["min", "max"]]
    formulas = [*OF_REALS, *OF_INDICES, *scalar]
    fields = "".join(f"f{i} = {{ }};" for i in range(len(formulas)))
    update = ", ".join(f'"f{i} = {formula}"' for i, formula in enumerate(formulas))
    config = f"""grid = {{ size = [{a.size}]; spacing = 0.3; }}; precision = "{precision}";
        fields = {{ a = {{ initial = {{ file = "a.npy"; }}; }};
                    b = {{ initial = {{ file = "b.npy"; }}; }}; {fields} }};
        update = ({update}); time = {{ steps = 1; }};
        diagnostics = {{ allow_nonfinite = true; }};"""
    assert not run_beside_reference(cusim, config, compiler)


def model(size, update):
    return f"""grid = {{ size = {size}; spacing = 0.9; }}; precision = "float32";
        boundary = "mirror";
        arrays = {{ w = {{ size = {[9, 9, 1][: len(size)]}; value = "uniform()"; }}; }};
        fields = {{ u = {{ initial = "uniform()"; }}; v = {{ initial = "uniform()"; }}; }};
        update = "{update}"; time = {{ steps = 4; }};"""


@COMPILERS
@pytest.mark.parametrize(
    "size, update",
    [
        ([181, 11, 13], "u, v = 2*u - v + laplacian(u, 8) / 16, u"),
        ([181, 70], "u = u + laplacian(u) / 8 where interior"),
        ([181, 15], "u = correlate(u, w)"),
        ([181], "v = v + u[1] - u[-1]"),
    ],
    ids=["waves", "interior", "filter", "in place"],
)
def test_rows_that_end_inside_an_unrolled_iteration(cusim, compiler, size, update):
    assert not run_beside_reference(cusim, model(size, update), compiler)


def source_of(cusim, size, update):
    return cusim("check", cusim.write("a.cfg", model(size, update)), "--emit", "c").stdout


@pytest.mark.parametrize(
    "value",
    [
        "max(max(u[1], u[-1]), min(u[0, 1], x))",
        "sign(u) * sqrt(abs(u)) + floor(u) + mod(u, v)",
        "u[1] where mod(ix + iy, 2) == 0",
    ],
)
def test_exact_functions_get_explicit_vectors(cusim, value):
    assert re.search(r"CELLS\(out0_0 \+ i\) =", source_of(cusim, [512, 512], f"u = {value}"))


@pytest.mark.parametrize(
    "size, value", [([512, 512], "correlate(u, w)"), ([512, 64, 64], "laplacian(u, 8)")]
)
def test_a_long_sum_is_computed_for_eight_vectors_at_once(cusim, size, value):
    source = source_of(cusim, size, f"u = {value}")
    assert len(set(re.findall(r"CELLS\(out0_[^)]*\) =", source))) == 8


def test_a_remainder_does_not_prevent_fusion(cusim):
    update = "u = u + laplacian(u) / 8 where mod(ix + iy, 2) == 0"
    config = cusim.write("a.cfg", model([4096, 4096], update))
    assert "time-skewed" in cusim("check", config, "--backend", "cpu", "--threads", 2).stdout
