"""Redraws the documentation's images from the product itself. The screenshot needs chromium."""

import contextlib
import os
import re
import shutil
import subprocess
import sys
import tempfile
from pathlib import Path

import numpy as np
from matplotlib.figure import Figure
from PIL import Image
from playwright.sync_api import sync_playwright

import bayesrun

DOCS = Path(__file__).parent.absolute()
IMAGES = DOCS / "images"
FIGURES = "posterior|joint|trace|prediction|scores"


def keep(source, name):
    Image.open(source).convert("RGB").quantize(128).save(IMAGES / f"{name}.png", optimize=True)


def folder_of(*arguments):
    return Path(bayesrun.run(*arguments)[0].to_dict()["folder"])


def run_figures():
    pages = "".join(page.read_text() for page in [*DOCS.glob("*.md"), DOCS.parent / "README.md"])
    for experiment, figure in set(re.findall(rf"images/([\w-]+)-({FIGURES})\.png", pages)):
        folder = folder_of(f"experiment={experiment}", "tracking.enabled=false")
        keep(folder / f"{figure}.png", f"{experiment}-{figure}")


def limits():
    figure = Figure((9.6, 3.8), layout="constrained")
    stops = np.geomspace(100, 100_000, 25).round().tolist()
    for axes, seen in zip(figure.subplots(ncols=2), ([60, 30, 90], [60]), strict=True):
        for prior, colour in (("uniform", "#0072B2"), ("power-law", "#D55E00")):
            spaces = [{"fleet": {"start": 1, "stop": stop, "step": 1}} for stop in stops]
            problem = {"prior": prior, "likelihood": "uniform-serial", "observations": seen}
            results = [bayesrun.infer(problem | {"space": space}).to_dict() for space in spaces]
            means = np.array([result["posterior"]["fleet"]["mean"] for result in results])
            warned = [any(w["code"] == "grid-limit" for w in r["warnings"]) for r in results]
            axes.plot(stops, means, color=colour, label=f"{prior} prior")
            axes.plot(
                np.compress(warned, stops), means[warned], "ko", ms=4, label="grid-limit warns"
            )
        axes.set(xscale="log", xlabel="stop", ylabel="mean of fleet", title=f"Having seen {seen}")
        axes.spines[["top", "right"]].set_visible(False)
    axes.set(yscale="log")
    lines, labels = axes.get_legend_handles_labels()
    legend = dict(zip(labels, lines, strict=True))
    figure.legend(legend.values(), legend, loc="outside lower center", ncols=3, frameon=False)
    figure.savefig("limits.png", dpi=100)
    keep("limits.png", "limits")


def spacing():
    folder = folder_of(
        "-m", "experiment=coin-bias", "space.p.points=11,21,auto", "tracking.enabled=false"
    )
    keep(folder.parent / "posteriors.png", "spacing")


def comparison():
    keep(folder_of("-m", "experiment=locomotive").parent / "summaries.png", "locomotive-summaries")
    command = [sys.executable, "-m", "bayesrun", "ui"]
    with (
        subprocess.Popen(command, stdout=subprocess.PIPE, text=True) as ui,
        sync_playwright() as playwright,
    ):
        try:
            link = ui.stdout.readline().split()[-1]
            browser = playwright.chromium.launch(executable_path=shutil.which("chromium"))
            page = browser.new_page(viewport={"width": 1500, "height": 740})
            page.goto(f"{link}&compareRunsMode=CHART")
            page.wait_for_selector(".js-plotly-plot .scatterlayer .trace")
            page.locator('[data-component-id*="assistant"][data-component-id*="close"]').click()
            page.mouse.move(0, 0)
            page.wait_for_timeout(3000)
            page.screenshot(path="mlflow.png")
        finally:
            ui.terminate()
    keep("mlflow.png", "mlflow")


if __name__ == "__main__":
    os.environ.pop("MLFLOW_TRACKING_URI", None)
    with tempfile.TemporaryDirectory() as scratch, contextlib.chdir(scratch):
        for draw in (run_figures, limits, spacing, comparison):
            draw()
