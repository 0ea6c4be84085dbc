"""`cusim check`."""

import subprocess

import pytest

MODEL = """title = "A plate";
grid = { size = [512, 256]; length = [2, 1]; origin = [-1, 0]; };
precision = "float32";
parameters = { D = 0.2; };
boundary = { x = "periodic"; y = "mirror"; };
fields = { u = { initial = "uniform()"; units = "K"; }; };
update = "u = u + D * dx^2 * laplacian(u)";
time = { steps = 250; dt = 0.5; };
output = { every = 100; stride = 2; };
"""


def test_it_describes_the_run_and_writes_nothing(cusim):
    report = cusim("check", cusim.write("a.cfg", MODEL), "-o", "new/b.h5", "--force").stdout
    for words in [
        "A plate",
        "512 x 256 cells, float32",
        "x from -1 to 1, spacing 0.00390625, periodic",
        "u (K), boundary",
        "mirror",
        "D = 0.2",
        "250 of dt = 0.5, from t = 0 to 125",
        "new/b.h5, about 51",
        "4 frames of u (256 x 128)",
        "Memory",
        "Plan",
    ]:
        assert words in report
    assert [path.name for path in cusim.folder.iterdir()] == ["a.cfg"]


def test_quietly_it_only_validates(cusim):
    done = cusim("check", "-q", cusim.write("a.cfg", MODEL))
    assert done.stdout + done.stderr == ""
    done = cusim("check", "-q", cusim.write("a.cfg", MODEL.replace("D *", "E *")), code=2)
    assert done.stderr.startswith("a.cfg:7: error:") and not done.stdout


def test_emitted_c_compiles(cusim):
    source = cusim("check", cusim.write("a.cfg", MODEL), "--emit", "c").stdout
    assert "fma" in source
    subprocess.run(["cc", "-fsyntax-only", "-xc", "-"], input=source, text=True, check=True)


def test_cuda_is_planned_without_a_gpu(cusim):
    if "CUDA" not in cusim.features():
        pytest.skip("built without CUDA")
    hidden = {"CUDA_VISIBLE_DEVICES": ""}
    config = cusim.write("a.cfg", MODEL)
    assert "__global__" in cusim("check", config, "--emit", "cuda", env=hidden).stdout
    assert "Back end    cuda" in cusim("check", config, "--backend", "cuda", env=hidden).stdout
