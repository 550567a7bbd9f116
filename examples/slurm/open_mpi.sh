#!/bin/bash
# One run on several nodes, started by Open MPI's own launcher. Without --map-by it can bind each
# rank to one core, and the rank then uses one thread.
# Load the cluster's Open MPI module before submitting.
#SBATCH --job-name=bhnqs-open-mpi
#SBATCH --nodes=4
#SBATCH --ntasks-per-node=2
#SBATCH --cpus-per-task=16
#SBATCH --mem-per-cpu=1G
#SBATCH --time=04:00:00

# PE counts cores. Where Slurm counts hardware threads as CPUs, use --bind-to none alone.
mpirun -n "$SLURM_NTASKS" --map-by "ppr:$SLURM_NTASKS_PER_NODE:node:PE=$SLURM_CPUS_PER_TASK" \
    --bind-to core \
    bhnqs run --mpi --shape 32x32 --U 20 --samples 32768 --out runs/32x32-U20 --time-limit 03:55:00
