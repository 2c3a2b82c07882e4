"""What commit ad4c81b stored must open whole in every later version."""

import json
import tarfile
from pathlib import Path

import pytest

from bayesrun.storage.record import Record
from project import QUIET, artifact_names, logged_runs, mlflow_client

NUMBERS = ("rows", "log_evidence", "posterior", "prediction", "map")


@pytest.fixture
def released(project):
    with tarfile.open(Path(__file__).with_name("format-1.tar.xz")) as archive:
        archive.extractall(project.folder, filter="data")
    return project


def leaves(value, path=""):
    if not isinstance(value, dict | list):
        return {path: value}
    items = value.items() if isinstance(value, dict) else enumerate(value)
    return {k: v for key, item in items for k, v in leaves(item, f"{path}.{key}").items()}


def assert_same_numbers(result, folder):
    stored = json.loads((folder / "result.json").read_text())
    wanted, found = (leaves({key: r.get(key) for key in NUMBERS}) for r in (stored, result))
    # `auto` now lays other points, and a mode or an hpd is only as exact as their spacing.
    close = {"rel": 1e-4, "abs": 1e-4} if stored["chosen_grid"] else {"rel": 1e-9}
    for key, value in wanted.items():
        assert found[key] == (pytest.approx(value, **close) if type(value) is float else value)


def test_each_folder_reruns_to_the_same_numbers(released):
    folders = released.finished_folders()
    assert len(folders) == 6
    for folder in folders:
        (result,) = released.results(str(folder / "experiment.yaml"), *QUIET)
        assert_same_numbers(result, folder)


def test_the_experiment_file_and_its_data_give_the_same_sweep(released):
    folders = sorted(released.outputs.glob("pumps/*/[01]_*"))
    for result, folder in zip(released.results("-m", "pumps.yaml", *QUIET), folders, strict=True):
        assert_same_numbers(result, folder)


@pytest.mark.parametrize(("is_store_deleted", "count"), [(False, 1), (True, 7)])
def test_sync_leaves_every_tracked_run_whole_in_the_store(released, is_store_deleted, count):
    folders = [path.parent for path in released.outputs.glob("[!m]*/**/run.json")]
    tracked = {r.id: (r, f) for f in folders if (r := Record.read(f)).tracked}
    files = {path: path.read_bytes() for f in folders for path in f.glob("[!.]*") if path.is_file()}
    if is_store_deleted:
        (released.outputs / "mlflow.db").unlink()
    assert f"Logged {count} run" in released.run("sync").stdout
    assert "Logged 0 runs" in released.run("sync").stdout

    runs = logged_runs(released.uri) + logged_runs(released.uri, summaries=True)
    assert sorted(run.data.tags["bayesrun.run"] for run in runs) == sorted(tracked)
    for run in runs:
        record, folder = tracked[run.data.tags["bayesrun.run"]]
        assert run.info.status == ("FAILED" if record.error else "FINISHED")
        assert run.data.params == record.params
        names = {path.name for path in files if path.parent == folder}
        assert names <= set(artifact_names(released.uri, run))
        if (folder / "result.json").exists():
            evidence = json.loads(files[folder / "result.json"])["log_evidence"]
            assert run.data.metrics["log_evidence"] == evidence
    tags = mlflow_client(released.uri).get_experiment_by_name("pumps").tags
    assert any(key.startswith("mlflow.sharedViewState.") for key in tags)
    assert {path: path.read_bytes() for path in files} == files
