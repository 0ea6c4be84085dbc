"""cusim's own exp, sin, pow and so on. tests/unit/elementary.c checks their accuracy."""

import shutil
import subprocess
import sys

import numpy as np
import pytest
from emulated import emulator
from test_cpu_vectors import COMPILERS, awkward_pairs, run_beside_reference

UNARY = "exp log log10 sin cos tan asin acos atan sinh cosh tanh erf".split()
CALLS = [*(f"{name}(a)" for name in UNARY), "atan2(a, b)", "a^b", "hypot(a, b)"]
PRECISIONS = pytest.mark.parametrize("precision", ["float32", "float64"])


def model(cusim, precision):
    """Each function of special and ordinary arguments; then some of position, and noise."""
    random = np.random.default_rng(2)
    ordinary = random.normal(size=(2, 4096)) * np.geomspace(0.01, 1e12, 4096)
    ordinary[1] = random.normal(size=4096) * 3
    for name, cells in zip("ab", np.hstack([awkward_pairs(precision), ordinary]), strict=True):
        np.save(cusim.folder / f"{name}.npy", cells)
    moving = "sin(x*x*x - t) + exp(-(x/4000 - t)^2) + atan2(x, t - 9)"
    fields = "".join(f"f{i} = {{ }};" for i in range(len(CALLS)))
    return f"""grid = {{ size = {cells.size}; }}; precision = "{precision}";
        fields = {{ a = {{ initial = {{ file = "a.npy"; }}; }}; wave = {{ }}; noise = {{ }};
                    b = {{ initial = {{ file = "b.npy"; }}; }}; {fields} }};
        update = ("{", ".join(f"f{i}" for i in range(len(CALLS)))} = {", ".join(CALLS)}",
                  "wave = {moving}", "noise = normal()");
        time = {{ start = 1; steps = 1; }}; diagnostics = {{ allow_nonfinite = true; }};"""


@COMPILERS
@PRECISIONS
def test_vectors_give_the_reference_bits(cusim, compiler, precision):
    assert not run_beside_reference(cusim, model(cusim, precision), compiler)


@PRECISIONS
def test_gpu_kernels_give_the_reference_bits(cusim, precision):
    done = cusim.write("a.cfg", model(cusim, precision))
    done = cusim("run", done, "--backend", "cuda", "--verify", env=emulator())
    assert "all bits are equal" in done.stderr


@PRECISIONS
def test_nvrtc_compiles_them(cusim, precision):
    config = cusim.write("a.cfg", model(cusim, precision))
    done = cusim("run", config, "--backend", "cuda", code=1, env=emulator(["cuda"]))
    if "was not found: this driver needs libnvrtc" in done.stderr:
        pytest.skip("needs NVRTC")
    assert "the emulator runs no machine code" in done.stderr


def source_of(cusim, value):
    config = f"""grid = {{ size = [512, 512]; }}; fields = {{ u = {{ }}; }}; precision = "float32";
                 update = "u = {value}"; time = {{ steps = 4; }};"""
    return cusim("check", cusim.write("a.cfg", config), "--emit", "c").stdout


@pytest.mark.skipif(not shutil.which("cc"), reason="needs a C compiler")
def test_they_are_vectorised_and_compiled_only_where_called(cusim):
    source = source_of(cusim, "exp(u) + sin(x*y - t)")
    assert "= lanes_expf(" in source and "= IN_HALVES(lanes_sin(" in source
    assert "EXP_SERIES" not in source_of(cusim, "u * u * exp(2)")


def test_the_coefficients_are_the_scripts(cusim):
    pytest.importorskip("mpmath")
    folder = cusim.root / "model/elementary"
    printed = subprocess.check_output([sys.executable, folder / "coefficients.py"], text=True)
    assert printed == (folder / "coefficients.h").read_text()


def test_a_result_with_the_c_librarys_constants_resumes(cusim):
    for name in ("libm.cfg", "libm.h5"):
        shutil.copy(cusim.root / "tests/format1" / name, cusim.folder)
    before = cusim.read("libm.h5")["u"]
    resume = ("run", "libm.cfg", "--backend", "reference", "--resume", "-s", "time.steps=4")
    assert "parameters.decay was" in cusim(*resume, "-s", "decay=0.9", code=2).stderr
    assert "resuming libm.h5 at step 2" in cusim(*resume).stderr
    after = cusim.read("libm.h5")["u"]
    assert len(after) == 3 and after[:2].tobytes() == before.tobytes()
