#!/usr/bin/env python3
"""Put the test models of Stan's compiler to the parser and the type checker.

    scripts/check_stanc.py CLONE

CLONE is a git clone of stan-dev/stanc3; a bare one will do. The good models have no data, so
they are not run. The exit status is 1 if one is refused, unless it needs external C++ or an
embedded Laplace approximation or is empty. The bad models that pass are listed: many use syntax
that Stan has removed, or break a rule that only its C++ needs.
"""

import argparse
import io
import json
import os
import subprocess
import sys
import tarfile
import tempfile
from collections import Counter
from pathlib import Path

TESTS = "test/integration"
ABSENT = "absent-data.json"
EXCUSES = ["external C++", "Laplace approximations", "found the end of the file"]


def refusal(engine: str, model: Path) -> str | None:
    """Why the model is refused. One that passes gets as far as the data file, which is absent."""
    command = [engine, "check", str(model), "--data", ABSENT, "--quiet", "--log-format", "json"]
    done = subprocess.run(command, capture_output=True, text=True, check=False, timeout=60)
    if done.returncode != 2:
        sys.exit(f"{model}: exit status {done.returncode}\n{done.stderr}")
    error = json.loads(done.stderr.splitlines()[-1])
    return None if ABSENT in error["message"] else f"{error['message']} [{error['help']}]"


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("clone", type=Path)
    parser.add_argument("--engine", default=os.getenv("MCMC_ENGINE", "target/release/mcmc-engine"))
    arguments = parser.parse_args()
    export = ["git", "-C", str(arguments.clone), "archive", "HEAD", f"{TESTS}/good", f"{TESTS}/bad"]
    archive = subprocess.run(export, capture_output=True, check=True).stdout
    counts: Counter[str] = Counter()
    with tempfile.TemporaryDirectory() as folder, tarfile.open(fileobj=io.BytesIO(archive)) as tar:
        tar.extractall(folder, filter="data")
        tests = Path(folder, TESTS)
        for model in sorted(tests.rglob("*.stan")):
            name, cause = model.relative_to(tests), refusal(arguments.engine, model)
            verdict = "refused" if cause else "accepted"
            if name.parts[0] == "good" and cause:
                verdict += next((f": {one}" for one in EXCUSES if one in cause), "")
            kind = f"{name.parts[0]}, {verdict}"
            counts[kind] += 1
            if kind in ("good, refused", "bad, accepted"):
                print(f"{kind}: {cause.removeprefix(f'{tests}/') if cause else name}")
    for kind, count in sorted(counts.items()):
        print(f"{count:5} {kind}")
    return int(counts["good, refused"] > 0)


if __name__ == "__main__":
    sys.exit(main())
