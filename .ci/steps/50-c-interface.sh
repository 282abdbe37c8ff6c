#!/usr/bin/env bash
# The header is current, and the C, C++, Fortran and Python examples find the right answer.
set -euo pipefail

for tool in cbindgen gfortran g++; do
    command -v "$tool" >/dev/null || { apt-get update -qq && apt-get install -y -qq "$tool"; }
done
scripts/c_header.sh | diff crates/capi/include/mcmc.h -

# `cargo test` has left the libraries here.
libraries=$PWD/target/debug/deps
include=crates/capi/include
out=$(mktemp -d)
trap 'rm -r "$out"' EXIT
strict=(-Wall -Wextra -Werror -pedantic -I "$include")
shared=(-L "$libraries" -lmcmc "-Wl,-rpath,$libraries")
cc -std=c99 "${strict[@]}" examples/c/decay.c "$libraries/libmcmc.a" -lm -lpthread -ldl -o "$out/c"
g++ -x c++ "${strict[@]}" examples/c/decay.c "${shared[@]}" -o "$out/c++"
cc -std=c99 "${strict[@]}" examples/c/counts.c "${shared[@]}" -o "$out/counts"
gfortran -std=f2018 -J "$out" "$include/mcmc.f90" examples/fortran/decay.f90 "${shared[@]}" \
    -o "$out/fortran"

# The posterior mean by quadrature, and four standard errors at the target ESS of 1,000.
check() {
    "$@" | tee "$out/output"
    awk '/^half-life/ { found = ($2 - 2.7479) ^ 2 < (4 * 0.189 / sqrt(1000)) ^ 2 } END { exit !found }' \
        "$out/output"
}
check "$out/c" "$out/checkpoint"
# This one resumes the finished run.
check "$out/c++" "$out/checkpoint"
check "$out/counts" "$out/run"
check "$out/fortran"
check "$PYTHON" examples/python/decay.py "$libraries/libmcmc.so"
