"""The real NVRTC compiles every example, as it is planned for the oldest GPU and for an H100."""

import pytest
from conftest import ROOT
from emulated import emulator


@pytest.mark.parametrize("architecture", [75, 90])
@pytest.mark.parametrize("config", sorted(ROOT.glob("configs/*.cfg")), ids=lambda path: path.stem)
def test_nvrtc_compiles(cusim, config, architecture):
    multiprocessors = {75: 40, 90: 132}[architecture]
    environment = emulator(["cuda"], architecture=architecture, multiprocessors=multiprocessors)
    done = cusim("run", config, "--backend", "cuda", code=1, env=environment)
    if "was not found: this driver needs libnvrtc" in done.stderr:
        pytest.skip("needs NVRTC")
    # Every kernel is compiled before the first launch, which the emulator refuses.
    assert "cuLaunchKernelEx: the emulator runs no machine code" in done.stderr
