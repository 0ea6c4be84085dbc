"""The `cusim` command of a wheel. It stands outside the package, whose import would delay it."""

from __future__ import annotations

import importlib.util
import os
import signal
import sys


def find_within(package: str, *names: str) -> list[str]:
    """Those of the paths that exist within a package, which may be spread over several folders."""
    spec = importlib.util.find_spec(package)
    folders = (spec and spec.submodule_search_locations) or []
    paths = [os.path.abspath(os.path.join(folder, name)) for folder in folders for name in names]
    return [path for path in paths if os.path.exists(path)]


def nvrtc_folders() -> list[str]:
    """Of NVIDIA's wheels, for CUDA 13 and for those before it."""
    return find_within("nvidia", "cu13/lib", "cuda_nvrtc/lib")


def main() -> None:
    programs = find_within("cusim", "bin/cusim")
    if not programs:
        sys.exit("cusim: the first package of this name on Python's path lacks the program")
    folders = [*filter(None, [os.environ.get("LD_LIBRARY_PATH")]), *nvrtc_folders()]
    if folders:
        os.environ["LD_LIBRARY_PATH"] = ":".join(folders)
    for number in (signal.SIGPIPE, signal.SIGXFSZ):  # Python ignores these, and exec keeps that
        signal.signal(number, signal.SIG_DFL)
    os.execv(programs[0], sys.argv)
