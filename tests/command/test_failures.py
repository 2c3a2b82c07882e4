"""Failed jobs, interruptions and --resume, on real processes and a real store."""

import os
import signal
import sqlite3
from contextlib import closing

import pytest

import bayesrun
from project import (
    TROUBLE,
    Project,
    family,
    is_alive,
    logged_runs,
    mlflow_client,
    read_csv,
    statuses,
    wait_for,
)

pytestmark = pytest.mark.linux


def test_each_failure_costs_only_its_own_run(stored):
    arguments = *stored.troubled(), "-m", "likelihood.act=raise,die,fine,exit,wait", "jobs=1"
    error = stored.run(*arguments, fails=True).stderr
    assert [
        w for w in ("the plugin broke", "SIGKILL", "SystemExit", "3 of 5") if w not in error
    ] == []
    expected = ["FAILED", "FAILED", "FINISHED", "FAILED", "FINISHED"]
    assert statuses(stored.uri) == expected
    (table,) = stored.outputs.glob("study/*/sweep.csv")
    assert [row["status"] for row in read_csv(table)] == expected

    stored.write("spare", "")
    stored.run(*arguments, "--resume", fails=True)
    assert statuses(stored.uri) == ["FAILED", "FINISHED", "FINISHED", "FAILED", "FINISHED"]
    assert len(logged_runs(stored.uri, summaries=True)) == 1


def test_an_invalid_job_stops_the_sweep_before_it_starts(project):
    project.run("-m", "experiment=locomotive", "level=0.5,2", fails=True)
    assert not project.outputs.exists()


def test_resume_redoes_only_what_changed(stored):
    study, *plugin = stored.troubled()
    stored.write("waits.csv", "1\n2\n")

    def folders(*arguments):
        results = stored.results(
            study, *plugin, "-m", "--resume", "observations=waits.csv", *arguments
        )
        return [result["folder"] for result in results]

    first = folders("level=0.5,0.6")
    wider = folders("level=0.5,0.6,0.7")
    assert wider[:2] == first
    assert statuses(stored.uri) == ["FINISHED"] * 3
    assert len({run.data.tags["bayesrun.sweep"] for run in logged_runs(stored.uri)}) == 1
    assert len(read_csv((stored.folder / wider[2]).parent / "sweep.csv")) == 3
    stored.write("waits.csv", "1\n3\n")
    new_data = folders("level=0.5,0.6", "tracking.enabled=false")
    stored.write("trouble.py", TROUBLE + "# edited\n")
    new_plugin = folders("level=0.5,0.6", "tracking.enabled=false")
    assert len({*first, *new_data, *new_plugin}) == 6


def test_a_new_version_is_not_resumed(project, monkeypatch):
    arguments = "experiment=locomotive", "--resume", "tracking.enabled=false", "plots=false"
    folders = [bayesrun.run(*arguments)[0].to_dict()["folder"] for _ in range(2)]
    monkeypatch.setattr("bayesrun.execution.plan.__version__", "99")
    assert folders[0] == folders[1] != bayesrun.run(*arguments)[0].to_dict()["folder"]


@pytest.mark.parametrize("number", [signal.SIGINT, signal.SIGTERM])
def test_a_signal_stops_a_sweep_and_keeps_what_finished(stored, number):
    arguments = *stored.troubled(), "-m", "likelihood.act=a,b,wait,c", "jobs=1"
    stored.write("hold", "")
    process = stored.start(*arguments, process_group=0)
    wait_for(lambda: len(list(stored.outputs.glob("study/*/*/.logged"))) == 2)
    wait_for((stored.folder / "waiting").exists)
    members = family(process)
    os.killpg(process.pid, number)
    _, error = process.communicate(timeout=60)
    assert process.returncode == 128 + number
    assert "2 of 4" in error
    assert "Traceback" not in error
    assert not any(map(is_alive, members))
    assert statuses(stored.uri) == ["FINISHED"] * 2
    (stored.folder / "hold").unlink()
    assert "2 of 4 runs had already finished" in stored.run(*arguments, "--resume").stdout
    assert statuses(stored.uri) == ["FINISHED"] * 4


