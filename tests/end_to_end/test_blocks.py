"""The grid split across MPI ranks: the same bits, and failures that end every rank."""

import math
import os
import re
import subprocess

import h5py
import numpy as np
import pytest
import test_rings
import test_streaming
from conftest import PROGRAM, ROOT
from emulated import emulator
from jobs import PLAIN, assert_same
from test_packing import LAYERS

CONFORMANCE = PROGRAM.with_name("conformance")
HEAT = """
grid = { size = [40, 30]; }; boundary = "periodic"; fields = { u = { initial = "uniform()"; }; };
update = "u = u + 0.2 * laplacian(u)"; time = { steps = 20; };
"""


@pytest.mark.parametrize(
    ("backend", "ranks", "models"),
    [
        ("reference", 2, "--cases 0-8 --seeds 0-9"),
        ("reference", 6, "--cases 0-8 --seeds 34-39"),
        ("cpu", 2, "--cases 0-1 --seeds 36-36"),
        ("cpu", 3, "--cases 3-4"),
        ("cpu", 2, "--wide --seeds 0-0"),
        ("emulated", 2, "--cases 0-1"),
        ("emulated", 2, "--wide --seeds 0-0"),
        ("cuda", 4, "--cases 0-8 --seeds 34-39 --scale 4"),
        ("cuda", 4, "--wide --seeds 4-9"),
    ],
)
def test_ranks_give_the_bits_of_one(cusim, monkeypatch, backend, ranks, models):
    if backend == "emulated":
        monkeypatch.setenv("LD_LIBRARY_PATH", emulator()["LD_LIBRARY_PATH"])
        backend = "cuda"
    launcher = cusim.command([], ranks)[:-1]
    command = [*launcher, CONFORMANCE, "--ranks", "--backend", backend, *models.split()]
    done = subprocess.run(command, capture_output=True, text=True, timeout=600, check=False)
    if done.returncode == 77:
        pytest.skip(f"needs the {backend} back end")
    assert done.returncode == 0, done.stdout + done.stderr
    assert f"on {ranks} rank(s)" in done.stdout


def run_split(cusim, config, split, *options, **how):
    ranks = math.prod(map(int, split.split(",")))
    return cusim.run(config, "--split", split, "--force", *options, ranks=ranks, **how)


def stretched(size, split):
    """A size with room for two blocks on each axis that is cut, and no whole number of vectors."""
    longer = [size[0] + 2049, *(2 * cells + 1 for cells in size[1:])]
    return [(size, longer)[count != "1"][axis] for axis, count in enumerate(split.split(","))]


@pytest.mark.parametrize(
    ("family", "case", "split"),
    [
        (test_rings, "kept, fused at walls", "1,2,1"),
        (test_rings, "columns, wrapped", "1,2,1"),
        (test_rings, "interior, wrapped", "2,1"),
        (test_streaming, "halo rows beyond the next patch", "1,2,1"),
        (test_streaming, "halo rows, wrapped", "1,2,1"),
        (test_streaming, "wide patches, ragged wrap", "2,1"),
    ],
)
def test_fused_gpu_kernels_take_part_of_a_slice(cusim, family, case, split):
    shape, size, *parts = family.CASES[case]
    config = family.model(stretched(size, split), *parts)
    shape = f"ring {shape}" if family is test_rings else shape
    # Without links, the interior is launched apart from the sides.
    env = {**emulator(), "CUSIM_CUDA_SHAPE": shape, "CUSIM_GPU_PEERS": "0"}
    expected = cusim.run(config, *PLAIN)
    assert shape in cusim("check", "model.cfg", "--backend=cuda", "--split", split, env=env).stdout
    assert_same(run_split(cusim, config, split, "--backend=cuda", env=env), expected)


FILTERED = """grid = { size = [2101, 19, 3]; }; precision = "float32";
    boundary = { x = "periodic"; y = "mirror"; z = "zero"; };
    arrays = { w = { size = [13, 11]; value = "1 + ix + 3*iy"; normalize = true; }; };
    fields = { u = { initial = "uniform()"; }; };
    update = ( "u = correlate(u, w)", "u = u + mean(u) where ix == 1024 || iy == 0" );
    diagnostics = { values = { a = "diag_max(u[1, 1])"; }; }; time = { steps = 2; };"""


@pytest.mark.parametrize("backend", ["cpu", "cuda"])
@pytest.mark.parametrize(
    ("config", "split"),
    [(FILTERED, "2,2,1"), (LAYERS.replace("[90, 21, 22]", "[2090, 12, 9]"), "2,2,1")],
    ids=["filters and boxes", "packed"],
)
def test_blocks_that_meet_at_an_edge(cusim, config, split, backend):
    env = {**emulator(), "CUSIM_GPU_PEERS": "0"} if backend == "cuda" else None
    expected = cusim.run(config, *PLAIN)
    assert_same(run_split(cusim, config, split, "--backend", backend, env=env), expected)


