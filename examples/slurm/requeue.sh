#!/bin/bash
# A run that exceeds the queue's time limit or may be pre-empted. Slurm sends SIGUSR1 two minutes
# before the limit. bhnqs writes a checkpoint and exits with 128 + 10, and the job is requeued.
#SBATCH --job-name=bhnqs-long
#SBATCH --ntasks=1
#SBATCH --cpus-per-task=32
#SBATCH --mem=8G
#SBATCH --time=12:00:00
#SBATCH --requeue
#SBATCH --signal=USR1@120
#SBATCH --open-mode=append

srun --cpus-per-task="$SLURM_CPUS_PER_TASK" \
    bhnqs run --shape 24x24 --U 17 --steps 50000 --out runs/24x24-U17
status=$?

if [ "$status" -eq $((128 + $(kill -l USR1))) ]; then
    scontrol requeue "$SLURM_JOB_ID"
    exit
fi
exit "$status"
