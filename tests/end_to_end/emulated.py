"""Selects the GPU emulator of tests/emulator, and compares the cuda back end with the reference."""

import os

import pytest
from conftest import BUILD
from jobs import assert_same

FOLDER = BUILD / "emulator"


def emulator(libraries=("cuda", "nvrtc"), **settings):
    """The environment that selects the stand-ins. Each setting is an EMULATOR_ variable."""
    if not (FOLDER / "cuda/libcuda.so.1").exists():
        pytest.skip("the emulator needs the CUDA Toolkit's headers, a C++ compiler and x86-64")
    folders = [str(FOLDER / name) for name in libraries] + [os.environ.get("LD_LIBRARY_PATH")]
    variables = {f"EMULATOR_{name.upper()}": str(value) for name, value in settings.items()}
    return {"LD_LIBRARY_PATH": ":".join(filter(None, folders)), **variables}


def assert_same_as_reference(cusim, config, ranks=None, **settings):
    """Runs the one-step kernels, and returns the datasets."""
    environment = emulator(**settings)
    got = cusim.run(config, "--backend", "cuda", "--fuse", 1, env=environment, ranks=ranks)
    expected = cusim.run(config, "--backend", "reference")
    assert_same(got, expected)
    return got
