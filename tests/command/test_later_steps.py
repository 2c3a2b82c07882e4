"""Whatever fails after the answer is known, the answer is saved and logged."""

import json

import pytest

from project import artifact_names, logged_runs, statuses

pytestmark = pytest.mark.linux
# A plugin file runs in the command's own process, so it can break the libraries there.
BROKEN = """\
import os
from bayesrun.plugin import Likelihood

class Unused(Likelihood):
    kind = "unused"
    def log_density(self, x):
        return x

def fail(*_, **__):
    {action}

import {module} as module
module.{name} = fail
"""


def breaking(project, module, name, action="raise RuntimeError('no ink')"):
    text = BROKEN.format(module=module, name=name, action=action)
    return "--plugin", project.write("broken.py", text)


def assert_saved_and_logged(project, count):
    results = [json.loads((f / "result.json").read_text()) for f in project.finished_folders()]
    assert [round(r["posterior"]["fleet"]["mean"], 4) for r in results] == [164.3056] * count
    assert statuses(project.uri) == ["FINISHED"] * count
    for run in logged_runs(project.uri):
        assert round(run.data.metrics["fleet/mean"], 4) == 164.3056
        assert "result.json" in artifact_names(project.uri, run)


@pytest.mark.parametrize(
    ("module", "name", "lost", "kept"),
    [
        ("bayesrun.figures.run.prediction", "panels", "prediction.png", "posterior.png"),
        ("bayesrun.inference.solution", "trace", "trace.csv", "prediction.png"),
    ],
)
def test_a_file_that_fails_costs_only_itself(stored, module, name, lost, kept):
    plugin = breaking(stored, module, name)
    error = stored.run("experiment=locomotive", *plugin, may_lack_files=True).stderr
    assert f"{lost} could not be made (RuntimeError: no ink)" in error
    assert_saved_and_logged(stored, 1)
    (folder,), (run,) = stored.finished_folders(), logged_runs(stored.uri)
    assert ((folder / lost).exists(), (folder / kept).exists()) == (False, True)
    assert lost in run.data.tags["mlflow.note.content"]


def test_a_sweep_that_cannot_draw_still_compares(stored):
    plugin = breaking(stored, "matplotlib.figure", "Figure.__init__")
    done = stored.run("-m", "experiment=locomotive", "level=0.5,0.9", *plugin, may_lack_files=True)
    assert done.stderr.count("posterior.png could not be made") == 1
    assert "summaries.png could not be made" in done.stderr
    assert_saved_and_logged(stored, 2)
    (summary,) = logged_runs(stored.uri, summaries=True)
    assert set(artifact_names(stored.uri, summary)) == {"report.html", "run.json", "sweep.csv"}


def test_a_worker_that_dies_while_drawing_leaves_its_result(stored):
    plugin = breaking(
        stored, "bayesrun.figures.run.prediction", "panels", "os.kill(os.getpid(), 9)"
    )
    done = stored.run("-m", "experiment=locomotive", "level=0.5,0.9", *plugin, may_lack_files=True)
    assert "figures could not be made (signal SIGKILL)" in done.stderr
    assert_saved_and_logged(stored, 2)


@pytest.mark.parametrize("flags", [[], ["--json"]])
@pytest.mark.parametrize(
    ("redirection", "words", "fails"),
    [
        (">&-", "stdout is closed", False),
        (">&- 2>&- <&-", "", False),
        (">/dev/full", "Cannot print: No space left", True),
    ],
)
def test_output_that_cannot_be_written(stored, flags, redirection, words, fails):
    shell = "sh", "-c", f'exec "$@" {redirection}', "sh"
    done = stored.run("experiment=locomotive", "plots=false", *flags, prefix=shell, fails=fails)
    assert words in done.stderr
    assert_saved_and_logged(stored, 1)


def test_a_reader_that_leaves_costs_nothing(stored):
    process = stored.start("experiment=locomotive", "plots=false")
    process.stdout.close()
    assert process.wait(120) == 0
    assert statuses(stored.uri) == ["FINISHED"]