@pytest.mark.parametrize("size", [[2100, 8], [2100, 8, 3]])
def test_files_follow_the_blocks(cusim, size):
    """Each way of reading data, strided frames, --verify, and a resume on another split."""
    cells = np.random.default_rng(5).random(size[::-1])
    np.save(cusim.folder / "c.npy", cells)
    np.save(cusim.folder / "f.npy", np.asfortranarray(cells))
    with h5py.File(cusim.folder / "a.h5", "w") as file:
        file["a"] = cells
    files = {"u": '"c.npy"', "v": '"f.npy"', "w": '"a.h5"; dataset = "a"'}
    if len(size) == 2:
        np.savetxt(cusim.folder / "a.txt", cells)
        files["s"] = '"a.txt"'
    fields = " ".join(f"{k} = {{ initial = {{ file = {v}; }}; }};" for k, v in files.items())
    config = f"""grid = {{ size = {size}; }}; boundary = "periodic"; fields = {{ {fields} }};
        update = "u = (u[1, -1] + v[-1, 1] + w) / 3"; time = {{ steps = 4; }};
        output = {{ every = 2; stride = 3; }}; checkpoint = {{ every = 2; }};"""
    expected = cusim.run(config, *PLAIN)
    run_split(cusim, config, "2,2", *PLAIN, "--verify", "-s", "time.steps=2")
    assert_same(cusim.run(config, *PLAIN, "--resume", "--split", "1,3", ranks=3), expected)


# On a grid of 2060 x 20 or of 24 x 20 x 18, the first points lie where four blocks meet.
SURVEY = """grid = { size = SIZE; spacing = 1; }; boundary = { y = "periodic"; all = "zero"; };
    points = { shots = { at = (CORNER, WRAPPED); interpolation = "sinc"; }; };
    fields = { p = { }; old = { }; u = { }; };
    update = ( "p, old = 2*p - old + (laplacian(p) + inject(shots, cos(step))) / 8, p" SOLVE );
    records = { traces = { fields = ["p"]; points = "shots"; every = 1; };
                cut = { region = { iy = [3, -2]; }; stride = 3; every = 6; };
                profile = { mean = ["x", "y"]; every = 6; }; };
    time = { steps = 6; };"""


@pytest.mark.parametrize(
    ("size", "corner", "wrapped", "solves", "split", "backend"),
    [
        ([2060, 20], [1023.8, 10.1], [1025.2, 0.3], False, "2,2", "cuda"),
        ([24, 20, 18], [9.5, 9.9, 9.2], [12.1, 19.7, 8.6], True, "1,2,2", "cpu"),
    ],
)
def test_points_records_and_solve_follow_the_blocks(
    cusim, size, corner, wrapped, solves, split, backend
):
    solve = ', { solve = "u - laplacian(u) = p"; for = "u"; tolerance = 0.1; }' if solves else ""
    config = SURVEY
    for name, value in {"SIZE": size, "CORNER": corner, "WRAPPED": wrapped, "SOLVE": solve}.items():
        config = config.replace(name, str(value))
    env = {**emulator(), "CUSIM_GPU_PEERS": "0"} if backend == "cuda" else None
    expected = cusim.run(config, *PLAIN)
    assert expected["traces/p"][-1].all()
    assert_same(run_split(cusim, config, split, "--backend", backend, env=env), expected)


def halo_bytes(cusim, config, *options):
    plan = cusim("check", config, *options).stdout
    assert re.search(r"Memory .* a rank\n", plan)
    return int(re.search(r"Halos .*\((\d+) bytes\)", plan)[1])


def test_halos_are_signed_and_per_field(cusim):
    config = """grid = { size = [10, 40, 60]; }; boundary = "periodic"; time = { steps = 9; };
        fields = { u = { }; v = { }; c = { }; };
        update = "u, v = u[0, -2] + c[0, 1] + v, v[0, 1, 1]";"""
    options = cusim.write("a.cfg", config), "--split", "1,2,2", "--fuse", 1
    of_u, of_v = 2 * 30, 30 + 20 + 1  # and the constant c has travelled already
    assert halo_bytes(cusim, *options) == 8 * 10 * (of_u + of_v)


def test_blocks_send_a_quarter_of_what_slabs_do(cusim):
    mhd = ROOT / "bench/apps/mhd3d.cfg", "-s", "grid.size=[2048,2048,2048]", "--backend=cuda"
    slabs = halo_bytes(cusim, *mhd, "--split", "1,1,64")
    assert slabs == 3 * 8 * (2 * 3 * 2048**2) * 8  # stages, fields, cells and bytes
    assert halo_bytes(cusim, *mhd, "--split", 64) <= slabs / 4


@pytest.mark.parametrize(
    ("command", "split", "words"),
    [
        ("run", "1,2", "--split is for 2 ranks, but this run has 1"),
        ("check", "2,1", "40 cells along x into 2 blocks"),
        ("check", "1,1,2", "1 cell along z"),
        *(
            ("check", text, "--split needs")
            for text in ("0,2", "1,2,", "1,1,1,1", "2x2", "9999,9999")
        ),
    ],
)
def test_a_split_that_cannot_work_is_refused(cusim, command, split, words):
    assert words in cusim(command, cusim.write("a.cfg", HEAT), "--split", split, code=2).stderr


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


def test_a_rank_has_a_link_on_one_side_and_mpi_on_the_other(cusim):
    """As where a job has several hosts, each with several GPUs."""
    expected = cusim.run(HEAT, *PLAIN)
    *launcher, program = cusim.command([], 2)
    run = program, "run", "model.cfg", "--backend=cuda", "--force", "--fuse=2"
    command = *launcher, *run, ":", "-n", "1", "env", "CUSIM_GPU_PEERS=0", *run
    env = {**os.environ, **emulator()}
    subprocess.run(command, cwd=cusim.folder, env=env, check=True, timeout=300)
    assert_same(cusim.read("model.h5"), expected)
