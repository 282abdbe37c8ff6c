#!/usr/bin/env bash
# Writes the R package, with the engine's sources in it, to FOLDER/mcmcengine_VERSION.tar.gz.
# It needs R and cargo, and compiles nothing.
set -euo pipefail
mkdir -p "${1:?usage: r_tarball.sh FOLDER}"
out=$(cd "$1" && pwd)
cd "$(dirname "$0")/.."
package=$(mktemp -d)/mcmcengine
trap 'rm -r "$(dirname "$package")"' EXIT
cp -R crates/r "$package"

workspace=$package/src/workspace
mkdir -p "$workspace/crates/r"
mv "$package"/{Cargo.toml,rust} "$workspace/crates/r"
cargo tree --locked -p mcmc-engine-r --edges normal,build --prefix none |
    sed -n 's|.*[/\]crates[/\]\([a-z]*\)).*|\1|p' | sort -u | grep -vx r | while read -r crate; do
    mkdir "$workspace/crates/$crate"
    tar -c -C "crates/$crate" --exclude ./tests --exclude ./benches --exclude ./examples . |
        tar -x -C "$workspace/crates/$crate"
done
sed -e 's|^members = .*|members = ["crates/*"]|' -e '/^default-members/d' Cargo.toml >"$workspace/Cargo.toml"
cp Cargo.lock LICENSE "$workspace"
# This drops from the lock file what only other crates use, and keeps the versions of the rest.
cargo update --quiet --workspace --manifest-path "$workspace/Cargo.toml"
# `R CMD build` drops files by its own rules, such as any folder that is called `check`.
# In src/, an archive would bring a warning from `R CMD check`.
tar -c -f "$package/tools/workspace.tar" -C "$package/src" workspace
rm -r "$workspace"

cd "$out"
R CMD build "$package"
