"""The program and its examples work where they are installed or unpacked."""

import re
import shutil
import subprocess

import h5py
import pytest
from conftest import BUILD, PROGRAM


def call(*command, **how):
    return subprocess.check_output(command, text=True, **how)


def install(folder):
    call("cmake", "--install", BUILD, "--prefix", folder / "prefix")
    return folder / "prefix"


def pack(folder, generator, pattern):
    call("cpack", "--config", BUILD / "CPackConfig.cmake", "-G", generator, "-B", folder)
    (package,) = folder.glob(pattern)
    return package


def unpack_archive(folder):
    call("tar", "-xf", pack(folder, "TGZ", "*.tar.gz"), "-C", folder)
    (prefix,) = folder.glob("cusim-*-Linux")
    return prefix


def unpack_debian(folder):
    if not shutil.which("dpkg-shlibdeps") or not shutil.which("file"):
        pytest.skip("needs dpkg-dev and file")
    package = pack(folder, "DEB", "*.deb")
    depends = call("dpkg-deb", "--field", package, "Depends")
    assert "libhdf5" in depends and "cairo" not in depends and "cuda" not in depends
    recommends = call("dpkg-deb", "--field", package, "Recommends")
    for feature, library in {"netCDF": r"libnetcdf\d+", "PNG": r"libpng\d+-\d+"}.items():
        assert bool(re.search(library, recommends)) == (f"+{feature}" in call(PROGRAM, "--version"))
        assert not re.search(library, depends)
    call("dpkg-deb", "--extract", package, folder / "root")
    return folder / "root/usr"


@pytest.mark.parametrize("place", [install, unpack_archive, unpack_debian])
def test_away_from_the_checkout(tmp_path, place):
    prefix = place(tmp_path)
    for path in ["man/man1/cusim.1", "bash-completion/completions/cusim", "doc/cusim/docs/cli.md"]:
        assert (prefix / "share" / path).is_file()
    program, configs = prefix / "bin/cusim", prefix / "share/cusim/configs"
    with_data = [path for path in configs.glob("*.cfg") if "../data/" in path.read_text()]
    assert with_data
    for config in with_data:
        call(program, "check", "--quiet", config, cwd=tmp_path)
    call(program, "run", configs / "conv.cfg", "-s", "grid.size=[64,64]", cwd=tmp_path)
    with h5py.File(tmp_path / "conv.h5") as result:
        assert result.attrs["status"] == b"finished" and result["step"][-1] == 1000
