"""The scripts in examples/ check their own answers."""

import pytest
from conftest import ROOT


@pytest.mark.parametrize("path", sorted(ROOT.glob("examples/*.py")), ids=lambda path: path.stem)
def test_an_example_passes_its_checks(cusim, path):
    pytest.importorskip("xarray")
    done = cusim.python(path.read_text())
    assert done.stdout and not done.stderr
