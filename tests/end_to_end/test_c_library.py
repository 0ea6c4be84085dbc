"""libcusim where it is installed, as C programs are built against it."""

import os
import re
import shlex
import shutil
import subprocess

import pytest
from conftest import BUILD, ROOT

# A program that loads a sanitized library needs the sanitizer's own too.
FLAGS = ["-fsanitize=address,undefined"] * ("CUSIM_SANITIZE" in os.environ)
EXAMPLE = re.search(r"^```c\n(.*?)^```", (ROOT / "docs/c.md").read_text(), re.M | re.S)[1]

HALVES = r"""
#include <cusim.h>
#include <mpi.h>
#include <stdio.h>
#include <stdlib.h>

static cusim_error error;
#define CHECK(call) if (call) return printf("%s: %s\n", #call, error.message), 1

// The first two ranks share one simulation, and the third has its own.
int main(int argc, char **argv) {
    int provided, rank;
    MPI_Comm group;
    MPI_Init_thread(&argc, &argv, MPI_THREAD_FUNNELED, &provided);
    MPI_Comm_rank(MPI_COMM_WORLD, &rank);
    MPI_Comm_split(MPI_COMM_WORLD, rank / 2, 0, &group);
    CHECK(cusim_attach_mpi(MPI_Comm_c2f(group), &error));
    cusim_config config = {.text =
        "grid = { size = [5, 40]; }; boundary = \"periodic\"; parameters = { k = 1; };"
        "fields = { u = { }; }; update = \"u = k * u[0, 1]\"; time = { steps = 2; };"};
    cusim_options options = {.backend = "reference"};
    cusim_sim *sim;
    cusim_info info;
    cusim_view *view;
    cusim_series series;
    double cells[200];
    const char *setting = "k=2";
    CHECK(cusim_open(&config, &options, &sim, &error));
    CHECK(cusim_step(sim, 1, &error));
    CHECK(cusim_describe(sim, "u", &info, &error));
    for (int i = 0; i < 5 * info.shape[0]; i++)
        cells[i] = (double)(info.start[0] + i / 5);
    CHECK(cusim_write(sim, "u", cells, info.bytes, &error));
    CHECK(cusim_step(sim, 1, &error));
    CHECK(cusim_set(sim, &(cusim_settings){&setting, 1}, &error));
    CHECK(cusim_step(sim, 2, &error));
    CHECK(cusim_sample(sim, &series, &error));
    double most = series.values[1];
    CHECK(cusim_lend(sim, "u", false, &view, &error));
    double *last = (double *)view->tensor.data + (info.shape[0] - 1) * view->tensor.strides[0];
    printf("rank %d: %d rows from %d end in %g, of at most %g\n", rank, (int)info.shape[0],
           (int)info.start[0], *last, most);
    view->release(view);
    cusim_close(sim);
    cusim_run_options run = {.output = rank < 2 ? "two.h5" : "one.h5"};
    CHECK(cusim_run(&config, &options, &run, &error));
    CHECK(cusim_detach_mpi(&error));
    return MPI_Finalize();
}
"""


def call(*command, **how):
    return subprocess.check_output([str(word) for word in command], text=True, timeout=300, **how)


@pytest.fixture(scope="module")
def library(tmp_path_factory):
    """Installed, and then moved."""
    folder = tmp_path_factory.mktemp("library")
    call("cmake", "--install", BUILD, "--prefix", folder / "first")
    (path,) = (folder / "first").rename(folder / "prefix").rglob("libcusim.so")
    return path


def build(compiler, source, library, folder):
    environment = {**os.environ, "PKG_CONFIG_PATH": str(library.parent / "pkgconfig")}
    flags = shlex.split(call("pkg-config", "--cflags", "--libs", "cusim", env=environment))
    (folder / "main.c").write_text(source)
    call(compiler, *FLAGS, "main.c", *flags, "-lm", f"-Wl,-rpath,{library.parent}", cwd=folder)


def test_only_the_header_is_exported(library):
    header = (ROOT / "sim/cusim.h").read_text()
    declared = re.findall(r"^(?!typedef)\w[\w *]*\b(cusim_\w+)\(", header, re.M)
    exported = [
        line.split()[-1] for line in call("nm", "-D", "--defined-only", library).splitlines()
    ]
    assert sorted(exported) == sorted(declared)
    assert re.search(r"SONAME.*\[libcusim\.so\.\d+\.\d+\]", call("readelf", "-d", library))


def test_the_manuals_example_builds_with_pkg_config(library, tmp_path):
    build("cc", EXAMPLE, library, tmp_path)
    assert call("./a.out", cwd=tmp_path) == "t = 2: 0.3125 0.375 0.3125\n"


def test_the_thermostat_passes_its_check(library, tmp_path):
    build("cc", (ROOT / "examples/thermostat.c").read_text(), library, tmp_path)
    assert "The heater settles at 145." in call("./a.out", cwd=tmp_path)


def test_cmake_finds_it_for_cpp(library, tmp_path):
    if not shutil.which("c++"):
        pytest.skip("needs a C++ compiler")
    version = call("pkg-config", "--modversion", library.parent / "pkgconfig/cusim.pc").strip()
    (tmp_path / "main.cpp").write_text(
        "#include <cusim.h>\n#include <stdio.h>\nint main() { puts(cusim_version()); }"
    )
    (tmp_path / "CMakeLists.txt").write_text(f"""
        cmake_minimum_required(VERSION 3.18)
        project(host CXX)
        find_package(cusim {version} REQUIRED)
        add_executable(host main.cpp)
        target_link_libraries(host cusim::cusim)""")
    flags = f"-DCMAKE_CXX_FLAGS={' '.join(FLAGS)}"
    call("cmake", "-B", "build", f"-Dcusim_DIR={library.parent}/cmake/cusim", flags, cwd=tmp_path)
    call("cmake", "--build", "build", cwd=tmp_path)
    assert call(tmp_path / "build/host") == version + "\n"


def test_a_host_passes_its_own_communicator(cusim, library):
    launcher = cusim.command([], ranks=3)[:-1]
    build(os.environ.get("CUSIM_MPICC", "mpicc"), HALVES, library, cusim.folder)
    assert sorted(call(*launcher, "./a.out", cwd=cusim.folder).splitlines()) == [
        "rank 0: 20 rows from 0 end in 88, of at most 156",
        "rank 1: 20 rows from 20 end in 8, of at most 156",
        "rank 2: 40 rows from 0 end in 8, of at most 156",
    ]
    assert ", 2 ranks" in cusim("show", "two.h5").stdout
    assert "ranks" not in cusim("show", "one.h5").stdout
