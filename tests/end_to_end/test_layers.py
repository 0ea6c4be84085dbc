"""Includes and calls run one way, and each outside library stays in its folder."""

import graphlib
import re
from pathlib import PurePath

import pytest
from conftest import ROOT

MAY_INCLUDE = {
    "base": {"base"},
    "model": {"base", "model"},
    "plan": {"base", "model", "plan"},
    "kernels": {"base", "model", "plan", "kernels"},
    "io": {"base", "model", "io"},
    "sim": {"base", "model", "kernels", "io", "sim"},
    "app": {"base", "model", "kernels", "io", "sim", "app"},
}
ONLY_IN = {
    "base": r"<mpi\.h>|\bMPI_[A-Z][a-z]",
    "kernels": r"<(cuda|nvrtc|omp)\w*\.h>|#pragma omp",
    "io": r"<(hdf5|libconfig|cairo|netcdf|png)[\w-]*\.h>|\bH5[A-Z]+[a-z]\w*\(",
    "app": r"\b(printf|puts|perror|exit|(set|unset|put)env|setlocale|signal)\(|\bstd(out|err)\b",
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


def dependencies(texts):
    """What each module, a C file with its header, includes or calls among the others given."""
    modules = {path: str(PurePath(path).with_suffix("")) for path in texts}
    definition = re.compile(r"^(?!static|typedef)\w[^;{}()=]*?(\w+)\([^;{}]*\)\s*\{", re.MULTILINE)
    owners = {}
    for path, text in texts.items():
        for name in definition.findall(text) if path.endswith(".c") else ():
            owners.setdefault(name, set()).add(modules[path])
    needs = {module: set() for module in modules.values()}
    for path, text in texts.items():
        module = modules[path]
        needs[module] |= {modules.get(name) for name in re.findall(r'#include "(.*)"', text)}
        # A header that declares a function does not call it.
        code = text if path.endswith(".c") else "".join(re.findall(r"\n .*", text))
        for name in set(re.findall(r"(?<![.>\w])\w+", re.sub(r'".*?"', "", code))):
            if module not in owners.get(name, {module}):
                needs[module] |= owners[name]
        needs[module] -= {module, None}
    return needs


def circle_among(texts):
    try:
        graphlib.TopologicalSorter(dependencies(texts)).prepare()
    except graphlib.CycleError as error:
        return error.args[1]
    return None


def test_circles_are_found():
    header = {"d/all.h": "int up(int n);\nint down(int n);\n"}
    up = {"d/up.c": '#include "d/all.h"\nint up(int n) {\n    return down(n);\n}\n'}
    down = '#include "d/all.h"\nint down(int n) {\n    return %s;\n}\n'
    assert not circle_among(header | up | {"d/down.c": down % "n"})
    assert circle_among(header | up | {"d/down.c": down % "up(n)"})
    assert circle_among({"d/a.c": '#include "d/b.h"', "d/a.h": "", "d/b.h": '#include "d/a.h"'})


@pytest.mark.parametrize("top", MAY_INCLUDE)
def test_the_files_of_a_folder_form_no_circle(top):
    folders = {}
    for path, text in sources(top).items():
        folders.setdefault(str(PurePath(path).parent), {})[path] = text
    assert [circle for texts in folders.values() if (circle := circle_among(texts))] == []
