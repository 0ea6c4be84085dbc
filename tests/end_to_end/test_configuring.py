"""CMake finds the CUDA Toolkit wherever a cluster's module says it is."""

import os
import subprocess

import pytest

VARIABLES = ["CUDAToolkit_ROOT", "CUDA_HOME", "CUDA_PATH"]


@pytest.mark.parametrize("variable", [*VARIABLES, "PATH"])
def test_the_environment_names_the_toolkit(cusim, variable):
    cusim.write("toolkit/include/nvrtc.h", "")
    cusim.write("toolkit/include/cuda.h", "#define CUDA_VERSION 12040\n")
    (cusim.folder / cusim.write("toolkit/bin/nvcc", "")).chmod(0o755)
    cusim.write("empty.c", "")
    cusim.write(
        "CMakeLists.txt",
        f"""cmake_minimum_required(VERSION 3.18)
        project(finder C)
        add_library(cusim_kernels empty.c)
        include("{cusim.root}/cmake/Cuda.cmake")""",
    )
    toolkit = (cusim.folder / "toolkit").resolve()
    env = {name: value for name, value in os.environ.items() if name not in VARIABLES}
    env[variable] = f"{toolkit}/bin:{env['PATH']}" if variable == "PATH" else str(toolkit)
    command = ["cmake", "-S", ".", "-B", "build", "-DCUSIM_CUDA=ON"]
    told = subprocess.check_output(command, cwd=cusim.folder, env=env, text=True)
    assert f"Found the CUDA Toolkit: {toolkit}\n" in told
