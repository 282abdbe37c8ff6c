#!/bin/sh
# Builds the Rust half, from src/, and copies it to the file that is named.
set -eu

if [ -n "${MCMCENGINE_ARCHIVE:-}" ]; then
    exec cp "$MCMCENGINE_ARCHIVE" "$1"
fi

# A source tarball has its own copy of the workspace. A checkout has it around the package.
workspace=../../..
if [ -f ../tools/workspace.tar ]; then
    workspace=workspace
    trap 'rm -rf workspace' EXIT
    tar -x -f ../tools/workspace.tar
elif [ ! -f $workspace/crates/fit/Cargo.toml ]; then
    echo "The engine's sources are missing. Install from a checkout, or from the tarball that" \
        "scripts/r_tarball.sh builds." >&2
    exit 1
fi

# An editor that was started from the desktop often lacks this folder.
PATH=$PATH:${CARGO_HOME:-$HOME/.cargo}/bin
if ! command -v cargo >/dev/null; then
    echo "mcmcengine needs Rust 1.95 or later, and cargo was not found." >&2
    exit 1
fi

target=${CARGO_TARGET_DIR:-$workspace/target}
# R's make passes on flags that are no business of cargo's.
MAKEFLAGS= cargo build --release --locked --manifest-path $workspace/crates/r/Cargo.toml \
    --target-dir "$target"
cp "$target/${CARGO_BUILD_TARGET:-.}/release/libmcmc_r.a" "$1"
