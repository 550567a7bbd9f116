#!/bin/bash
# One run on several nodes: the chains are divided among the ranks, and each rank has its threads.
# Load the cluster's MPI module before submitting. The pip package mpich would override it.
#SBATCH --job-name=bhnqs-mpi
#SBATCH --nodes=4
#SBATCH --ntasks-per-node=2
#SBATCH --cpus-per-task=16
#SBATCH --mem-per-cpu=1G
#SBATCH --time=04:00:00

PLUGIN=pmi2  # for MPICH; Open MPI needs pmix. `srun --mpi=list` lists the available plugins.

srun --mpi="$PLUGIN" --cpus-per-task="$SLURM_CPUS_PER_TASK" --kill-on-bad-exit \
    bhnqs run --mpi --shape 32x32 --U 20 --samples 32768 --out runs/32x32-U20 --time-limit 03:55:00
