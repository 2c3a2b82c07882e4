"""SQLite stores: our own, which we look after, and other people's, which we leave alone."""

import getpass
import json
import shutil
import sqlite3
import subprocess
import sys
from contextlib import closing

import pytest

from project import LOCOMOTIVE, Project, artifact_names, logged_runs, mlflow_client, statuses

pytestmark = pytest.mark.linux
ONE_RUN = "experiment=locomotive", "plots=false"
SWEEP = "-m", *ONE_RUN, "level=0.5,0.8,0.9"


def identity(path):
    return path.stat().st_ino, path.stat().st_mode


def rows_of(database):
    with closing(sqlite3.connect(database)) as connection:
        return set(connection.iterdump())


def team_store(folder, files, python=sys.executable):
    """A store as a team makes it, with one run that has a file."""
    folder.mkdir(exist_ok=True)
    database = folder / "team.db"
    script = f"""
import mlflow
mlflow.set_tracking_uri("sqlite:///{database}")
with mlflow.start_run(experiment_id=mlflow.create_experiment("churn", "{files}")):
    mlflow.log_text("weights", "model.txt")
"""
    subprocess.run([python, "-c", script], cwd=folder, check=True, capture_output=True)
    database.chmod(0o664)
    return database


def test_several_commands_share_a_new_store(project):
    processes = [project.start(*ONE_RUN) for _ in range(4)]
    assert [(p.communicate(timeout=200)[1], p.returncode) for p in processes] == [("", 0)] * 4
    assert len(project.finished_folders()) == 4
    assert statuses(project.uri) == ["FINISHED"] * 4


def test_a_moved_project_keeps_its_artifacts(stored):
    stored.run(*ONE_RUN)
    moved = Project(shutil.move(stored.folder, stored.folder.with_name("moved")))
    assert "has moved" in moved.run(*ONE_RUN).stderr
    client = mlflow_client(moved.uri)
    listed = [
        [found.path for found in client.list_artifacts(run.info.run_id)]
        for run in logged_runs(moved.uri)
    ]
    assert ["result.json" in names for names in listed] == [True, True]
    assert not stored.folder.exists()


def test_an_older_store_is_backed_up_and_upgraded(stored):
    from alembic import command
    from mlflow.store.db.utils import _get_alembic_config

    stored.run(*ONE_RUN)
    command.downgrade(_get_alembic_config(stored.uri), "-1")
    note, database = stored.outputs / ".mlflow.db.json", stored.outputs / "mlflow.db"
    note.write_text(json.dumps(json.loads(note.read_text()) | {"mlflow": "3.0.0"}))
    database.chmod(0o660)
    before = identity(database)
    assert "upgraded from MLflow 3.0.0" in stored.run(*ONE_RUN).stderr
    assert (stored.outputs / "mlflow.db.3.0.0.backup").stat().st_mode == database.stat().st_mode
    assert identity(database) == before
    assert statuses(stored.uri) == ["FINISHED"] * 2


def test_a_deleted_experiment_is_explained_and_synced_once_restored(stored):
    client = mlflow_client(stored.uri)
    client.delete_experiment(
        experiment := client.create_experiment(
            "locomotive", stored.outputs.as_uri() + "/mlflow-artifacts/x"
        )
    )
    error = stored.run(*ONE_RUN, fails=True).stderr
    assert f"mlflow experiments restore -x {experiment}" in error
    client.restore_experiment(experiment)
    assert "Logged 1 run " in stored.run("sync").stdout
    assert statuses(stored.uri) == ["FINISHED"]


def test_a_teams_store_gains_one_run_and_nothing_else_changes(project, tmp_path):
    files = (tmp_path / "disk" / "mlflow-artifacts" / "churn").as_uri()
    database = team_store(tmp_path / "team", files)
    rows, before, uri = rows_of(database), identity(database), f"sqlite:///{database}"
    # As 0.1.0 left beside any store that it was pointed at.
    note = {"mlflow": "3.0.0", "artifacts": (tmp_path / "disk" / "mlflow-artifacts").as_uri()}
    for count in (1, 2):
        assert project.run(*ONE_RUN, env={"MLFLOW_TRACKING_URI": uri}).stderr == ""
        assert rows <= rows_of(database)
        assert identity(database) == before
        client = mlflow_client(uri)
        ours = client.search_runs([client.get_experiment_by_name("locomotive").experiment_id])
        assert ["result.json" in artifact_names(uri, run) for run in ours] == [True] * count
        (database.parent / ".team.db.json").write_text(json.dumps(note))
    (theirs,) = client.search_runs([client.get_experiment_by_name("churn").experiment_id])
    assert artifact_names(uri, theirs) == ["model.txt"]


