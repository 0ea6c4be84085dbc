"""The cuda back end's use of the driver and NVRTC, and what it says when they fail it."""

import re

import numpy as np
import pytest
from emulated import assert_same_as_reference, emulator

SMALL = """grid = { size = [20, 12]; }; fields = { u = { initial = "uniform()"; }; };
update = "u = (u[1, 0] + u[0, -1]) / 2"; boundary = "nearest"; time = { steps = 3; };"""


def run(cusim, *options, **how):
    return cusim("run", cusim.write("small.cfg", SMALL), "--fuse", 1, "--force", *options, **how)


def test_devices_lists_each_gpu(cusim):
    listing = cusim("devices", env=emulator(devices=2)).stdout
    assert "device 1: Emulated GPU 1, sm_90, 2 multiprocessors, 80.0 GiB" in listing
    assert "too old" in cusim("devices", env=emulator(architecture=70)).stdout


@pytest.mark.parametrize(
    ("settings", "options", "code", "message"),
    [
        ({"devices": 0}, [], 1, "finds no GPU"),
        ({"devices": 2}, ["--device", 2], 2, "no device 2: this machine has 2 GPUs"),
        ({"architecture": 70}, [], 1, "sm_75 or later is needed"),
        ({"driver": 7000}, [], 1, "NVRTC, the CUDA Toolkit's compiler, was not found"),
        ({"driver": 10020}, [], 1, "install a driver for CUDA 1"),
        ({"mebibytes": 8}, ["--set", "grid.size=[2000,2000]"], 2, "free"),
        ({"optimisation": "-fno-such-flag"}, [], 1, "-fno-such-flag"),
    ],
)
def test_a_failure_names_its_cause(cusim, settings, options, code, message):
    environment = {**emulator(**settings), "CUSIM_CACHE_DIR": str(cusim.folder / "cache")}
    assert message in run(cusim, "--backend", "cuda", *options, code=code, env=environment).stderr
    assert not (cusim.folder / "small.h5").exists()


def test_auto_takes_the_gpu_only_if_it_works(cusim):
    done = run(cusim, "--device", 1, env=emulator(devices=2))
    assert "Emulated GPU 1" in done.stdout + done.stderr
    told = run(cusim, env=emulator(devices=0)).stderr
    assert "finds no GPU" in told and "warning" not in told


@pytest.mark.parametrize("settings", [{"driver": 10020}, {"architecture": 70}])
def test_auto_warns_of_a_gpu_that_it_cannot_use(cusim, settings):
    assert "warning: using the cpu" in run(cusim, "--quiet", env=emulator(**settings)).stderr


def test_a_gpu_newer_than_nvrtc_gets_ptx(cusim):
    assert_same_as_reference(cusim, SMALL, architecture=990)


def test_the_real_nvrtc_makes_ptx_that_no_driver_may_fuse(cusim):
    env = {**emulator(["cuda"], architecture=990), "CUSIM_CACHE_DIR": str(cusim.folder / "cache")}
    update = "update=u = u[1, 0] * u + 3"
    told = run(cusim, "--backend", "cuda", "-s", update, code=1, env=env).stderr
    if "was not found: this driver needs libnvrtc" in told:
        pytest.skip("needs NVRTC")
    assert "cuModuleLoadData" in told and "install the CUDA Toolkit" in told
    ptx = b"".join(path.read_bytes() for path in cusim.folder.glob("cache/**/*") if path.is_file())
    assert b"mul.rn.f64" in ptx and not re.search(rb"\s(add|sub|mul)\.f(32|64)\s", ptx)


def test_check_plans_for_a_typical_gpu_where_there_is_none(cusim):
    config, hidden = cusim.write("small.cfg", SMALL), {"CUDA_VISIBLE_DEVICES": ""}
    assert "typical H100" in cusim("check", config, "--backend", "cuda", env=hidden).stdout
    assert "__global__" in cusim("check", config, "--emit", "cuda", env=hidden).stdout


def test_a_warm_start_does_not_load_the_compiler(cusim):
    environment = {**emulator(), "CUSIM_CACHE_DIR": str(cusim.folder / "c"), "LD_DEBUG": "files"}
    assert "libnvrtc" in run(cusim, "--backend", "cuda", env=environment).stderr
    assert "libnvrtc" not in run(cusim, "--backend", "cuda", env=environment).stderr


def test_more_phases_and_clock_rows_than_their_tables_hold(cusim):
    config = """grid = { size = [8]; }; fields = { u = { }; }; update = "u = u + t";
        time = { steps = 1100; }; diagnostics = { every = 1; };"""
    assert assert_same_as_reference(cusim, config)["diagnostics/u_max"][-1] == 1099 * 1100 / 2


@pytest.mark.parametrize(
    ("size", "settings"),
    [
        ([600_000], {}),  # one row is longer than a staging slot
        ([700, 800], {}),
        ([200, 5, 3], {"pitch": 1024}),  # rows are longer than the driver's longest pitch
    ],
)
def test_copies_in_and_out(cusim, size, settings):
    values = np.random.default_rng(0).normal(size=size[::-1])
    np.save(cusim.folder / "u.npy", values)
    config = f"""grid = {{ size = {size}; }}; time = {{ steps = 0; }};
        fields = {{ u = {{ initial = {{ file = "u.npy"; }}; }}; }};"""
    assert (assert_same_as_reference(cusim, config, **settings)["u"][0] == values).all()
