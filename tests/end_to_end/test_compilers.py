"""What a compiler may not do to a run: change its arithmetic, delay a stop, or outlive it."""

import platform
import shutil
import signal
from pathlib import Path

import pytest
from emulated import emulator
from jobs import assert_same, files, wait_until

CC = shutil.which("cc")
pytestmark = pytest.mark.skipif(not CC, reason="needs a C compiler")

# Subnormals, a sum that must not be regrouped, a quotient, signed zeros and constants in double.
DELICATE = """grid = { size = 40; };
    fields = { u = { initial = "1e-310 * (ix + 1)"; }; v = { initial = "uniform()"; }; w = { }; };
    update = ("u = u / 3", "v = ((v + 1e9) - 1e9) / 0.7", "w = 0 * -v"); time = { steps = 3; };"""


def script(cusim, body):
    path = cusim.folder / cusim.write("compiler", f"#!/bin/sh\n{body}\n")
    path.chmod(0o755)
    return str(path)


@pytest.mark.parametrize(
    "compiler",
    [
        "gcc -Ofast -funsafe-math-optimizations -fsingle-precision-constant -mfpmath=387 -mpc32",
        "clang -Ofast -funsafe-math-optimizations -ffp-model=fast -fdenormal-fp-math=positive-zero",
    ],
)
def test_flags_in_cc_change_no_bit(cusim, compiler):
    if not shutil.which(compiler.split()[0]) or platform.machine() != "x86_64":
        pytest.skip(f"needs {compiler}")
    wanted = cusim.run(DELICATE, "--backend", "reference")
    assert wanted["u"][-1].all()
    assert_same(cusim.run(DELICATE, "--backend", "cpu", env={"CC": compiler}), wanted)


def test_a_wrapper_that_insists_on_fast_math_is_refused(cusim):
    env = {"CC": script(cusim, f'exec {CC} "$@" -ffast-math')}
    done = cusim("run", cusim.write("a.cfg", DELICATE), "--backend", "cpu", env=env, code=1)
    assert "change floating-point results" in done.stderr


def is_running(process):
    try:
        return Path(f"/proc/{process}/stat").read_text().split()[2] != "Z"
    except OSError:
        return False


class Forever:
    """Stands for a job in wait_until, when the wait outlasts the job."""

    poll = staticmethod(lambda: None)


@pytest.mark.parametrize("number", [signal.SIGTERM, signal.SIGHUP, signal.SIGKILL])
def test_a_stop_ends_the_compiler_and_removes_its_files(cusim, number):
    temporary, started = cusim.folder / "tmp", cusim.folder / "started"
    temporary.mkdir()
    body = f"touch \"$TMPDIR/$$.s\"; sleep 600 & echo $$ $! >> '{started}'; wait"
    env = {"CC": script(cusim, body), "TMPDIR": str(temporary), "CUDA_VISIBLE_DEVICES": ""}
    job = cusim.start("run", cusim.write("a.cfg", DELICATE), env=env)
    wait_until(lambda: started.exists() and started.read_text(), job)
    job.send_signal(number)
    assert job.wait(60) == (-number if number == signal.SIGKILL else 75)
    wait_until(lambda: not any(map(is_running, started.read_text().split())), Forever)
    assert not list(temporary.iterdir())
    assert "a.h5" not in files(cusim)


def test_a_stop_does_not_wait_for_nvrtc(cusim):
    env = {**emulator(["cuda"]), "CUSIM_CACHE_DIR": "cache"}
    job = cusim.start("run", cusim.root / "configs/gray_scott.cfg", "--backend", "cuda", env=env)
    tasks = Path(f"/proc/{job.pid}/task")
    wait_until(lambda: job.poll() is not None or len(list(tasks.iterdir())) > 2, job)
    if job.poll() == 1:
        pytest.skip("needs NVRTC")
    job.terminate()
    assert job.wait(60) == 75
    assert not list(cusim.folder.glob("cache/*"))
