"""The cpu back end and its surroundings: compilers, instruction sets and threads."""

import os
import platform
import re
import shutil
import subprocess

import numpy as np
import pytest
from numpy.testing import assert_array_equal

CC = shutil.which("cc")
pytestmark = pytest.mark.skipif(not CC, reason="needs a C compiler")

TINY = """grid = { size = [8]; }; fields = { u = { initial = "ix"; }; };
    update = "u = u + 1"; time = { steps = 3; };"""

# One of each kind of code: vectors, a scalar loop, a filter, walls, reductions and a product.
VARIED = """grid = { size = [75, 75]; }; precision = "float32"; boundary = { value = "x*t"; };
    arrays = { w = { size = [21, 21]; value = "1 + ix*iy"; normalize = true; }; };
    fields = { u = { initial = "uniform()"; }; v = { boundary = { value = "x*t"; }; }; p = { }; };
    update = ( "u = u + 0.1*laplacian(u) - abs(v) / 9 where interior",
               "v = min(sqrt(abs(u)), floor(4*v[1]) + 0.5)", "p = correlate(u, w)",
               "p = matmul(p, v)" );
    time = { dt = 0.1; steps = 3; };"""


def compiler_script(cusim, body):
    path = cusim.folder / cusim.write("compiler", f"#!/bin/sh\n{body}\n")
    path.chmod(0o755)
    return {"CC": str(path), "CUSIM_CACHE_DIR": str(cusim.folder / "cache")}


def test_a_missing_compiler_is_named(cusim):
    config = cusim.write("a.cfg", TINY)
    done = cusim("run", config, "--backend", "cpu", env={"PATH": "/none", "CC": ""}, code=1)
    assert "no C compiler" in done.stderr
    done = cusim("run", config, "--backend", "cpu", env={"CC": "absent-cc -m64"}, code=1)
    assert "CC names absent-cc," in done.stderr


def test_a_failed_compile_shows_the_compilers_words(cusim):
    env = compiler_script(cusim, "echo 'licence expired' >&2; exit 7")
    env["TMPDIR"] = str(cusim.folder)
    done = cusim("run", cusim.write("a.cfg", TINY), "--backend", "cpu", env=env, code=1)
    assert "exit code 7" in done.stderr and "licence expired" in done.stderr
    assert not list(cusim.folder.glob("cusim-*"))


def test_the_compiler_runs_again_only_when_it_changes(cusim):
    calls = cusim.folder / "calls"
    body = f"echo >> '{calls}'; exec {CC} \"$@\""
    env = compiler_script(cusim, body)
    cusim.run(TINY, "--backend", "cpu", env=env)
    calls.unlink()
    assert_array_equal(cusim.run(TINY, "--backend", "cpu", env=env)["u"][-1], np.arange(8) + 3)
    assert not calls.exists()
    cusim.run(TINY, "--backend", "cpu", env=compiler_script(cusim, body + " # upgraded"))
    assert calls.exists()


def test_a_compiler_without_openmp_gives_one_thread(cusim):
    env = compiler_script(cusim, f'case "$* " in *"-fopenmp "*) exit 1;; esac; exec {CC} "$@"')
    large = ["--set", "grid.size=[2000000]", "--set", "output.stride=1000"]
    config = cusim.write("a.cfg", TINY)
    done = cusim("run", config, "--backend", "cpu", "--threads", 4, *large, env=env)
    assert "one thread" in done.stderr
    assert_array_equal(cusim.read("a.h5")["u"][-1], np.arange(0, 2000000, 1000) + 3)


@pytest.mark.parametrize(
    "compiler",
    ["clang", "cc -mno-avx", "cc -mno-fma -mno-avx512f -D__AVX512F__"],
    ids=["clang", "16-byte vectors", "64-byte vectors"],
)
def test_other_compilers_and_vectors_give_the_same_bits(cusim, compiler):
    if not shutil.which(compiler.split()[0]) or (
        "-m" in compiler and platform.machine() != "x86_64"
    ):
        pytest.skip(f"needs {compiler}")
    options = "--backend", "cpu", "--threads", 1, "--verify"
    assert cusim.run(VARIED, *options, env={"CC": compiler})["p"][-1].all()


