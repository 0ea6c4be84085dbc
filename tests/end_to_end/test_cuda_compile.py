"""The real NVRTC compiles every example, as planned for the oldest GPU or for an H100, in turn."""

import itertools

import pytest
from conftest import ROOT
from emulated import emulator

NAMES = sorted(path.stem for path in ROOT.glob("configs/*.cfg"))


@pytest.mark.parametrize("name, architecture", [*zip(NAMES, itertools.cycle([75, 90]))])
def test_nvrtc_compiles(cusim, name, architecture):
    config = ROOT / f"configs/{name}.cfg"
    multiprocessors = {75: 40, 90: 132}[architecture]
    environment = emulator(["cuda"], architecture=architecture, multiprocessors=multiprocessors)
    done = cusim("run", config, "--backend", "cuda", code=1, env=environment)
    if "was not found: this driver needs libnvrtc" in done.stderr:
        pytest.skip("needs NVRTC")
    # Every kernel is compiled before the first launch, which the emulator refuses.
    assert "cuLaunchKernelEx: the emulator runs no machine code" in done.stderr
