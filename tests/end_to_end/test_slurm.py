"""The Slurm scripts in configs/, against stand-ins for sbatch, srun and scontrol."""

import os
import signal
import subprocess

import pytest
from jobs import PLAIN, WAVE, assert_same, attributes, faults

CONT = signal.SIGCONT  # stops nothing
# One task of an array, or a plain job. Like Slurm, it runs a copy of the script, again if requeued.
SBATCH = """#!/bin/bash
export SLURM_JOB_ID=71 SLURM_RESTART_COUNT=0
if [[ $1 == --array=* ]]; then
    export SLURM_ARRAY_JOB_ID=70 SLURM_ARRAY_TASK_ID=${1#*=}
    shift
fi
cp "$1" spooled
while true; do
    rm -f requeued
    ./spooled "${@:2}"
    status=$?
    [[ -e requeued ]] || exit $status
    SLURM_RESTART_COUNT=$((SLURM_RESTART_COUNT + 1))
done
"""
# The first two allocations run out, or are cancelled: SIGTERM reaches the batch shell too.
SRUN = """#!/bin/bash
[[ $1 == --mpi=list ]] && echo "$PLUGINS" >&2 && exit
echo "$SLURM_MPI_TYPE" >plugin
((SLURM_RESTART_COUNT < 2)) && export FAULT_AT=3 # once the kernels are compiled
((FAULT_SIGNAL == 15)) && kill -TERM $PPID
LD_PRELOAD=$FAULTS exec "$@"
"""
SCONTROL = """#!/bin/bash
[[ $1 == show ]] && echo "MpiDefault              = $DEFAULT" && exit
echo "$@" >>scontrol.log
touch requeued
"""


@pytest.fixture
def sbatch(cusim):
    for name, text in {"sbatch": SBATCH, "srun": SRUN, "scontrol": SCONTROL}.items():
        (cusim.folder / cusim.write(f"mock/{name}", text)).chmod(0o755)
    log = cusim.folder / cusim.write("scontrol.log", "")
    cusim.write("my model.cfg", WAVE)

    def submit(*words, number=signal.SIGUSR1, **variables):
        env = {name: value for name, value in os.environ.items() if "SLURM_" not in name}
        env = {**env, **faults(".h5", signal=int(number)), "CUSIM": str(cusim.program)}
        env.update(FAULTS=env.pop("LD_PRELOAD"), PATH=f"{cusim.folder / 'mock'}:{env['PATH']}")
        env.update(variables)
        words = [cusim.root / "configs" / w if w.endswith(".sbatch") else w for w in words]
        command = [cusim.folder / "mock/sbatch", *words]
        done = subprocess.run(command, cwd=cusim.folder, env=env, timeout=300, check=False)
        return done.returncode, log.read_text().splitlines()

    return submit


def test_a_job_requeues_itself_until_it_has_finished(cusim, sbatch):
    assert sbatch("requeue.sbatch", "my model.cfg", "-s", "c=1 / 20") == (0, ["requeue 71"] * 2)
    assert_same(cusim.read("my model.h5"), cusim.run(WAVE, "-s", "c=0.05"))


def test_a_cancelled_or_failed_job_is_not_requeued(cusim, sbatch):
    assert sbatch("requeue.sbatch", "my model.cfg", number=signal.SIGTERM) == (75, [])
    assert attributes(cusim, "my model.h5")["status"] == "interrupted"
    assert sbatch("requeue.sbatch", "missing.cfg") == (2, [])


def test_a_sweep(cusim, sbatch):
    words = ("sweep.sbatch", "my model.cfg", "c", "0.1", "1/20")
    assert sbatch("--array=0", *words) == (0, ["requeue 70_0"] * 2)
    status, requests = sbatch("--array=1", *words)
    assert (status, requests[2:]) == (0, ["requeue 70_1"] * 2)
    assert sbatch("--array=1", *words) == (0, requests)
    assert sbatch("--array=2", *words) == (1, requests)
    for name, value in {"c=0.1.h5": 0.1, "c=1%2F20.h5": 0.05}.items():
        assert_same(cusim.read(f"my model/{name}"), cusim.run(WAVE, "-s", f"c={value}"))


def test_a_sweep_keeps_every_name_apart(cusim, sbatch):
    cusim.write("model", WAVE)
    titles = ["a/b", "a_b", "a%2Fb"]
    for index in range(3):
        assert (
            sbatch(f"--array={index}", "sweep.sbatch", "model", "title", *titles, number=CONT)[0]
            == 0
        )
    results = (cusim.folder / "model.sweep").iterdir()
    assert sorted(attributes(cusim, path)["title"] for path in results) == sorted(titles)


def test_a_job_that_holds_a_gpu_does_not_run_on_the_cpu(cusim, sbatch):
    hidden = {"number": CONT, "CUDA_VISIBLE_DEVICES": ""}
    job, sweep = ("requeue.sbatch", "my model.cfg"), ("sweep.sbatch", "my model.cfg", "c", "0.1")
    for held in ({"SLURM_JOB_GPUS": "0"}, {"SLURM_GPUS_ON_NODE": "2"}):
        assert sbatch(*job, **hidden, **held) == (1, [])
        assert sbatch("--array=0", *sweep, **hidden, **held) == (1, [])
    assert sbatch(*job, *PLAIN, **hidden, SLURM_JOB_GPUS="0") == (0, [])
    assert attributes(cusim, "my model.h5")["backend"] == "reference"


@pytest.mark.parametrize(
    ("settings", "wanted"),
    [
        ({}, "the build's"),
        ({"DEFAULT": "(null)"}, "the build's"),
        ({"DEFAULT": "cray_shasta"}, ""),
        ({"PLUGINS": "none"}, ""),
        ({"SLURM_MPI_TYPE": "pmix_v4"}, "pmix_v4"),
        ({"SLURM_TASKS_PER_NODE": "1"}, ""),
    ],
)
def test_several_tasks_get_the_plugin_of_their_mpi(cusim, sbatch, settings, wanted):
    if "MPI" not in cusim.features():
        pytest.skip("needs MPI")
    site = {"DEFAULT": "none", "PLUGINS": "none pmi2 pmix", "SLURM_TASKS_PER_NODE": "1(x2)"}
    assert sbatch("requeue.sbatch", "missing.cfg", **{**site, **settings}) == (2, [])
    linked = subprocess.check_output(["ldd", cusim.program], text=True)
    own = "pmix" if "libopen-pal" in linked else "pmi2"
    assert (cusim.folder / "plugin").read_text().strip() == wanted.replace("the build's", own)
