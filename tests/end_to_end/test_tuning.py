"""The tuner, on the cpu back end: when it times kernels, and what it remembers."""

import shutil
import signal
import subprocess

import pytest
from numpy.testing import assert_array_equal

pytestmark = pytest.mark.skipif(not shutil.which("cc"), reason="needs a C compiler")

MODEL = """grid = { size = [96, 80]; }; boundary = "reflect"; parameters = { k = 0.07; };
    definitions = { flux = "k * (u[0, 1] - u) / (1 + u*u)"; };
    fields = { u = { initial = "uniform()"; }; };
    update = "u = u + flux - flux[0, -1] + 0.11 * (u[1] - u)"; time = { steps = 3; };"""


class Runs:
    """Runs with a cache of their own, and a compiler that counts its calls."""

    def __init__(self, cusim):
        self.cusim = cusim
        self.calls = cusim.folder / "calls"
        script = f"#!/bin/sh\necho >> '{self.calls}'\nexec {shutil.which('cc')} \"$@\"\n"
        compiler = cusim.folder / cusim.write("compiler", script)
        compiler.chmod(0o755)
        cache = str(cusim.folder / "cache")
        self.env = {"CC": str(compiler), "CUSIM_CACHE_DIR": cache, "CUSIM_TUNER_LOG": "1"}
        config = cusim.write("a.cfg", MODEL)
        self.words = "run", config, "--backend", "cpu", "--threads", 1, "--force"

    def __call__(self, *options, **how):
        """Returns the field, the timings made, and whether anything was compiled."""
        self.calls.unlink(missing_ok=True)
        done = self.cusim(*self.words, *options, env=self.env, **how)
        timings = [line for line in done.stderr.splitlines() if "estimated" in line]
        return self.cusim.read("a.h5")["u"], timings, self.calls.exists()


@pytest.mark.parametrize("ranks", [None, 2])
def test_winners_are_recalled_for_any_numbers(cusim, ranks):
    run = Runs(cusim)
    tuned, timings, _ = run("--tune", "on", ranks=ranks)
    assert any("form 0" in line for line in timings) and any("form 1" in line for line in timings)
    assert_array_equal(tuned, cusim.run(MODEL, "--backend", "reference")["u"])
    for mode in "on", "auto":
        other, timings, compiled = run("--tune", mode, "--set", "k=0.03", ranks=ranks)
        assert not timings and not compiled
    assert_array_equal(other, cusim.run(MODEL, "--backend", "reference", "--set", "k=0.03")["u"])


def test_a_short_run_is_not_tuned(cusim):
    run = Runs(cusim)
    assert not run("--tune", "off")[1]
    _, timings, compiled = run()
    assert not timings and not compiled


@pytest.mark.parametrize("mode", ["on", "auto"])
def test_a_signal_ends_the_search(cusim, mode):
    run = Runs(cusim)
    long = "--set", "grid.size=[1500, 1500]", "--set", "time.steps=1e9"
    long += "--set", "diagnostics.every=1e9", "--tune", mode
    with cusim.start(*run.words, *long, env=run.env, stderr=subprocess.PIPE, text=True) as process:
        try:
            assert any("estimated" in line for line in process.stderr)
            process.send_signal(signal.SIGTERM)
            later = process.stderr.read()
            assert process.wait() == 75
        finally:
            process.kill()
    assert later.count("estimated") < 10
