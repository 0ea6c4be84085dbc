"""The `cusim` fixture: the built program, run in a scratch folder."""

import os
import shutil
import subprocess
import sys
import textwrap
from pathlib import Path

import h5py
import pytest

ROOT = Path(__file__).resolve().parents[2]
PROGRAM = Path(os.environ.get("CUSIM", ROOT / "build/cusim")).resolve()
MPIRUN = os.environ.get("CUSIM_MPIRUN", "mpirun")
OPEN_MPI_OPTIONS = ["--oversubscribe", "--allow-run-as-root"]
BUILD = Path(os.environ.get("CUSIM_BUILD", PROGRAM.parent))
SKIPPED = 77  # tells CTest that nothing ran

os.environ.setdefault("OMPI_MCA_mpi_yield_when_idle", "1")  # ranks may outnumber the cores

# Unless it is installed, the Python package runs from the checkout, on the library that was built.
IS_INSTALLED = "CUSIM_INSTALLED" in os.environ
PACKAGE_PATH = {} if IS_INSTALLED else {"PYTHONPATH": str(ROOT / "python")}
os.environ["CUSIM_LIBRARY"] = str(BUILD / "libcusim.so")
sys.path[:0] = PACKAGE_PATH.values()


class Cusim:
    root = ROOT
    program = PROGRAM

    def __init__(self, folder):
        self.folder = folder

    def write(self, name, contents):
        """Saves text or bytes in the scratch folder, and returns the name."""
        path = self.folder / name
        path.parent.mkdir(parents=True, exist_ok=True)
        path.write_bytes(contents if isinstance(contents, bytes) else contents.encode())
        return name

    def command(self, arguments, ranks):
        launcher = []
        if ranks:
            if not shutil.which(MPIRUN) or "MPI" not in self.features():
                pytest.skip("needs MPI")
            launcher = [MPIRUN, *(OPEN_MPI_OPTIONS if self.has_open_mpi() else []), "-n", ranks]
        return [str(word) for word in (*launcher, self.program, *arguments)]

    def __call__(self, *arguments, code=0, ranks=None, env=None, timeout=300, **popen):
        """Runs to the end and checks the exit code, unless that is None. `env` adds variables."""
        pipes = {"stdout": subprocess.PIPE, "stderr": subprocess.PIPE, "stdin": subprocess.DEVNULL}
        done = subprocess.run(
            self.command(arguments, ranks),
            cwd=self.folder,
            env={**os.environ, **(env or {})},
            encoding="utf-8",
            errors="replace",
            timeout=timeout,
            check=False,
            **{**pipes, **popen},
        )
        assert code is None or done.returncode == code, done.stderr
        return done

    def start(self, *arguments, ranks=None, env=None, **popen):
        """Starts the program in the background."""
        return subprocess.Popen(
            self.command(arguments, ranks),
            cwd=self.folder,
            env={**os.environ, **(env or {})},
            **{"stdin": subprocess.DEVNULL, **popen},
        )

    def run(self, config, *options, **how):
        """Runs the text of a config as model.cfg, and returns the datasets of model.h5."""
        self("run", self.write("model.cfg", config), *options, **how)
        return self.read("model.h5")

    def python(self, script, env=None, code=0):
        """Runs a script that may import the package, in a process of its own."""
        done = subprocess.run(
            [sys.executable, "-B", "-c", textwrap.dedent(script)],
            cwd=self.folder,
            env={**os.environ, **PACKAGE_PATH, **(env or {})},
            capture_output=True,
            text=True,
            timeout=300,
            check=False,
        )
        assert done.returncode == code, done.stdout + done.stderr
        return done

    def read(self, name):
        """Every dataset of a result, by path."""
        with h5py.File(self.folder / name) as file:
            paths = []
            file.visit(paths.append)
            return {p: file[p][...] for p in paths if isinstance(file[p], h5py.Dataset)}

    def has_open_mpi(self):
        return "--mpi=pmix" in self("--version").stdout

    def features(self):
        """Which of "CUDA", "MPI", "cairo", "netCDF" and "PNG" are built in."""
        line = self("--version").stdout.splitlines()[1]
        return {word[1:] for word in line.split() if word.startswith("+")}


@pytest.fixture
def cusim(tmp_path):
    return Cusim(tmp_path)


def pytest_sessionfinish(session, exitstatus):
    outcomes = session.config.pluginmanager.get_plugin("terminalreporter").stats
    nothing_failed = exitstatus in (pytest.ExitCode.OK, pytest.ExitCode.NO_TESTS_COLLECTED)
    if nothing_failed and "skipped" in outcomes and "passed" not in outcomes:
        session.exitstatus = SKIPPED
