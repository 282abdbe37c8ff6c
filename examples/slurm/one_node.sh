#!/usr/bin/env bash
# One node. Eight chains share a core, so 256 chains fill 32.
#SBATCH --nodes=1
#SBATCH --ntasks=1
#SBATCH --cpus-per-task=32
#SBATCH --time=01:00:00

exec mcmc-engine sample model.stan --data data.json --output run --resume --seed 1 \
    --chains 256 --max-time 3400
