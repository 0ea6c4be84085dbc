"""The Slurm scripts in configs/, against stand-ins for sbatch, srun and scontrol."""

import os
import signal
import subprocess

import pytest
from jobs import WAVE, assert_same, attributes, faults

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
((SLURM_RESTART_COUNT < 2)) && export FAULT_AT=3 # once the kernels are compiled
((FAULT_SIGNAL == 15)) && kill -TERM $PPID
LD_PRELOAD=$FAULTS exec "$@"
"""
SCONTROL = """#!/bin/bash
echo "$@" >>scontrol.log
touch requeued
"""


@pytest.fixture
def sbatch(cusim):
    for name, text in {"sbatch": SBATCH, "srun": SRUN, "scontrol": SCONTROL}.items():
        (cusim.folder / cusim.write(f"mock/{name}", text)).chmod(0o755)
    log = cusim.folder / cusim.write("scontrol.log", "")
    cusim.write("my model.cfg", WAVE)

    def submit(*words, number=signal.SIGUSR1):
        env = {**os.environ, **faults(".h5", signal=int(number)), "CUSIM": str(cusim.program)}
        env.update(FAULTS=env.pop("LD_PRELOAD"), PATH=f"{cusim.folder / 'mock'}:{env['PATH']}")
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
    for name, value in {"c=0.1.h5": 0.1, "c=1_20.h5": 0.05}.items():
        assert_same(cusim.read(f"my model/{name}"), cusim.run(WAVE, "-s", f"c={value}"))
