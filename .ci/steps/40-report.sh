#!/usr/bin/env bash
# The HTML report works offline in a real browser.
set -euo pipefail

command -v chromium >/dev/null || { apt-get update -qq && apt-get install -y -qq chromium; }
"$PYTHON" scripts/check_report.py
