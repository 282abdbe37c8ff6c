#!/usr/bin/env python3
"""Open reports of simulated runs in headless Chromium, and check that they work offline.

Each page must raise no error, request nothing, draw every plot inside its frame, show users' text
as text, filter by name and save a plot as SVG.
"""

import argparse
import shutil
import subprocess
import sys
import tempfile
from collections.abc import Callable
from pathlib import Path
from xml.etree import ElementTree

import numpy as np
from numpy.typing import NDArray
from playwright.sync_api import Browser, Page, sync_playwright

Draws = dict[str, NDArray[np.floating]]
MARKUP = "<img src=missing.png onerror=throw(1)>"
MODEL = """data { vector[6] y; array[6] int k; }
parameters { real mu; real<lower=0, upper=1> p; }
model { mu ~ normal(0, 1); y ~ normal(mu, 1); k ~ bernoulli(p); }
"""

# A plot counts as drawn if a mark of its data, as opposed to its axes, has an extent.
BLANK_PLOTS = """() => [...document.querySelectorAll("figure svg")].filter(svg => {
    svg.scrollIntoView();
    const frame = svg.getBoundingClientRect();
    const marks = [...svg.querySelectorAll("path[transform]")].map(x => x.getBoundingClientRect());
    const inside = box => box.left >= frame.left && box.right <= frame.right
        && box.top >= frame.top && box.bottom <= frame.bottom;
    return !marks.some(box => box.width > 10) || !marks.every(inside);
}).map(svg => svg.getAttribute("aria-label"))"""


def autoregression(rng: np.random.Generator, chains: int, draws: int) -> NDArray[np.float64]:
    values = rng.normal(size=(chains, draws))
    for draw in range(1, draws):
        values[:, draw] = 0.28 * values[:, draw - 1] + 0.96 * values[:, draw]
    return values


def healthy(rng: np.random.Generator) -> Draws:
    return {
        "mu": 4 + 3 * autoregression(rng, 4, 1000),
        "sigma": np.exp(0.4 * autoregression(rng, 4, 1000)),
        MARKUP: 1e-7 * autoregression(rng, 4, 1000),
    }


def funnel(rng: np.random.Generator) -> Draws:
    tau = np.exp(1.5 * autoregression(rng, 16, 500))
    return {
        "tau": tau,
        "theta": tau * autoregression(rng, 16, 500),
        "divergent__": 1.0 * (tau < 0.05 * rng.uniform(size=tau.shape)),
    }


def discrete(rng: np.random.Generator) -> Draws:
    return {
        "label": 1.0 + (autoregression(rng, 8, 500) > 0.5),
        "count": 1.0 * rng.poisson(6, size=(8, 500)),
    }


def many_chains(rng: np.random.Generator) -> Draws:
    stray = autoregression(rng, 256, 100)
    stray[140:150] += 5
    return {"mixed": autoregression(rng, 256, 100), "stray": stray}


CASES: list[tuple[Callable[[np.random.Generator], Draws], str]] = [
    (healthy, "Converged"),
    (funnel, "Doubtful"),
    (discrete, "Converged"),
    (many_chains, "Not converged"),
]


def write_report(engine: Path, draws: Draws, report: Path) -> None:
    chain, draw = np.indices(next(iter(draws.values())).shape) + 1
    table = report.with_suffix(".csv")
    rows = np.column_stack(
        [np.ravel(x) for x in (chain, draw)] + [x.ravel() for x in draws.values()]
    )
    np.savetxt(table, rows, "%.10g", ",", header=",".join(["chain", "draw", *draws]), comments="")
    subprocess.run([engine, "report", table, "--output", report], check=True)


def control_faults(page: Page, name: str) -> list[str]:
    faults = []
    page.fill("#filter", name)
    if page.locator("#summary tbody tr:visible, section:visible").count() != 2:
        faults.append(f"filtering for {name} does not leave one row and one section")
    with page.expect_download() as download:
        page.locator("section:visible button").first.click()
    if not ElementTree.parse(download.value.path()).getroot().tag.endswith("}svg"):
        faults.append("the saved plot is not SVG")
    return faults


def page_faults(browser: Browser, report: Path, draws: Draws, verdict: str) -> list[str]:
    page = browser.new_page(viewport={"width": 1240, "height": 900}, offline=True)
    faults: list[str] = []
    requests: list[str] = []
    page.on("pageerror", lambda error: faults.append(f"script error: {error}"))
    page.on("console", lambda message: faults.append(f"console: {message.text}"))
    page.on("request", lambda request: requests.append(request.url))
    page.goto(report.as_uri())

    names = [name for name in draws if not name.endswith("__")]
    if not page.inner_text("#verdict").startswith(verdict):
        faults.append(f"the verdict is not {verdict}")
    if page.locator("h3 span:first-child").all_text_contents() != names:
        faults.append("the variables' names are not shown as they were written")
    if page.locator("section svg").count() != 4 * len(names):
        faults.append("a variable lacks one of its four plots")
    faults += [f"not drawn: {plot}" for plot in page.evaluate(BLANK_PLOTS)]
    faults += control_faults(page, names[1])
    faults += [f"requested {url}" for url in requests if url != report.as_uri()]
    page.close()
    return faults


def check_faults(browser: Browser, engine: Path, folder: Path) -> list[str]:
    """The checks of a model against its data, which only a run directory has."""
    model, run, report = (folder / name for name in ("checked.stan", "checked", "checked.html"))
    model.write_text(MODEL)
    data = ["--set", "y=[9.1,10.4,8.7,11.2,9.9,10.6]", "--set", "k=[0,1,1,0,1,1]"]
    options = ["--seed", "1", "--output", str(run), "--overwrite", "--no-summary"]
    subprocess.run([engine, "sample", model, *data, *options], check=True)
    subprocess.run([engine, "report", run, "--output", report], check=True)
    page = browser.new_page(viewport={"width": 1240, "height": 900}, offline=True)
    page.goto(report.as_uri())
    faults = [f"not drawn: {plot}" for plot in page.evaluate(BLANK_PLOTS)]
    if page.locator(".outcome svg").count() != 4:
        faults.append("an outcome lacks one of its two plots")
    if page.locator("#sensitivity tr.short td:first-child").all_text_contents()[:1] != ["mu"]:
        faults.append("the prior of mu is not shown in conflict")
    page.close()
    return faults


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--engine", type=Path, default=Path("target/debug/mcmc-engine"))
    parser.add_argument("--chromium", default=shutil.which("chromium"), help="the browser's path")
    parser.add_argument("--keep", type=Path, metavar="DIR", help="keep the reports here")
    args = parser.parse_args()

    failed = False
    with tempfile.TemporaryDirectory() as scratch, sync_playwright() as playwright:
        folder = (args.keep or Path(scratch)).resolve()
        folder.mkdir(parents=True, exist_ok=True)
        browser = playwright.chromium.launch(executable_path=args.chromium)
        for simulate, verdict in CASES:
            draws, report = simulate(np.random.default_rng(1)), folder / f"{simulate.__name__}.html"
            write_report(args.engine, draws, report)
            faults = page_faults(browser, report, draws, verdict)
            print(f"{simulate.__name__}: {'; '.join(faults) or 'ok'}")
            failed |= bool(faults)
        faults = check_faults(browser, args.engine, folder)
        print(f"checks: {'; '.join(faults) or 'ok'}")
    return int(failed or bool(faults))


if __name__ == "__main__":
    sys.exit(main())
