"""What is particular to the portable wheel. .ci/run installs it, and sets CUSIM_INSTALLED."""

import importlib.metadata
import os
import re
import signal
import subprocess
import sys
from pathlib import Path

import pytest
from conftest import IS_INSTALLED, PROGRAM
from emulated import emulator

pytestmark = pytest.mark.skipif(not IS_INSTALLED, reason="needs the wheel")

ON_ANY_SYSTEM = r"linux-vdso|/.*/ld-linux|lib(c|m|z|dl|pthread)\.so"
ROD = """grid = { size = 9; }; boundary = "zero"; fields = { u = { initial = "x"; }; };
    update = "u = u[1] / 3"; time = { steps = 2; };"""


def site():
    return Path(importlib.metadata.distribution("cusim").locate_file(""))


def test_the_package_under_test_is_the_installed_one(cusim):
    told = cusim.python("import cusim; print(cusim._library.lib._name)").stdout
    assert Path(told.strip()) == site() / "cusim/libcusim.so"
    assert cusim.features() == {"CUDA", "cairo", "netCDF", "PNG"}


@pytest.mark.parametrize("binary", ["libcusim.so", "bin/cusim"])
def test_it_carries_what_it_links(binary):
    lines = subprocess.check_output(["ldd", site() / "cusim" / binary], text=True).splitlines()
    others = [line for line in lines if not re.match(ON_ANY_SYSTEM, line.strip())]
    assert others and all("/cusim.libs/" in line for line in others), others


def test_it_has_the_licences_and_the_types():
    names = {path.name for path in importlib.metadata.files("cusim")}
    assert {"libhdf5", "libconfig", "LGPL-2.1", "libaec", "libxxhash", "py.typed"} <= names


def test_the_installed_configs_run(cusim):
    configs = Path(sys.prefix, "share/cusim/configs")
    cusim("run", configs / "conv.cfg")
    assert cusim.read("conv.h5")["step"][-1] == 1000
    cusim("check", configs / "life.cfg")  # which reads data


def test_a_closed_pipe_ends_the_command_quietly():
    reader, writer = os.pipe()
    os.close(reader)
    done = subprocess.run([PROGRAM, "--help"], stdout=writer, stderr=subprocess.PIPE, check=False)
    os.close(writer)
    assert (done.returncode, done.stderr) == (-signal.SIGPIPE, b"")


def test_several_ranks_are_refused(cusim):
    launched = {"OMPI_COMM_WORLD_SIZE": "2", "OMPI_COMM_WORLD_RANK": "0"}
    done = cusim("run", cusim.write("rod.cfg", ROD), env=launched, code=None)
    assert done.returncode and "without MPI" in done.stderr
    assert not (cusim.folder / "rod.h5").exists()


@pytest.mark.parametrize("modules", ["cusim, h5py, netCDF4", "netCDF4, h5py, cusim"])
def test_four_copies_of_hdf5_share_a_process(cusim, modules):
    """Those of the three wheels, and the system's, through which netCDF is read."""
    cusim.write("rod.cfg", ROD)
    cusim.python(f"""
        import {modules}
        with netCDF4.Dataset("a.nc", "w") as file:
            file.createDimension("x", 9)
            file.createVariable("u", "f8", "x", zlib=True)[:] = range(9)
        settings = {{"fields.u.initial": {{"file": "a.nc", "dataset": "u"}}}}
        cusim.run("rod.cfg", settings, backend="reference")
        with h5py.File("rod.h5") as one, netCDF4.Dataset("rod.h5") as other:
            assert list(one["u"][0]) == list(other["u"][0]) == list(range(9))
    """)


def test_nvrtc_comes_from_its_wheel(cusim):
    """The emulated driver cannot run what that compiles, and says so."""
    env = {**emulator(["cuda"]), "CUSIM_CACHE_DIR": "cache", "LD_DEBUG": "files"}
    config = cusim.write("rod.cfg", ROD)
    command = cusim("run", config, "--backend", "cuda", env=env, code=1)
    script = "import cusim; cusim.Simulation('rod.cfg', backend='cuda')"
    package = cusim.python(script, env={**env, "CUSIM_CACHE_DIR": "other"}, code=1)
    for done in (command, package):
        loaded = re.findall(r"calling init: (.*libnvrtc.*)", done.stderr)
        assert loaded and all(path.startswith(str(site() / "nvidia")) for path in loaded)
        assert "the emulator runs no machine code" in done.stderr