def test_a_teams_old_store_is_left_as_it_is_and_its_runs_wait(stored, tmp_path, old_mlflow):
    database = team_store(tmp_path / "team", tmp_path / "files", old_mlflow)
    contents, neighbours = database.read_bytes(), set(database.parent.iterdir())
    for arguments in (ONE_RUN, ["sync"], ["ui"]):
        error = stored.run(*arguments, f"tracking.uri=sqlite:///{database}", fails=True).stderr
        assert "schema is too old" in error
        assert "bayesrun sync" in error or arguments == ["ui"]
    assert (database.read_bytes(), set(database.parent.iterdir())) == (contents, neighbours)

    assert "Logged 1 run " in stored.run("sync").stdout
    shutil.copy(database, stored.outputs / "mlflow.db")
    assert "schema is too old" in stored.run(*ONE_RUN, fails=True).stderr
    assert (stored.outputs / "mlflow.db").read_bytes() == contents


def test_a_database_of_something_else_gets_no_tables(project):
    with closing(sqlite3.connect("shop.db")) as connection:
        connection.execute("CREATE TABLE orders (price)")
    rows = rows_of("shop.db")
    error = project.run(*ONE_RUN, "tracking.uri=sqlite:///shop.db", fails=True).stderr
    assert "not an MLflow store" in error
    assert rows_of("shop.db") == rows


def test_a_move_rewrites_only_the_recorded_prefix(stored, tmp_path):
    stored.run(*ONE_RUN)
    elsewhere = (tmp_path / "disk" / "mlflow-artifacts" / "7").as_uri()
    mlflow_client(stored.uri).create_experiment("other", elsewhere)
    moved = Project(shutil.move(stored.folder, stored.folder.with_name("moved")))
    moved.run(*ONE_RUN)
    assert mlflow_client(moved.uri).get_experiment_by_name("other").artifact_location == elsewhere


@pytest.mark.parametrize("made_by", ["this release", "0.1.0", "MLflow", "a server"])
def test_a_shared_database_puts_no_files_in_another_project(stored, tmp_path, made_by):
    (tmp_path / "second").mkdir()
    first, second, uri = stored, Project(tmp_path / "second"), stored.uri
    first.run(*ONE_RUN, "name=locomotive" if made_by == "this release" else "name=other")
    locations = {
        "0.1.0": (first.outputs / "mlflow-artifacts" / "abc").as_uri(),
        "MLflow": str(first.folder / "mlruns" / "1"),
        "a server": "mlflow-artifacts:/1",
    }
    if made_by in locations:
        uri = f"sqlite:///{team_store(tmp_path / 'team', tmp_path / 'files')}"
        mlflow_client(uri).create_experiment("locomotive", locations[made_by])
    files = set(first.folder.rglob("*"))
    second.run(*ONE_RUN, "level=0.5", f"tracking.uri={uri}")
    assert set(first.folder.rglob("*")) == files
    client = mlflow_client(uri)
    experiment = client.get_experiment_by_name("locomotive").experiment_id
    (run,) = client.search_runs([experiment], "params.level = '0.5'")
    assert "result.json" in artifact_names(uri, run)


def test_runs_say_who_ran_what_at_which_commit(stored, needs):
    needs("git")

    def commit():
        git = ["git", "-c", "user.name=test", "-c", "user.email=test@example.org"]
        subprocess.run([*git, "commit", "-q", "--allow-empty", "-m", "work"], check=True)
        return subprocess.check_output([*git, "rev-parse", "HEAD"], text=True).strip()

    subprocess.run(["git", "init", "-q"], check=True)
    at_the_run = commit()
    study = stored.write("studies/trains.yaml", LOCOMOTIVE)
    stored.run(study, "plots=false", "tracking.uri=nowhere://", fails=True)
    assert commit() != at_the_run
    stored.run("sync")
    (run,) = logged_runs(stored.uri)
    tags = [run.data.tags[f"mlflow.{key}"] for key in ("user", "source.name", "source.git.commit")]
    assert tags == [getpass.getuser(), study, at_the_run]
    assert run.info.user_id == getpass.getuser()


def experiments_of(uri, runs):
    return {mlflow_client(uri).get_experiment(run.info.experiment_id).name for run in runs}


def test_the_environment_names_the_experiment_unless_the_command_does(stored):
    env = {"MLFLOW_EXPERIMENT_NAME": "team/trains"}
    stored.run(*SWEEP, "tracking.uri=nowhere://", env=env, fails=True)
    stored.run("sync")
    stored.run(*ONE_RUN, env=env)
    runs = logged_runs(stored.uri) + logged_runs(stored.uri, summaries=True)
    assert (len(runs), experiments_of(stored.uri, runs)) == (5, {"team/trains"})
    stored.run(*ONE_RUN, "name=typed", env=env)
    assert experiments_of(stored.uri, logged_runs(stored.uri)) == {"team/trains", "typed"}


