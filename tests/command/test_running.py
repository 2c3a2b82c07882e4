"""One command at a time: its terminal, its folder and its run in MLflow."""

import json
import os
import select
import subprocess
import sys
from pathlib import Path

import jsonschema
import pytest

import bayesrun
from bayesrun import yaml_text
from project import (
    COMMAND,
    LOCOMOTIVE,
    QUIET,
    ROOT,
    Project,
    logged_runs,
    mlflow_client,
    read_csv,
    wait_for,
)

EXPERIMENTS = sorted((ROOT / "conf/experiment").glob("*.yaml"))
# Think Bayes, the locomotive problem.
TABLE = [151.8496, 164.3056, 171.3382, 130.7085, 133.2752, 133.9975, 134.2120, 134.2435]


def test_the_main_job(project):
    done = project.run("-m", "experiment=locomotive")
    assert done.stderr == ""
    assert "stop matters with prior=uniform" in done.stdout
    assert "stop hardly matters with prior=power-law" in done.stdout
    assert "drives these Bayes factors" in done.stdout
    assert [path.name for path in project.folder.iterdir()] == ["outputs"]

    runs, (summary,) = logged_runs(project.uri), logged_runs(project.uri, summaries=True)
    assert [round(run.data.metrics["fleet/mean"], 4) for run in runs] == TABLE
    assert {run.info.status for run in [*runs, summary]} == {"FINISHED"}
    assert len({run.data.tags["bayesrun.sweep"] for run in [*runs, summary]}) == 1
    assert len({run.data.tags["mlflow.runColor"] for run in runs}) == 8
    first, client = runs[0], mlflow_client(project.uri)
    assert first.info.run_name == "uniform stop=500"
    assert first.data.params.items() >= {"prior": "uniform", "space.fleet.stop": "500"}.items()
    assert first.data.tags["mlflow.note.content"].startswith("**fleet**: mean 151.8496")
    assert "grid-limit" in first.data.tags["mlflow.note.content"]
    trace = client.get_metric_history(first.info.run_id, "trace/fleet/mean")
    assert [point.value for point in trace][::3] == pytest.approx([250.5, TABLE[0]], abs=1e-4)
    curve = client.get_metric_history(first.info.run_id, "curve/fleet")
    assert max(curve, key=lambda point: point.value).step == 90

    (sweep,) = (project.outputs / "locomotive").iterdir()
    assert [round(float(row["fleet/mean"]), 4) for row in read_csv(sweep / "sweep.csv")] == TABLE
    for run, folder, needed in [
        (first, project.finished_folders()[0], {"posterior.csv", "trace.csv", "posterior.png"}),
        (summary, sweep, {"sweep.csv", "report.html", "posteriors.png", "summaries.png"}),
    ]:
        files = {path.name for path in folder.glob("[!.]*") if path.is_file()}
        assert {found.path for found in client.list_artifacts(run.info.run_id)} == files >= needed


def test_one_run_prints_its_answer_and_where_to_look(project):
    out = project.run("experiment=locomotive", *QUIET).stdout
    (folder,) = project.finished_folders()
    assert "164.3056" in out
    assert "92 to 373" in out
    assert "space.fleet.stop=auto" in out
    assert str(folder.relative_to(project.folder)) in out
    assert sum(
        float(row["probability"]) for row in read_csv(folder / "posterior.csv")
    ) == pytest.approx(1)
    assert not (project.outputs / "mlflow.db").exists()


def test_impossible_data_is_a_failed_run(stored):
    error = stored.run("experiment=locomotive", "space.fleet.stop=80", fails=True).stderr
    assert "x = 90" in error
    assert "stop=auto" in error
    assert [run.info.status for run in logged_runs(stored.uri)] == ["FAILED"]


@pytest.mark.parametrize("path", EXPERIMENTS, ids=lambda path: path.stem)
def test_each_shipped_experiment_runs_and_its_saved_copy_repeats_it(project, path):
    (result,) = bayesrun.run(f"experiment={path.stem}", "tracking.enabled=false")
    first = result.to_dict()
    assert (Path(first["folder"]) / "posterior.png").stat().st_size > 5000
    assert first["checks_not_made"] == []
    assert path.stem == "locomotive" or not [w for w in first["warnings"] if "grid" in w["code"]]
    (again,) = bayesrun.run(Path(first["folder"], "experiment.yaml"), *QUIET)
    assert again.to_dict() | {"folder": "", "overrides": []} == first | {"folder": ""}


