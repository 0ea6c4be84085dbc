"""What runs when the first choice of back end or plan cannot."""

import re

import pytest

HEAT = """
grid = { size = [40, 30]; }; boundary = "periodic"; fields = { u = { initial = "uniform()"; }; };
update = "u = u + 0.2 * laplacian(u)"; time = { steps = 20; };
"""
NO_GPU = {"CUDA_VISIBLE_DEVICES": ""}


def broken_compiler(cusim):
    """It answers questions about itself, but compiles nothing."""
    script = '#!/bin/sh\ncase "$*" in *-shared*) echo no luck >&2; exit 1;; esac\nexec cc "$@"\n'
    path = cusim.folder / cusim.write("broken", script)
    path.chmod(0o755)
    return path


@pytest.mark.parametrize("compiler", ["missing", "broken"])
def test_auto_falls_back_to_the_reference_and_a_named_back_end_does_not(cusim, compiler):
    if compiler == "broken":
        broken_compiler(cusim)
    env = {**NO_GPU, "CC": str(cusim.folder / compiler), "CUSIM_CACHE_DIR": "empty"}
    config = cusim.write("heat.cfg", HEAT)
    cusim("run", config, "--backend", "cpu", env=env, code=1)
    assert not (cusim.folder / "heat.h5").exists()
    done = cusim("run", config, "--quiet", env=env)
    assert re.search("warning.*reference.*not cuda.*not cpu", done.stderr)
    assert cusim.read("heat.h5")["u"].shape == (2, 30, 40)


def test_a_compiler_that_fails_on_one_rank_ends_them_all(cusim):
    run = ("run", cusim.write("heat.cfg", HEAT), "--backend", "cpu")
    broken = ("env", f"CC={broken_compiler(cusim)}", "CUSIM_CACHE_DIR=empty", cusim.program)
    done = cusim(*run, ":", "-n", 1, *broken, *run, ranks=1, code=1)
    assert done.stderr.count("no luck") == 1
    assert not (cusim.folder / "heat.h5").exists()


def eight_fields(cusim, buffers):
    """A config for which the free memory is that many buffers. Fused it needs 16, and else 9."""
    plan = cusim("check", cusim.write("heat.cfg", HEAT), "--backend", "cpu").stdout
    amount, unit = re.search(r"of ([\d.]+) (.)iB free", plan).groups()
    rows = int(float(amount) * 1024 ** " KMGT".index(unit) / buffers / 8 / 10000)
    fields = "".join(f"u{n} = {{ }};" for n in range(8))
    update = ", ".join(f'"u{n} = u{n}[1]"' for n in range(8))
    return cusim.write(
        "large.cfg",
        f"""grid = {{ size = [10000, {rows}]; }}; boundary = "zero"; fields = {{ {fields} }};
        update = ({update}); time = {{ steps = 100; }}; output = {{ fields = []; }};""",
    )


def test_a_grid_that_fits_only_unfused_is_not_refused(cusim):
    done = cusim("check", eight_fields(cusim, 12), "--backend", "cpu")
    assert "not fused: too little memory" in done.stdout
    assert "9 buffers" in done.stdout
    assert "warning" in done.stderr


def test_a_grid_that_cannot_fit_is_refused_with_needed_and_free(cusim):
    done = cusim("check", eight_fields(cusim, 6), "--backend", "cpu", code=2)
    assert re.search(r"needs .*iB, and .*iB is free", done.stderr)
