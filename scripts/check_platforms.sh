#!/usr/bin/env bash
# Checks other platforms from x86-64 Linux. Name the checks, or none for all three:
#   compile    the command, the C library and both packages pass `cargo check` for macOS on Arm and Windows
#   numerics   the tests of numerics pass on Arm Linux
#   draws      whole fits on Arm Linux have the same bits as here
# The last two need qemu-user and gcc-aarch64-linux-gnu. rustup adds any target that is missing.
# NATIVE and ARM may name binaries that are built already.
set -euo pipefail
cd "$(dirname "$0")/.."

arm=aarch64-unknown-linux-gnu
emulator=(qemu-aarch64 -L /usr/aarch64-linux-gnu)
export CARGO_TARGET_AARCH64_UNKNOWN_LINUX_GNU_LINKER=aarch64-linux-gnu-gcc
export CARGO_TARGET_AARCH64_UNKNOWN_LINUX_GNU_RUNNER=${emulator[*]}
built=${CARGO_TARGET_DIR:-target}
runs=$(mktemp -d)
trap 'rm -r "$runs"' EXIT

# A model in examples/models, its data, and options.
fits=(
    "eight_schools.stan eight_schools.json --kernel auto"
    "eight_schools.stan eight_schools.json --kernel nuts --no-whitening --draws 100"
    "eight_schools.stan eight_schools.json --kernel gibbs --draws 100"
    "rentals_overdispersed.stan rentals.csv --kernel hmc --draws 100"
    "rentals_poisson.stan rentals.csv --kernel mh --draws 200"
    "counts_overdispersed.stan counts.json --kernel ensemble --draws 100"
    "counts_poisson.stan counts.json --kernel tempering --draws 50"
    "change_point.stan change_point.json --kernel auto --draws 100"
    "spike_and_slab.stan spike_and_slab.json --kernel auto --draws 50 --warmup 200"
    "occupancy.bug occupancy.R --kernel auto --draws 50"
    "survival.bug survival.R --kernel auto --draws 50"
    "period_aliases.stan period_aliases.json --kernel auto --draws 50"
)

need() {
    [[ -d $(rustc --print target-libdir --target "$1") ]] || rustup target add "$1"
}

compile() {
    for target in aarch64-apple-darwin x86_64-pc-windows-msvc; do
        need $target
        cargo check --release --locked --target $target -p mcmc-engine-cli -p mcmc-engine-capi \
            -p mcmc-engine-r -p mcmc-engine-python --features mcmc-engine-python/extension
    done
}

numerics() {
    need $arm
    cargo test --release --locked --target $arm -p mcmc-numerics --lib
}

native() { "${NATIVE:-$built/release/mcmc-engine}" "$@"; }
emulated() { "${emulator[@]}" "${ARM:-$built/$arm/release/mcmc-engine}" "$@"; }

# An export has the digits that give back every bit.
compare() {
    for side in native emulated; do
        $side export "$runs/$side" --quiet --overwrite --output "$runs/$side.csv"
    done
    cmp "$runs/native.csv" "$runs/emulated.csv"
    echo "the same $(($(wc -l <"$runs/native.csv") - 1)) draws: $1"
}

draws() {
    [[ ${NATIVE:-} ]] || cargo build --release --locked
    [[ ${ARM:-} ]] || { need $arm && cargo build --release --locked --target $arm; }
    for fit in "${fits[@]}"; do
        read -ra words <<<"$fit"
        for side in native emulated; do
            $side sample "examples/models/${words[0]}" --data "examples/models/${words[1]}" \
                "${words[@]:2}" --seed 1 --quiet --no-summary --overwrite --output "$runs/$side"
        done
        compare "$fit"
    done
    native resume "$runs/emulated" --draws 80 --quiet --no-summary
    emulated resume "$runs/native" --draws 80 --quiet --no-summary
    compare "the last, each extended on the other processor"
}

(($#)) || set -- compile numerics draws
for check; do
    case $check in
        compile | numerics | draws) "$check" ;;
        *) echo "usage: $0 [compile] [numerics] [draws]" >&2 && exit 2 ;;
    esac
done