def test_a_run_keeps_the_data_that_it_used(stored):
    stored.write(
        "données 1.csv", "Yard;Kind;Serial\nA;steam;60\nB;steam;NA\nC;diesel;7\nD;Steam;90\n"
    )
    data = "observations={file: données 1.csv, columns: {x: Serial}, where: kind == 'steam'}"
    (first,) = stored.results("experiment=locomotive", data, "plots=false")
    assert (first["rows"], first["warnings"][0]["code"]) == (2, "rows-skipped")
    (dataset,) = [used.dataset for used in logged_runs(stored.uri)[0].inputs.dataset_inputs]
    assert (dataset.name, json.loads(dataset.profile)) == ("données 1.csv", {"num_rows": 2})
    (stored.folder / "données 1.csv").unlink()
    (again,) = stored.results(f"{first['folder']}/experiment.yaml", *QUIET)
    assert (again["posterior"], again["warnings"][0]["code"]) == (
        first["posterior"],
        "rows-skipped",
    )


ODD = ["../x", "<script>", "=1+1", "$a$", "P(lime)", "P[lime]", "\x1b[2J"]


def test_users_text_stays_text(stored):
    experiment = {
        "name": "../../<script>alert(1)</script>",
        "description": "![x](image.png) <img src=x>",
        "space": {"=cmd()": {"values": ODD}},
        "likelihood": {
            "kind": "categorical-bag",
            "counts": {label: [*range(1, 8)] for label in ODD},
        },
        "observations": ODD,
        "sweep": {"description": ["=1+1", "<script>x</script>"]},
    }
    done = stored.run("-m", stored.write("odd.yaml", yaml_text.dumps(experiment)))
    assert "\x1b" not in done.stdout
    assert done.stderr == ""
    assert sorted(
        path.name for path in stored.folder.parent.rglob("*") if "outputs" not in path.parts
    ) == sorted([stored.folder.name, "odd.yaml"])
    (report,) = stored.outputs.glob("*/[0-9]*/report.html")
    assert "<script" not in report.read_text()
    assert "<img src=x" not in report.read_text()
    for table in report.parent.rglob("*.csv"):
        rows = read_csv(table)
        assert not [cell for row in rows for cell in (*row, *row.values()) if cell.startswith("=")]
    metrics = logged_runs(stored.uri)[0].data.metrics
    assert len([key for key in metrics if key.startswith("predict/bayes/")]) == len(ODD)
    assert len([key for key in metrics if key.startswith("trace/_cmd")]) == len(ODD)


def test_json_is_all_that_reaches_standard_output(project):
    done = project.run(
        *project.troubled(), "--json", "-m", "level=0.5,0.8", "tracking.enabled=false"
    )
    assert [json.loads(line)["overrides"] for line in done.stdout.splitlines()] == [
        ["level=0.5"],
        ["level=0.8"],
    ]
    assert "chatter" in done.stderr


def test_python_runs_as_the_command_line_does(stored, capfd):
    results = bayesrun.run("-m", "experiment=locomotive", "prior=uniform", "plots=false")
    assert [round(r.to_dict()["posterior"]["fleet"]["mean"], 4) for r in results[:3]] == TABLE[:3]
    assert len(logged_runs(stored.uri)) == 5
    assert results[0].plot().axes[0].get_xlabel() == "fleet"
    assert "151.8496" in results[0]._repr_html_()
    assert "151.8496" in repr(results[0])
    assert capfd.readouterr() == ("", "")
    with pytest.raises(bayesrun.BayesrunError, match="x = 90") as caught:
        bayesrun.run("-m", "experiment=locomotive", "space.fleet.stop=80,500", *QUIET)
    assert len(caught.value.results) == 1


def test_infer_touches_no_file_and_no_heavy_library(project):
    script = f"""
import sys, yaml, bayesrun
bayesrun.infer(yaml.safe_load({LOCOMOTIVE!r})).to_dict()
print(sorted({{"hydra", "mlflow", "matplotlib", "pyarrow", "pandas"}} & set(sys.modules)))
"""
    assert subprocess.check_output([sys.executable, "-c", script], text=True) == "[]\n"
    assert not list(project.folder.iterdir())


def test_init_writes_a_file_that_runs_and_never_overwrites(project):
    project.run("init", "my study")
    assert len(project.results("-m", "my study.yaml", *QUIET)) == 2
    project.run("init", "tanks", "experiment=german-tanks")
    assert project.results("tanks", *QUIET)[0]["name"] == "tanks"
    assert "exists" in project.run("init", "my study", fails=True).stderr


