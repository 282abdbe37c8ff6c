#!/usr/bin/env bash
# Ranks change no draw. This comes last, as it replaces the binaries with ones that use MPI.
set -euo pipefail

dpkg -s libopenmpi-dev libclang-dev procps >/dev/null 2>&1 ||
    { apt-get update -qq && apt-get install -y -qq libopenmpi-dev libclang-dev procps; }

# --examples keeps the features of `cargo test`, so only what uses the engine is rebuilt.
cargo build --workspace --locked --features mpi --bin mcmc-engine --bin simulator --examples
"$PYTHON" scripts/check_ranks.py target/debug/mcmc-engine
