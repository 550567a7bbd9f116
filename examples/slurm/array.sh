#!/bin/bash
# A scan in four parts, here one lattice size each. They are merged into runs/transition/points.csv.
# To repeat one part, keep PART_COUNT and submit with, for example, --array=3.
#SBATCH --job-name=bhnqs-scan
#SBATCH --array=1-4
#SBATCH --ntasks=1
#SBATCH --cpus-per-task=8
#SBATCH --mem=4G
#SBATCH --time=04:00:00

PART_COUNT=4

srun --cpus-per-task="$SLURM_CPUS_PER_TASK" \
    bhnqs scan --shape 6x6,8x8,10x10,12x12 --U 14:20:0.5 --out runs/transition \
    --part "$SLURM_ARRAY_TASK_ID/$PART_COUNT" --time-limit 03:55:00
