#!/usr/bin/env bash
# Repeats the figures of docs/performance.md, in about half an hour on two quiet cores.
# It needs a clone of stan-dev/posteriordb, and a Python with scripts/requirements.txt.
set -euo pipefail
clone=$(realpath "${1:?usage: scripts/performance.sh POSTERIORDB_CLONE}")
cd "$(dirname "$0")/.."
database=(--posteriordb "$clone" --revision 28f8d3d)
quick=(
    eight_schools-eight_schools_noncentered kidiq-kidscore_interaction diamonds-diamonds arK-arK
    garch-garch11 hmm_example-hmm_example low_dim_gauss_mix-low_dim_gauss_mix
    wells_data-wells_dae_inter_model radon_all-radon_hierarchical_intercept_noncentered
    lsat_data-lsat_model gp_pois_regr-gp_pois_regr
)
untuned=(
    earnings-logearn_interaction_z mesquite-logmesquite dugongs_data-dugongs_model
    GLM_Poisson_Data-GLM_Poisson_model rats_data-rats_model seeds_data-seeds_model
)

cargo build --release
cargo build --release -p mcmc-stan --example time_gradient
scripts/time_waits.py "${database[@]}"
scripts/centring.py --times 10
scripts/compare.py "${database[@]}" --timeout 60 --chart target/quick.svg "${quick[@]}" > target/quick.json
scripts/compare.py "${database[@]}" --timeout 60 --chart target/untuned.svg "${untuned[@]}" > target/untuned.json
cargo run --release --manifest-path benches/peer/Cargo.toml
scripts/time_gradients.py
