#!/usr/bin/env bash
# A run that outlasts its time limit or is pre-empted: each start continues from the last checkpoint.
#SBATCH --nodes=1
#SBATCH --ntasks=1
#SBATCH --cpus-per-task=32
#SBATCH --time=01:00:00
#SBATCH --requeue
#SBATCH --open-mode=append
#SBATCH --signal=USR1@120

# Slurm signals job steps, not the script, so the program runs under srun.
srun --cpus-per-task="$SLURM_CPUS_PER_TASK" \
    mcmc-engine sample model.stan --data data.json --output run --resume --seed 1 --chains 256
status=$?
if [ "$status" -eq 75 ]; then
    scontrol requeue "$SLURM_JOB_ID"
fi
exit "$status"
