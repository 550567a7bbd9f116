#!/bin/bash
# One process with a thread per CPU. If it reaches the time limit, submit it again to resume.
#SBATCH --job-name=bhnqs
#SBATCH --ntasks=1
#SBATCH --cpus-per-task=16
#SBATCH --mem=4G
#SBATCH --time=01:00:00

srun --cpus-per-task="$SLURM_CPUS_PER_TASK" \
    bhnqs run --shape 16x16 --U 20 --out runs/16x16-U20 --time-limit 58m
