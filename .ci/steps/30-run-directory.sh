#!/usr/bin/env bash
# Other tools read a run and its exports, and a killed run resumes with the same bits.
set -euo pipefail

"$PYTHON" scripts/check_exports.py target/debug/mcmc-engine
"$PYTHON" scripts/check_kills.py target/debug/mcmc-engine
