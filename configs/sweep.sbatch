#!/bin/bash
# Runs a config once for each value of one setting, as a job array with indices from 0:
#
#   sbatch --array=0-3 sweep.sbatch model.cfg F 0.02 0.03 0.04 0.05
#
# The results are model/F=0.02.h5 and so on. Submitting again runs only what is unfinished.
# Set CUSIM if the program is not on the PATH.
#
#SBATCH --job-name=cusim-sweep
#SBATCH --time=01:00:00
#SBATCH --ntasks=1
#SBATCH --gpus=1
#SBATCH --cpus-per-task=4
#SBATCH --signal=USR1@120
#SBATCH --requeue
#SBATCH --open-mode=append
set -u
usage="usage: sbatch --array=0-LAST sweep.sbatch CONFIG SETTING VALUE..."
config=${1:?$usage}
setting=${2:?$usage}
index=${SLURM_ARRAY_TASK_ID:?$usage}
values=("${@:3}")
value=${values[index]:?there is no value for array index $index}

# A folder cannot have the config's own name, and no two values may share a file.
folder=${config##*/}
[[ $folder == ?*.cfg ]] && folder=${folder%.cfg} || folder+=.sweep
name=${value//%/%25}
output=$folder/$setting=${name//\//%2F}.h5

export SRUN_CPUS_PER_TASK=${SLURM_CPUS_PER_TASK:-1}

# See requeue.sbatch for both of these.
backend=auto
[[ ${SLURM_JOB_GPUS:-} || ${SLURM_GPUS_ON_NODE:-0} != 0 ]] && backend=cuda
terminated=false
trap 'terminated=true' TERM

srun "${CUSIM:-cusim}" run "$config" --resume --backend "$backend" --set "$setting=$value" \
    --output "$output"
status=$?

# The last task's SLURM_JOB_ID is also that of the whole array, so the task is named in full.
if ((status == 75)) && ! $terminated; then
    scontrol requeue "${SLURM_ARRAY_JOB_ID}_$index" && exit 0
fi
exit "$status"