def test_list_and_schema_know_built_in_and_loaded_plugins(project):
    study, *plugin = project.troubled()
    listed = project.run("list", *plugin).stdout
    assert [
        w for w in ("locomotive", "power-law", "alpha=1", "rate, act=fine") if w not in listed
    ] == []
    validator = jsonschema.Draft202012Validator(json.loads(project.run("schema", *plugin).stdout))
    validator.check_schema(validator.schema)
    for path in [*EXPERIMENTS, Path(study), ROOT / "runner/bayesrun/cli/starter.yaml"]:
        validator.validate(yaml_text.loads(path.read_text(), path.name))
    for wrong in ("prior: {kind: power-law, alhpa: 1}", "levle: 0.8", "predict: {ties: last}"):
        assert not validator.is_valid(yaml_text.loads(LOCOMOTIVE + wrong, "file"))


def test_hydras_own_options(project):
    shown = project.run("--cfg", "job", "experiment=locomotive", "prior=power-law").stdout
    assert yaml_text.loads(shown, "shown")["prior"] == {"kind": "power-law", "alpha": 1}
    assert (
        "joblib"
        in project.run("--cfg", "hydra", "-p", "hydra.launcher", "hydra/launcher=joblib").stdout
    )
    assert "experiment/candy" in project.run("experiment=candy", "--info", "defaults").stdout
    assert "complete -o" in project.run("-sc", "install=bash").stdout
    for typed, offered in [
        ("experiment=loc", "experiment=locomotive"),
        ("experiment=locomotive space.fleet.sto", "space.fleet.stop="),
    ]:
        assert project.run(
            "-sc", "query=bash", env={"COMP_LINE": f"bayesrun {typed}"}
        ).stdout.split() == [offered]
    assert project.run("--version").stdout == f"bayesrun {bayesrun.__version__}\n"
    assert not project.outputs.exists()


@pytest.mark.linux
def test_long_work_shows_progress_on_a_terminal(project):
    import pty

    screen, terminal = pty.openpty()
    project.write("hold", "")
    arguments = [
        *project.troubled(),
        "-m",
        "likelihood.act=wait,fine",
        "jobs=1",
        "tracking.enabled=false",
    ]
    with subprocess.Popen(
        [COMMAND, *arguments],
        stdout=subprocess.DEVNULL,
        stderr=terminal,
        env=os.environ | {"TERM": "xterm"},
    ):
        wait_for(Path("waiting").exists)
        seen = b""
        try:
            while b"Runs" not in seen:
                assert select.select([screen], [], [], 30)[0]
                seen += os.read(screen, 4096)
        finally:
            Path("hold").unlink()
    assert b"0%" in seen


@pytest.mark.linux
@pytest.mark.parametrize(
    "override",
    [
        "space.fleet.stop=1e12",
        "space={a: {start: 0, stop: 1, points: 2e8}, count: {start: 1, stop: 2e8, step: 1}}",
        "observations={simulate: {truth: prior, n: 1e6, histories: 1e6}}",
        "derived.y=" + "1+" * 5000 + "1",
        "observations=huge.csv",
        "experiment=huge.yaml",
    ],
    ids=["axis", "cells", "draws", "expression", "data file", "experiment file"],
)
def test_input_past_a_limit_is_refused_under_a_memory_cap(project, override):
    for name in ("huge.csv", "huge.yaml"):
        with Path(name).open("wb") as file:
            file.truncate(2**32)
    capped = ["prlimit", f"--data={2**30}"]
    error = project.run("experiment=locomotive", override, *QUIET, prefix=capped, fails=True).stderr
    assert "limit" in error or "over 2,000" in error


@pytest.mark.linux
def test_an_ascii_locale_copes_with_other_letters(tmp_path):
    project = Project(tmp_path)
    locale = {"LC_ALL": "C", "PYTHONUTF8": "0", "PYTHONCOERCECLOCALE": "0"}
    project.write("study.yaml", LOCOMOTIVE + "name: Züge\nsweep: {description: [größer, 列車]}")
    project.write("étude.yaml", "defaults: [study]\nsweep: {description: [größer, 列車]}")
    data = f"observations={project.write('série.csv', '60')}"
    assert len(project.results("-m", "study.yaml", env=locale)) == 2
    assert project.results("-m", "étude.yaml", data, env=locale)[0]["name"] == "étude"
