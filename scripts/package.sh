#!/usr/bin/env bash
# Builds what users install, for this machine, into target/dist or $DIST. Name the parts, or none for all four:
#   binary   an archive of the command
#   wheel    the Python package, for every version of Python that it supports; needs maturin
#   sdist    its sources; needs maturin
#   r        the R package's sources; needs R
set -euo pipefail
mkdir -p "${DIST:=$(dirname "$0")/../target/dist}"
dist=$(cd "$DIST" && pwd)
cd "$(dirname "$0")/.."
staging=$(mktemp -d)
trap 'rm -r "$staging"' EXIT

binary() {
    version=$(cargo pkgid -p mcmc-engine-cli)
    name=mcmc-engine-${version##*[@#]}-$(rustc --print host-tuple)
    cargo install --locked --no-track --path crates/cli --root "$staging/$name"
    cp LICENSE "$staging/$name"
    tar -c -z -f "$dist/$name.tar.gz" -C "$staging" "$name"
}

wheel() { maturin build --release --locked --manifest-path crates/python/Cargo.toml --out "$dist"; }
sdist() { maturin sdist --manifest-path crates/python/Cargo.toml --out "$dist"; }
r() { scripts/r_tarball.sh "$dist"; }

(($#)) || set -- binary wheel sdist r

# A missing tool should not show only after minutes of compiling.
for part; do
    case $part in
        binary) tool=cargo ;;
        wheel | sdist) tool=maturin ;;
        r) tool=R ;;
        *) echo "usage: $0 [binary] [wheel] [sdist] [r]" >&2 && exit 2 ;;
    esac
    command -v $tool >/dev/null || { echo "$0: the part $part needs $tool" >&2 && exit 2; }
done
for part; do "$part"; done
ls -l "$dist"
