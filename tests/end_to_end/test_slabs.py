"""The grid split across MPI ranks: the same bits, and failures that end every rank."""

import os
import subprocess
from pathlib import Path

import pytest

CONFORMANCE = Path(os.environ.get("CUSIM_BUILD", "build")).resolve() / "conformance"
HEAT = """
grid = { size = [40, 30]; }; boundary = "periodic"; fields = { u = { initial = "uniform()"; }; };
update = "u = u + 0.2 * laplacian(u)"; time = { steps = 20; };
"""


def launch(cusim, ranks, *command):
    """Runs any program under the fixture's mpirun."""
    launcher = cusim.command([], ranks)[:-1]
    return subprocess.run(
        [*launcher, *map(str, command)],
        cwd=cusim.folder,
        capture_output=True,
        text=True,
        timeout=600,
        check=False,
    )


@pytest.mark.parametrize(
    ("backend", "ranks", "models"),
    [
        ("reference", 2, "--cases 0-8 --seeds 0-29"),
        ("reference", 5, "--cases 0-8 --seeds 30-39"),
        ("cpu", 2, "--cases 0-1"),
        ("cpu", 3, "--cases 3-4"),
        ("cuda", 3, "--cases 0-8 --scale 4"),
    ],
)
def test_ranks_give_the_bits_of_one(cusim, backend, ranks, models):
    done = launch(cusim, ranks, CONFORMANCE, "--ranks", "--backend", backend, *models.split())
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


def test_a_compiler_that_fails_on_one_rank_ends_them_all(cusim):
    # It answers questions about itself, but compiles nothing.
    script = '#!/bin/sh\ncase "$*" in *-shared*) echo no luck >&2; exit 1;; esac\nexec cc "$@"\n'
    compiler = cusim.folder / cusim.write("broken-cc", script)
    compiler.chmod(0o755)
    run = (cusim.program, "run", cusim.write("heat.cfg", HEAT), "--backend", "cpu")
    broken = ("env", f"CC={compiler}", f"CUSIM_CACHE_DIR={cusim.folder / 'empty'}")
    done = launch(cusim, 1, *run, ":", "-n", 1, *broken, *run)
    assert done.returncode == 1
    assert done.stderr.count("no luck") == 1
    assert not (cusim.folder / "heat.h5").exists()
