#!/usr/bin/env python3
"""Write a mixed data frame in every usual way from R and pandas, and check what the engine reads.

Each file must give the frame's values, or be refused with the cause that REFUSALS lists for it.
"""

import argparse
import json
import re
import subprocess
import sys
import tempfile
import warnings
from collections.abc import Callable
from fnmatch import fnmatch
from pathlib import Path

import pandas as pd

WHOLE = pd.DataFrame(
    {
        "y": [10.5, -2.25, 1234.5, 0.0625],
        "k": [1, 100000, 3, -2],
        "b": [True, False, True, False],
        "town": ["York", "Bath", "York", "Leeds"],
        "text": ["New York", 'say "hi" now', "a,b;c", "# 1 Zürich"],
        "day": pd.date_range("2020-01-01", periods=4),
        "gaps": [1.5, None, 3, None],
        "none": None,
        "x": [0.5, 1.5, 2.5, 3.5],
        "empty": "",
    }
)
PLAIN = WHOLE[["k", "y", "town", "day", "b", "gaps", "x"]]
# The same as in write_frames.R.
FRAMES = {
    "whole": WHOLE,
    "plain": PLAIN,
    "named": PLAIN.set_axis(list("pqrs")),
    "subset": PLAIN.iloc[[3, 1, 2]],
    "timed": PLAIN[["k", "y"]].assign(
        at=pd.date_range("2020-01-01 10:30", periods=4, freq="s"), x=PLAIN["x"]
    ),
    "factor": PLAIN.astype({"town": "category"}),
    "padded": WHOLE[["y", "x", "empty"]],
    "row": WHOLE.iloc[:1],
    "column": WHOLE[["y"]],
    "labels": WHOLE[["town"]],
    "gappy": WHOLE[["gaps"]],
}
WRITERS: dict[str, Callable[[pd.DataFrame], str]] = {
    "csv.csv": lambda d: d.to_csv(),
    "csv_no_index.csv": lambda d: d.to_csv(index=False),
    "csv_quoted.csv": lambda d: d.to_csv(quoting=1),
    "semicolon.csv": lambda d: d.to_csv(sep=";", decimal=","),
    "tab.tsv": lambda d: d.to_csv(sep="\t"),
    "space.txt": lambda d: d.to_csv(sep=" "),
    "space_no_index.txt": lambda d: d.to_csv(sep=" ", index=False),
    "string.txt": lambda d: d.to_string(),
    "json.json": lambda d: d.to_json(),
    "records.json": lambda d: d.to_json(orient="records", date_format="iso"),
    "lines.jsonl": lambda d: d.to_json(orient="records", lines=True, date_format="iso"),
    "index.json": lambda d: d.to_json(orient="index", date_format="iso"),
    "split.json": lambda d: d.to_json(orient="split", date_format="iso"),
    "table.json": lambda d: d.to_json(orient="table"),
    "values.json": lambda d: d.to_json(orient="values", date_format="iso"),
    "lists.json": lambda d: json.dumps(d.to_dict("list"), default=str),
}
TYPES = {"y": "real", "x": "real", "k": "int", "b": "int", "town": "int<lower=1, upper=J>"}

# The files that cannot be read, by patterns of their names, and the cause that must be given.
REFUSALS = {
    "*--saveRDS.*": "it is compressed",
    "*values.json": "no names for its columns",
    "*serialize.json": "serializeJSON",
    # Without quotes, a delimiter in text or an empty last cell leaves the columns in doubt.
    "whole--write.csv_bare.csv": "put quotes around text that has commas",
    "whole--write.table_bare.txt": "text with spaces and empty cells need quotes",
    "whole--pandas_string.txt": "text with spaces and empty cells need quotes",
    "row--write.table_bare.txt": "hold text with a space",
    "row--pandas_string.txt": "hold text with a space",
    "padded--pandas_string.txt": "a row with an empty cell",
    "padded--write.table*_bare.*": "and an empty one",
    "row--write.table_*_bare.*": "and an empty one",
    "whole--write.table_*_bare.*": "and an empty one",
}


def write_from_pandas(folder: Path) -> None:
    warnings.simplefilter("ignore")  # The default format of dates in JSON is to change.
    for frame, table in FRAMES.items():
        for writer, text_of in WRITERS.items():
            (folder / f"{frame}--pandas_{writer}").write_text(text_of(table), encoding="utf-8")


def read(binary: str, file: Path, types: dict[str, str]) -> list[list[float]] | str:
    """These columns as a model gets them, or the engine's refusal."""
    sizes = "int N; int J;" if "town" in types else "int N;"
    declarations = " ".join(f"array[N] {kind} {name};" for name, kind in types.items())
    prints = " ".join(f"print({name});" for name in types)
    model = file.parent.parent / "model.stan"
    model.write_text(f"data {{ {sizes} {declarations} }} transformed data {{ {prints} }}")
    line = [binary, "check", str(model), "--data", str(file), "--log-format", "json"]
    done = subprocess.run(line, capture_output=True, text=True, check=False)
    if done.returncode not in (0, 2):
        sys.exit(f"{file.name}: status {done.returncode}\n{done.stderr}")
    events = [json.loads(event) for event in done.stderr.splitlines()]
    if done.returncode:
        return str(events[-1]["message"])
    return [
        [float(cell) for cell in event["message"].strip("[]").split(",")]
        for event in events
        if event["event"] == "print"
    ]


def expected(column: pd.Series) -> list[float]:
    codes = pd.factorize(column, sort=True)[0] + 1
    return [float(value) for value in (codes if column.name == "town" else column)]


def fault(binary: str, file: Path) -> str | None:
    """What is wrong with the reading of a file, if anything is."""
    frame = FRAMES[file.name.split("--")[0]]
    types = {name: kind for name, kind in TYPES.items() if name in frame}
    cause = next((cause for name, cause in REFUSALS.items() if fnmatch(file.name, name)), None)
    if cause:
        found = read(binary, file, types or {"gaps": "real"})
        return None if cause in found else f"expected a refusal with `{cause}`, found {found}"
    if types and (found := read(binary, file, types)) != [expected(frame[name]) for name in types]:
        return f"found {found}"
    if "gaps" in frame and len(frame) > 1:
        found = read(binary, file, {"gaps": "real"})
        # Python's json and `to_string` write NaN, which is a number.
        if fnmatch(file.name, "*pandas_lists*") or fnmatch(file.name, "*pandas_string*"):
            is_right = str(found) == str([expected(frame["gaps"])])
        else:
            place = f"`gaps[{frame['gaps'].isna().argmax() + 1}]`"
            is_right = place in found and re.search("missing|empty cell", str(found)) is not None
        if not is_right:
            return f"expected a missing value in `gaps`, found {found}"
    return None


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("binary", help="the mcmc-engine command")
    binary = str(Path(parser.parse_args().binary).resolve())
    with tempfile.TemporaryDirectory() as root:
        folder = Path(root) / "frames"
        folder.mkdir()
        script = Path(__file__).with_name("write_frames.R")
        subprocess.run(["env", "LC_ALL=C.UTF-8", "Rscript", script, folder], check=True)
        write_from_pandas(folder)
        files = sorted(folder.iterdir())
        faults = [f"{file.name}: {found}" for file in files if (found := fault(binary, file))]
    if faults:
        sys.exit("\n".join(faults))
    refused = sum(any(fnmatch(file.name, name) for name in REFUSALS) for file in files)
    print(f"{len(files) - refused} files are read right, and {refused} refused with their cause")


if __name__ == "__main__":
    main()
