"""Includes run one way, and each outside library stays in its folder."""

import re

import pytest
from conftest import ROOT

MAY_INCLUDE = {
    "base": {"base"},
    "model": {"base", "model"},
    "kernels": {"base", "model", "kernels"},
    "io": {"base", "model", "io"},
    "app": {"base", "model", "kernels", "io", "app"},
}
ONLY_IN = {
    "base": r"<mpi\.h>|\bMPI_[A-Z][a-z]",
    "kernels": r"<(cuda|nvrtc|omp)\w*\.h>|#pragma omp",
    "io": r"<(hdf5|libconfig|cairo)[\w-]*\.h>|\bH5[A-Z]+[a-z]\w*\(",
    "app": r"\b(printf|puts|perror|exit)\(|\bstd(out|err)\b",
}


def sources(folder):
    paths = [path for path in (ROOT / folder).rglob("*") if path.suffix in {".c", ".h", ".cu"}]
    assert paths
    return {str(path.relative_to(ROOT)): re.sub(r"//.*", "", path.read_text()) for path in paths}


@pytest.mark.parametrize("folder", MAY_INCLUDE)
def test_includes_run_one_way(folder):
    for path, text in sources(folder).items():
        assert set(re.findall(r'#include "([^"/]*)/', text)) <= MAY_INCLUDE[folder], path


@pytest.mark.parametrize("folder", MAY_INCLUDE)
def test_libraries_stay_in_their_folders(folder):
    foreign = "|".join(pattern for owner, pattern in ONLY_IN.items() if owner != folder)
    assert [path for path, text in sources(folder).items() if re.search(foreign, text)] == []
