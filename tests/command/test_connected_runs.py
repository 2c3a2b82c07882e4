"""A model with named ranges, through the command line."""

import re
from pathlib import Path

import numpy as np
import pytest

from project import QUIET, logged_runs, read_csv


def test_overrides_tune_a_named_range_and_the_folder_runs_again(project):
    overrides = "space.noise.prior=power-law", "space.per_acid.range=positive", "space.base.stop=0"
    (result,) = project.results("experiment=stack-loss", *overrides, *QUIET)
    assert result["posterior"]["per_acid"]["interval"][0] > 0
    assert result["posterior"]["base"]["interval"][1] < 0
    folder = Path(result["folder"])
    (again,) = project.results(str(folder / "experiment.yaml"), *QUIET)
    assert again["posterior"] == result["posterior"]
    rows = [row for row in read_csv(folder / "posterior.csv") if row["axis"] == "noise"]
    values, mass = np.array([[row["value"], row["probability"]] for row in rows], dtype=float).T
    assert mass.sum() == pytest.approx(1)
    assert mass @ values == pytest.approx(result["posterior"]["noise"]["mean"], rel=2e-3)


def test_only_supported_digits_are_shown_and_the_error_is_logged(project):
    printed = project.run("experiment=stack-loss", "plots=false", "checks=false").stdout
    # Least squares gives -39.9197. With an sd of 13.1, no fourth decimal can be supported.
    shown = next(line for line in printed.splitlines() if "base" in line).split()[1]
    assert float(shown) == pytest.approx(-39.9197, abs=0.02)
    assert len(shown.partition(".")[2]) < 4
    assert "Estimated error in a mean" in printed
    (run,) = logged_runs(project.uri)
    assert 0 < run.data.metrics["error"] < 0.01
    assert "No check was made" in run.data.tags["mlflow.note.content"]
    table = project.run("-m", "experiment=stack-loss", "level=0.8,0.9", *QUIET).stdout
    assert len(re.findall(r"-39\.9\d{0,2} ", table)) == 2


def test_a_check_that_cannot_be_made_shows_wherever_warnings_do(project):
    names = [f"b{i}" for i in range(11)]
    axes = "".join(f"  {name}: {{start: 0, stop: 1, points: 2}}\n" for name in names)
    term = f"{{kind: normal, mean: {' + '.join(names)}, sd: 1}}"
    project.write("wide.yaml", f"space:\n{axes}likelihood: {term}\nobservations: [5]\n")
    assert "unchecked" in project.run("-m", "wide.yaml", "level=0.8,0.9", "plots=false").stdout
    assert all(
        "unchecked" in run.data.tags["bayesrun.warnings"] for run in logged_runs(project.uri)
    )
    (table,) = project.outputs.glob("wide/*/sweep.csv")
    assert all("unchecked" in row["warnings"] for row in read_csv(table))
    assert "unchecked" in table.with_name("report.html").read_text()
