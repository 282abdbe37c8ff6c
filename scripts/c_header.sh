#!/usr/bin/env bash
# Prints the C header. To renew it: scripts/c_header.sh > crates/capi/include/mcmc.h
set -euo pipefail
cd "$(dirname "$0")/../crates/capi"
copy=$(mktemp -d)
trap 'rm -r "$copy"' EXIT
# Debian 12's cbindgen knows the attribute only as it was written before Rust 2024.
for file in src/*.rs; do
    sed 's/#\[unsafe(no_mangle)\]/#[no_mangle]/' "$file" > "$copy/${file#src/}"
done
cbindgen --quiet --config cbindgen.toml "$copy/lib.rs"
