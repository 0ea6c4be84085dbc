#!/bin/bash
# Runs one config to its end, in as many allocations as that takes:
#
#   sbatch requeue.sbatch model.cfg [OPTIONS OF cusim run]
#   sbatch --nodes=4 --ntasks-per-node=8 --gpus-per-node=8 requeue.sbatch model.cfg
#
# Set CUSIM if the program is not on the PATH. Raise the 120 s if a checkpoint takes longer.
#
#SBATCH --job-name=cusim
#SBATCH --time=04:00:00
#SBATCH --nodes=1
#SBATCH --ntasks-per-node=1
#SBATCH --gpus-per-node=1
#SBATCH --cpus-per-task=4
#SBATCH --signal=USR1@120
#SBATCH --requeue
#SBATCH --open-mode=append
set -u
config=${1:?usage: sbatch requeue.sbatch CONFIG [OPTION...]}
export SRUN_CPUS_PER_TASK=${SLURM_CPUS_PER_TASK:-1} # some releases of srun do not inherit it
cusim=${CUSIM:-cusim}

# A job that holds a GPU should fail, not spend its time on the CPU.
backend=auto
[[ ${SLURM_JOB_GPUS:-} || ${SLURM_GPUS_ON_NODE:-0} != 0 ]] && backend=cuda

# By default, srun gives MPI no way to join the tasks. A choice of yours or the site's stays.
if [[ ${SLURM_TASKS_PER_NODE:-1} != 1 && ! ${SLURM_MPI_TYPE:-} ]] &&
    scontrol show config | grep -Eq '^MpiDefault *= *(none|\(null\))'; then
    plugin=$("$cusim" --version | sed -n 's/^slurm: --mpi=//p')
    [[ $plugin ]] && srun --mpi=list 2>&1 | grep -qw "$plugin" && export SLURM_MPI_TYPE=$plugin
fi

# SIGTERM means scancel, or a preemption that Slurm requeues by itself. The trap keeps this shell
# alive while cusim writes its checkpoint.
terminated=false
trap 'terminated=true' TERM

srun "$cusim" run "$config" --resume --backend "$backend" "${@:2}"
status=$?

if ((status == 75)) && ! $terminated; then
    scontrol requeue "$SLURM_JOB_ID" && exit 0
fi
exit "$status"
