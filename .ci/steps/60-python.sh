#!/usr/bin/env bash
# The Python package passes its tests, also under ArviZ 1, and its source distribution is whole.
set -euo pipefail

# --examples keeps the features of `cargo test`, so only the extension is built.
export PYO3_BUILD_EXTENSION_MODULE=1 PYO3_PYTHON=$PYTHON
extension=(--workspace --exclude mcmc-engine-r --locked --features mcmc-engine-python/extension --lib --examples)
cargo clippy "${extension[@]}" -- -D warnings
cargo build "${extension[@]}"

site=$(mktemp -d)
trap 'rm -rf "$site"' EXIT
cp -r crates/python/python/mcmc_engine "$site"
cp target/debug/libmcmc_engine_native.so "$site/mcmc_engine/_native.abi3.so"
export PYTHONPATH=$site MCMC_ENGINE=$PWD/target/debug/mcmc-engine

"$PYTHON" -m pytest -q crates/python

"$PYTHON" -m maturin sdist --manifest-path crates/python/Cargo.toml --out "$site"
tar -xzf "$site"/*.tar.gz -C "$site"
cargo tree --quiet --features extension --manifest-path "$site"/mcmc_engine-*/crates/python/Cargo.toml >/dev/null

# ArviZ 1 needs Python 3.12. The same binary serves there.
if ! command -v micromamba >/dev/null; then
    echo "ArviZ 1 is not tested: there is no micromamba to install a recent Python"
    exit
fi
recent=$PWD/target/recent-python
[[ -d $recent ]] || micromamba create -y -q -p "$recent" -c conda-forge python=3.13 pip
"$recent/bin/python" -m pip install --quiet --no-compile 'arviz>=1' pandas pytest
"$recent/bin/python" -m pytest -q crates/python/tests/test_arviz.py
