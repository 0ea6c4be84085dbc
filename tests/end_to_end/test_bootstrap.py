"""./bootstrap on a pretend machine, whose tools only note how they were called."""

import os
import shutil
import subprocess

import pytest

TOOLS = {
    "cc": "",
    "make": "",
    "mpicc": "",
    "sudo": '"$@"',
    "cmake": 'echo noise; [ ! -e "$HERE/broken" ]',
    "pkg-config": '[ "$2" != libconfig ] || [ -e "$HERE/installed" ]',
    "apt-get": 'case "$*" in *install*) : > "$HERE/installed";; esac',
}


@pytest.fixture
def machine(cusim):
    def add(name, body):
        cusim.write(name, f'#!/bin/sh\necho "{name} $*" >> "$HERE/calls"\n{body}\n')
        (cusim.folder / name).chmod(0o755)

    for name, body in TOOLS.items():
        add(f"bin/{name}", body)
    add("build/cusim", 'printf "%s|" "$@"; exit 75')
    for name in ["bash", "env", "cat", "dirname", "mkdir", "nproc"]:
        os.symlink(shutil.which(name), cusim.folder / "bin" / name)
    shutil.copy(cusim.root / "bootstrap", cusim.folder)
    return cusim.folder


def bootstrap(machine, *arguments):
    (machine / "calls").write_text("")
    env = {"PATH": str(machine / "bin"), "HERE": str(machine)}
    command = [machine / "bootstrap", *arguments]
    done = subprocess.run(command, env=env, cwd="/", capture_output=True, text=True, check=False)
    return done, (machine / "calls").read_text()


def test_it_installs_only_what_is_missing_then_runs(machine):
    done, calls = bootstrap(machine, "run", "my model.cfg")
    assert "installing with apt: libconfig-dev\n" in done.stderr
    assert calls.index(" update") < calls.index("recommends libconfig-dev\n") < calls.index("cmake")
    assert ("bin/sudo" in calls) == (os.geteuid() != 0)
    assert (done.returncode, done.stdout) == (75, "run|my model.cfg|")
    assert "apt-get" not in bootstrap(machine, "run", "a.cfg")[1]


def test_without_apt_it_names_the_packages(machine):
    (machine / "bin/apt-get").unlink()
    (machine / "bin/mpicc").unlink()
    done, calls = bootstrap(machine, "build")
    assert done.returncode == 1 and "again: libconfig-dev" in done.stderr and "cmake" not in calls

    (machine / "installed").touch()
    done, calls = bootstrap(machine, "build")
    assert done.returncode == 0 and "libopenmpi-dev" in done.stderr and "--build" in calls


def test_a_failed_build_is_shown_and_nothing_runs(machine):
    (machine / "broken").touch()
    done, calls = bootstrap(machine, "run", "a.cfg")
    assert done.returncode == 1 and "noise" in done.stderr and "build/cusim" not in calls