@pytest.mark.skipif(platform.machine() != "x86_64", reason="needs x86-64")
def test_the_source_compiles_for_avx512(cusim):
    source = cusim("check", cusim.write("a.cfg", VARIED), "--emit", "c").stdout
    command = [CC, "-O1", "-march=skylake-avx512", "-S", "-xc", "-", "-o", "-"]
    done = subprocess.run(command, input=source, capture_output=True, text=True, check=True)
    assert re.search(r"vfmadd231ps %zmm\d+, %zmm\d+, %zmm", done.stdout)


def threads_of(cusim, **how):
    plan = cusim("check", cusim.write("a.cfg", TINY), "--backend", "cpu", **how).stdout
    return next(line for line in plan.splitlines() if " thread" in line)


def test_threads_follow_affinity_and_the_environment(cusim):
    core = {min(os.sched_getaffinity(0))}
    assert ", 1 thread" in threads_of(cusim, preexec_fn=lambda: os.sched_setaffinity(0, core))
    assert ", 1 thread" in threads_of(cusim, env={"OMP_NUM_THREADS": "1,4"})
    assert threads_of(cusim, env={"OMP_NUM_THREADS": "many"}) == threads_of(
        cusim, env={"OMP_NUM_THREADS": ""}
    )


def test_only_a_large_grid_takes_threads(cusim):
    options = "check", cusim.write("a.cfg", TINY), "--backend", "cpu", "--threads", 8
    assert "on 8 threads" not in cusim(*options).stdout
    assert "on 8 threads" in cusim(*options, "--set", "grid.size=[4000, 1000]").stdout


def test_a_reach_too_long_for_a_tile(cusim):
    config = """grid = { size = [7, 6, 5]; }; boundary = "reflect";
        fields = { u = { initial = "ix + 10*iy + 100*iz"; }; };
        update = "u = u[1000, -1001, 1002]"; time = { steps = 1; };
        diagnostics = { values = { far = "sum(u[-1000, 1000, 1000])"; }; };"""
    assert "cell by cell" in cusim("check", cusim.write("a.cfg", config), "--backend", "cpu").stdout
    u = cusim.run(config, "--backend", "cpu", "--verify")["u"]
    for axis, offset in enumerate([1002, -1001, 1000]):
        size = u.shape[1 + axis]
        mapped = np.pad(np.arange(size), 1024, "symmetric")[1024 + offset :][:size]
        u[0] = u[0].take(mapped, axis)
    assert_array_equal(u[1], u[0])


@pytest.mark.parametrize("sums, plan", [(36, "vectorised"), (300, "interpreted")])
def test_very_long_statements(cusim, sums, plan):
    def terms(k):
        return " + ".join(f"u[{i % 5 - 2}, {i % 2}] * abs(u*{k + 2} - {i})" for i in range(40))

    definitions = "".join(f'd{k} = "{terms(k)}";' for k in range(sums))
    total = " + ".join(f"d{k}" for k in range(sums))
    config = f"""grid = {{ size = [21, 3]; }}; boundary = "mirror"; precision = "float32";
        definitions = {{ {definitions} total = "1e-7 * ({total})"; }};
        fields = {{ u = {{ initial = "uniform()"; }}; }}; time = {{ steps = 1; }};
        update = "u = total";"""
    if plan == "interpreted":
        config += 'diagnostics = { values = { a = "sum(total)"; b = "diag_max(total)"; }; };'
    lines = cusim("check", cusim.write("a.cfg", config), "--backend", "cpu").stdout
    assert plan in lines.split("each step")[1].split("each sample")[0]
    got, expected = (cusim.run(config, "--backend", name) for name in ("cpu", "reference"))
    assert expected["u"][-1].all()
    for path in expected:
        assert_array_equal(got[path], expected[path])


