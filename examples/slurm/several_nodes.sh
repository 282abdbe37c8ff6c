#!/usr/bin/env bash
# One MPI rank on each of four nodes. The run directory must be on a file system that they share.
#SBATCH --nodes=4
#SBATCH --ntasks-per-node=1
#SBATCH --cpus-per-task=32
#SBATCH --time=01:00:00

exec srun --mpi=pmix --cpus-per-task="$SLURM_CPUS_PER_TASK" --kill-on-bad-exit \
    mcmc-engine sample model.stan --data data.json --output run --resume --seed 1 \
    --chains 1024 --max-time 3400