def test_deleted_runs_stay_deleted(stored):
    stored.run(*SWEEP)
    client, (hidden, purged, kept) = mlflow_client(stored.uri), logged_runs(stored.uri)
    for run in (hidden, purged, *logged_runs(stored.uri, summaries=True)):
        client.delete_run(run.info.run_id)
    purge = "gc", "--backend-store-uri", stored.uri, "--tracking-uri", stored.uri, "--run-ids"
    subprocess.run([sys.executable, "-m", "mlflow", *purge, purged.info.run_id], check=True)
    assert "deleted in MLflow" in stored.run(*SWEEP, "--resume").stderr
    assert "Logged 0 runs" in stored.run("sync").stdout
    assert [run.info.run_id for run in logged_runs(stored.uri)] == [kept.info.run_id]
    assert logged_runs(stored.uri, summaries=True) == []


def test_a_deleted_failure_does_not_hide_its_later_result(stored):
    arguments = *stored.troubled(), "-m", "likelihood.act=die,fine", "--resume"
    stored.run(*arguments, fails=True)
    mlflow_client(stored.uri).delete_run(logged_runs(stored.uri)[0].info.run_id)
    stored.write("spare", "")
    for _ in range(2):
        stored.run(*arguments)
        assert statuses(stored.uri) == ["FINISHED"] * 2


@pytest.mark.parametrize("is_made_again_first", [False, True])
def test_sync_refills_a_deleted_store(stored, is_made_again_first):
    def contents():
        # A client keeps its connection to the file that it first opened.
        uri = f"sqlite:///{shutil.copy(database, stored.folder / f'{next(copies)}.db')}"
        runs = logged_runs(uri) + logged_runs(uri, summaries=True)
        assert all(artifact_names(uri, run) for run in runs)
        return [
            (run.data.metrics, run.data.params, run.data.tags, run.info.status)
            for run in runs
            if run.info.run_name != "coin-bias"
        ]

    database, copies = stored.outputs / "mlflow.db", iter(range(9))
    stored.run(*ONE_RUN)
    stored.run(*SWEEP, "--resume")
    before = contents()
    database.unlink()
    if is_made_again_first:
        stored.run("experiment=coin-bias", "plots=false")
    assert "Logged 4 runs" in stored.run("sync").stdout
    after = contents()
    for _, _, tags, _ in before + after:
        tags.pop("bayesrun.link", None)  # It holds the experiment's number.
    assert after == before
    assert "Logged 0 runs" in stored.run("sync").stdout
    assert "Logged 0 runs" in stored.run("sync", "tracking.uri=sqlite:///other.db").stdout


def has_files(uri):
    return [bool(artifact_names(uri, run)) for run in logged_runs(uri)]


def test_a_store_copied_without_its_files_keeps_their_paths(stored, tmp_path):
    stored.run(*ONE_RUN)
    (other := Project(tmp_path / "other")).outputs.mkdir(parents=True)
    for name in ("mlflow.db", ".mlflow.db.json"):
        shutil.copy(stored.outputs / name, other.outputs)
    for _ in range(2):
        assert other.run(*ONE_RUN).stderr == ""
    assert has_files(other.uri) == [True] * 3


def test_sync_repairs_a_moved_project_that_lost_its_hidden_note(stored):
    stored.run(*ONE_RUN)
    (stored.outputs / ".mlflow.db.json").unlink()
    moved = Project(shutil.move(stored.folder, stored.folder.with_name("moved")))
    assert "has moved" in moved.run("sync").stderr
    assert has_files(moved.uri) == [True]


def test_a_store_in_a_projects_root_is_refilled_after_a_move_and_takes_no_guest_files(
    project, tmp_path
):
    uri = "tracking.uri=sqlite:///own.db"
    project.run(*ONE_RUN, uri)
    moved = Project(shutil.move(project.folder, project.folder.with_name("moved")))
    (moved.folder / "own.db").unlink()
    assert "Logged 1 run " in moved.run("sync", uri).stdout
    files, shared = set(moved.folder.rglob("*")), f"sqlite:///{moved.folder / 'own.db'}"
    (tmp_path / "guest").mkdir()
    Project(tmp_path / "guest").run(*ONE_RUN, f"tracking.uri={shared}")
    assert (set(moved.folder.rglob("*")), has_files(shared)) == (files, [True] * 2)


def test_a_resumed_sweep_that_a_second_store_refused_reaches_it_by_sync(stored):
    stored.run(*SWEEP)
    uri = f"sqlite:///{stored.write('second.db', b'damaged' * 999)}"
    assert (
        "move it aside" in stored.run(*SWEEP, "--resume", f"tracking.uri={uri}", fails=True).stderr
    )
    (stored.folder / "second.db").unlink()
    assert "Logged 4 runs" in stored.run("sync", f"tracking.uri={uri}").stdout
