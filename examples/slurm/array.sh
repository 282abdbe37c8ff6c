#!/usr/bin/env bash
# Eight jobs without MPI give the 128 chains of one run. Afterwards: mcmc-engine summary run-*
#SBATCH --array=0-7
#SBATCH --ntasks=1
#SBATCH --cpus-per-task=2
#SBATCH --time=01:00:00

exec mcmc-engine sample model.stan --data data.json --output "run-$SLURM_ARRAY_TASK_ID" --resume \
    --seed 1 --adapt independent --chains 16 --first-chain $((16 * SLURM_ARRAY_TASK_ID + 1)) \
    --draws 1000 --no-summary
