#!/usr/bin/env bash
# Data frames as R and pandas write them are read right, or refused with their cause.
set -euo pipefail

packages=(r-base-core r-cran-readr r-cran-data.table r-cran-jsonlite)
dpkg -s "${packages[@]}" >/dev/null 2>&1 ||
    { apt-get update -qq && apt-get install -y -qq --no-install-recommends "${packages[@]}"; }
"$PYTHON" scripts/check_frames.py target/debug/mcmc-engine