def test_a_long_statement_in_place_is_compiled_in_parts(cusim):
    def terms(field, count):
        return " + ".join(f"abs({field}*{i + 2} - w[{i % 3 - 1}]) / 64" for i in range(count))

    start = " + ".join(f"abs(x - {i}.5) / 999" for i in range(600))  # in float64
    # Later parts still read u, whose new value an early part has.
    config = f"""grid = {{ size = [300, 3]; }}; boundary = "mirror"; precision = "float32";
        fields = {{ u = {{ initial = "uniform()"; }}; v = {{ }};
                    w = {{ initial = "{start}"; }}; }};
        update = "u, v = {terms("v", 100)}, {terms("u", 400)}"; time = {{ steps = 2; }};"""
    source = cusim("check", cusim.write("a.cfg", config), "--backend", "cpu", "--emit", "c").stdout
    assert max(function.count("\n") for function in source.split("#undef OWN")[1:]) < 2000
    assert cusim.run(config, "--backend", "cpu", "--fuse", 1, "--verify")["v"][-1].all()


def test_like_statements_share_their_code(cusim):
    def functions(count):
        update = ", ".join(f'"u = u[1] + u[0, -1] / {i + 3}.5"' for i in range(count))
        config = f"""grid = {{ size = [64, 64]; }}; boundary = "zero"; time = {{ steps = 1; }};
            fields = {{ u = {{ initial = "x"; }}; }}; update = ({update});"""
        done = cusim("check", cusim.write("a.cfg", config), "--backend", "cpu", "--emit", "c")
        return done.stdout.count("void OWN(entry)")

    assert functions(300) == functions(3)


def test_a_shared_value_is_kept(cusim):
    config = """grid = { size = [64, 64, 64]; }; boundary = "reflect"; time = { steps = 2; };
        definitions = { f = "exp(-u) / (1 + u*u)"; }; fields = { u = { initial = "uniform()"; }; };
        update = "u = u + laplacian(f, 4) / 16";"""
    assert "1 kept value" in cusim("check", cusim.write("a.cfg", config), "--backend", "cpu").stdout
    assert cusim.run(config, "--backend", "cpu", "--verify")["u"][-1].all()


@pytest.mark.parametrize(
    ("size", "aside", "ahead"), [([128, 31], "2", "0, 1"), ([40, 20, 19], "0, -2", "0, 0, 1")]
)
def test_a_kept_value_wraps_with_all_that_it_reads(cusim, size, aside, ahead):
    config = f"""grid = {{ size = {size}; }}; boundary = "periodic"; time = {{ steps = 6; }};
        definitions = {{ f = "r / (1 + abs(q[{aside}])) / (2 + sqrt(1 + u*u))"; }};
        fields = {{ u = {{ initial = "uniform()"; }}; q = {{ initial = "uniform()"; }};
                    r = {{ initial = "uniform()"; }}; }};
        update = "u = 0.5*u + 0.1*(f[{ahead}] - f)";"""
    options = "--backend", "cpu", "--threads", 1
    assert "kept value" in cusim("check", cusim.write("a.cfg", config), *options).stdout
    assert cusim.run(config, *options, "--verify")["u"][-1].all()


def test_many_draws_are_compiled_in_parts(cusim):
    draws = ("uniform()", "normal()")
    fields = "".join(f'f{i} = {{ initial = "{draws[i % 2]}"; }};' for i in range(20))
    config = f"""grid = {{ size = [37, 9]; }}; fields = {{ {fields} }}; time = {{ steps = 2; }};
        update = "f0 = f1 + {" * ".join(["uniform()"] * 12)}";"""
    source = cusim("check", cusim.write("a.cfg", config), "--backend=cpu", "--emit", "c").stdout
    assert max(text.count("cusim_keys[") for text in source.split("void OWN(entry)")) < 8
    assert cusim.run(config, "--backend", "cpu", "--verify")["f0"][-1].all()
