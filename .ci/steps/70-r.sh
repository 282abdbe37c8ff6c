#!/usr/bin/env bash
# The R package's tarball is whole, passes `R CMD check`, and runs the manual's examples.
set -euo pipefail

packages=(r-base-dev r-cran-bit64 r-cran-brms r-cran-lme4 r-cran-testthat)
dpkg -s "${packages[@]}" >/dev/null 2>&1 ||
    { apt-get update -qq && apt-get install -y -qq --no-install-recommends "${packages[@]}"; }

out=$(mktemp -d)
trap 'rm -r "$out"' EXIT
scripts/r_tarball.sh "$out"
tar -xOf "$out"/mcmcengine_*.tar.gz mcmcengine/tools/workspace.tar | tar -x -C "$out"
cargo tree --locked --manifest-path "$out/workspace/crates/r/Cargo.toml" >/dev/null
# This reads every module, so it finds a missing one without a second build.
cargo fmt --all --check --manifest-path "$out/workspace/Cargo.toml" -- --config-path .rustfmt.toml

# With these targets, cargo reuses all that `cargo test` has built.
R_INCLUDE_DIR=$(Rscript -e 'cat(R.home("include"))') cargo build --workspace --lib --tests
export MCMCENGINE_ARCHIVE=$PWD/target/debug/libmcmc_r.a MCMC_ENGINE=$PWD/target/debug/mcmc-engine

# With no repository, the check needs no network.
echo 'options(repos = character())' >"$out/profile"
R_PROFILE_USER=$out/profile R CMD check --no-manual --output="$out" "$out"/mcmcengine_*.tar.gz ||
    { tail -n 100 "$out"/mcmcengine.Rcheck/{00install.out,tests/*.fail}; exit 1; }
if grep -E '^Status:.*(WARNING|ERROR)' "$out/mcmcengine.Rcheck/00check.log"; then exit 1; fi

for page in README.md docs/r.md; do
    sed -n '/^```r$/,/^```$/{/^```/!p}' "$page" >"$out/example.R"
    test -s "$out/example.R"
    ln -sfn "$PWD/examples" "$out/examples"
    (cd "$out" && R_LIBS=mcmcengine.Rcheck Rscript example.R >/dev/null)
done
