"""The grid split across MPI ranks: the same bits, and failures that end every rank."""

import subprocess

import pytest
from conftest import PROGRAM
from emulated import emulator

CONFORMANCE = PROGRAM.with_name("conformance")
HEAT = """
grid = { size = [40, 30]; }; boundary = "periodic"; fields = { u = { initial = "uniform()"; }; };
update = "u = u + 0.2 * laplacian(u)"; time = { steps = 20; };
"""


@pytest.mark.parametrize(
    ("backend", "ranks", "models"),
    [
        ("reference", 2, "--cases 0-8 --seeds 0-19"),
        ("reference", 5, "--cases 0-8 --seeds 20-24"),
        ("cpu", 2, "--cases 0-1"),
        ("cpu", 3, "--cases 3-4"),
        ("emulated", 2, "--cases 0-1"),
        ("cuda", 3, "--cases 0-8 --scale 4"),
    ],
)
def test_ranks_give_the_bits_of_one(cusim, monkeypatch, backend, ranks, models):
    if backend == "emulated":  # halos go through pinned memory, beside the interior's launch
        monkeypatch.setenv("LD_LIBRARY_PATH", emulator()["LD_LIBRARY_PATH"])
        backend = "cuda"
    launcher = cusim.command([], ranks)[:-1]
    command = [*launcher, CONFORMANCE, "--ranks", "--backend", backend, *models.split()]
    done = subprocess.run(command, capture_output=True, text=True, timeout=600, check=False)
    if done.returncode == 77:
        pytest.skip(f"needs the {backend} back end")
    assert done.returncode == 0, done.stdout + done.stderr
    assert f"on {ranks} rank(s)" in done.stdout


def test_a_thin_grid_leaves_ranks_idle_and_says_so(cusim):
    thin = ("--set", "grid.size=[40,3]", "--backend", "reference", "--force")
    alone = cusim.run(HEAT, *thin)
    done = cusim("run", "model.cfg", *thin, ranks=3)
    assert done.stderr.count("too thin") == 1
    split = cusim.read("model.h5")
    assert {k: v.tobytes() for k, v in split.items()} == {k: v.tobytes() for k, v in alone.items()}


def test_matmul_is_refused_once(cusim):
    config = HEAT.replace("u + 0.2 * laplacian(u)", "matmul(u, u)").replace("30]", "40]")
    done = cusim("run", cusim.write("product.cfg", config), ranks=2, code=2)
    assert done.stderr.count("matmul") == 1
