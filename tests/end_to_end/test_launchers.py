"""What mpirun, srun and their like say about a process, and what it makes of that."""

import os
import re
import signal
import subprocess

from jobs import PLAIN, WAVE, assert_same, attributes, faults

STEP = {"SLURM_STEP_NUM_TASKS": "4", "SLURM_PROCID": "0"}
SHELL = {**STEP, "SLURM_PTY_PORT": "40000"}


def launch(cusim, options, *command, ranks=2, env=None):
    """Like the fixture, but with options for mpirun, and any command."""
    done = subprocess.run(
        [*cusim.command([], ranks)[:-1], *options, *map(str, command)],
        cwd=cusim.folder,
        env={**os.environ, **(env or {})},
        stdin=subprocess.DEVNULL,
        capture_output=True,
        text=True,
        timeout=300,
        check=False,
    )
    assert done.returncode == 0, done.stderr
    return done


def test_a_plain_run_in_an_interactive_shell_is_alone(cusim):
    cusim.run(WAVE, *PLAIN, env=SHELL, timeout=60)
    assert attributes(cusim)["ranks"] == 1


def test_ranks_give_the_bits_of_one_with_any_launcher(cusim):
    """Open MPI needs only PMIx's variables, and with a port, MPICH's launcher sets only PMI_ID."""
    alone = cusim.run(WAVE, *PLAIN)
    options = [] if cusim.has_open_mpi() else ["-pmi-port"]
    hide = ("env", "-u", "OMPI_COMM_WORLD_SIZE", "-u", "MPI_LOCALNRANKS")
    launch(cusim, options, *hide, cusim.program, "run", "model.cfg", *PLAIN, "--force")
    assert attributes(cusim)["ranks"] == 2
    assert_same(cusim.read("model.h5"), alone)


def test_mpirun_in_an_interactive_shell_starts_ranks(cusim):
    shell = [f"{name}={value}" for name, value in SHELL.items()]
    launch(cusim, [], "env", *shell, cusim.program, "run", cusim.write("model.cfg", WAVE), *PLAIN)
    assert attributes(cusim)["ranks"] == 2


def test_a_task_that_mpi_does_not_join_runs_nothing(cusim):
    done = cusim("run", cusim.write("model.cfg", WAVE), env={"PALS_RANKID": "3"}, code=None)
    assert done.returncode > 0 and re.search("did not join|without MPI", done.stderr)
    assert not (cusim.folder / "model.h5").exists()


def test_the_switch_for_gpu_memory_is_checked(cusim):
    config = cusim.write("model.cfg", WAVE)
    done = cusim("run", config, ranks=2, env={"CUSIM_GPU_AWARE_MPI": "yes"}, code=2)
    assert done.stderr.count("CUSIM_GPU_AWARE_MPI") == 1


def test_only_a_binding_that_was_asked_for_stays(cusim):
    def threads(text):
        return int(re.search(r"(\d+) threads?\b", text)[1])

    check = ("check", cusim.write("model.cfg", WAVE), "--backend", "cpu")
    free = threads(cusim(*check).stdout)
    assert threads(launch(cusim, [], cusim.program, *check, ranks=1).stdout) == free
    bound = launch(cusim, ["--bind-to", "hwthread"], cusim.program, *check, ranks=1)
    assert threads(bound.stdout) == 1


def test_a_hangup_that_was_ignored_at_the_start_stays_ignored(cusim):
    """Even if one of MPI's libraries takes the signal as it loads."""
    nohup = {"preexec_fn": lambda: signal.signal(signal.SIGHUP, signal.SIG_IGN)}
    cusim.run(WAVE, *PLAIN, env=faults(at=1, signal=int(signal.SIGHUP)), **nohup)
    assert attributes(cusim)["status"] == "finished"