def has_running_run(project):
    if not (database := project.outputs / "mlflow.db").exists():
        return False
    with closing(sqlite3.connect(database, timeout=30)) as connection:
        return connection.execute("SELECT 1 FROM runs WHERE status = 'RUNNING'").fetchone()


def test_resume_makes_good_a_kill_at_any_stage(project):
    arguments = (
        "-m",
        "experiment=candy",
        "observations.simulate.seed=range(12)",
        "plots=false",
        "--resume",
    )
    stages = [
        lambda: any(project.outputs.glob(".mlflow.db.scratch*")),
        lambda: has_running_run(project),
        lambda: len(list(project.outputs.glob("candy/*/*/.logged"))) >= 4,
    ]
    for stage in stages:
        process = project.start(*arguments)
        wait_for(stage)
        members = family(process)
        process.kill()
        process.communicate(timeout=60)
        wait_for(lambda members=members: not any(map(is_alive, members)))
    project.run(*arguments)
    assert statuses(project.uri) == ["FINISHED"] * 12
    assert [run.info.status for run in logged_runs(project.uri, summaries=True)] == ["FINISHED"]
    assert len(project.finished_folders()) == 12
    client = mlflow_client(project.uri)
    for run in logged_runs(project.uri):
        assert len(client.get_metric_history(run.info.run_id, "trace/bag/h3")) == 101


def test_a_full_disk_gets_a_clear_message(project):
    if os.system("unshare -m true 2>/dev/null"):
        pytest.skip("needs the right to mount")
    project.outputs.mkdir()
    small = [
        "unshare",
        "-m",
        "sh",
        "-c",
        'mount -t tmpfs -o size=64k none outputs && exec "$@"',
        "sh",
    ]
    error = project.run(
        "-m", "experiment=locomotive", prefix=small, fails=True, may_lack_files=True
    ).stderr
    assert "No space left on device" in error


def test_a_run_from_another_command_takes_its_place_in_a_resumed_sweep(stored):
    stored.run("experiment=locomotive", "plots=false")
    sweep = "-m", "experiment=locomotive", "prior=power-law,uniform", "plots=false", "--resume"
    assert stored.results(*sweep)[1]["overrides"] == ["prior=uniform", "plots=false"]
    runs = logged_runs(stored.uri)
    assert {(run.info.run_name, run.data.params["prior"]) for run in runs} == {
        ("uniform", "uniform"),
        ("power-law", "power-law"),
    }
    assert len({run.data.tags["mlflow.runColor"] for run in runs}) == len(runs) == 2


def test_two_writers_log_a_heavy_sweep_once(stored):
    out = stored.run(
        "-m", "experiment=candy", "observations.simulate.seed=range(27)", "plots=false"
    ).stdout
    assert "viewStateShareKey" in out
    assert statuses(stored.uri) == ["FINISHED"] * 27


def test_syncs_at_once_log_each_run_once_and_pass_over_a_damaged_one(stored):
    for level in range(1, 9):
        with pytest.raises(bayesrun.BayesrunError, match="Cannot log"):
            bayesrun.run(
                "experiment=locomotive",
                "name=mlruns",
                f"level=0.{level}",
                "plots=false",
                "tracking.uri=nowhere://",
            )
    stored.write("outputs/other/run.json", "{}")
    for process in [stored.start("sync") for _ in range(2)]:
        assert "other/run.json" in process.communicate(timeout=120)[1]
    assert statuses(stored.uri) == ["FINISHED"] * 8


def test_a_folder_whose_name_looks_like_a_url(tmp_path):
    (folder := tmp_path / "100%20?").mkdir()
    Project(folder).run("experiment=locomotive", "plots=false")
    assert list(tmp_path.iterdir()) == [folder]
    assert len(list(folder.glob("outputs/mlflow-artifacts/**/result.json"))) == 1
