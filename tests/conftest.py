"""Fixtures that run the real command, against real stores and servers, in temporary folders."""

import os
import shutil
import sys

import pytest

import bayesrun.tracking  # noqa: F401 (turns MLflow's telemetry off)
from project import Project, Server

os.environ.pop("MLFLOW_TRACKING_URI", None)
os.environ.setdefault("OPENBLAS_NUM_THREADS", "1")


@pytest.fixture
def project(tmp_path, monkeypatch):
    """An empty working folder, whose path has a space and an accent."""
    folder = tmp_path / "my résults"
    folder.mkdir()
    monkeypatch.chdir(folder)
    made = Project(folder)
    yield made
    made.end_processes()


@pytest.fixture(scope="session")
def empty_store(tmp_path_factory):
    from bayesrun.tracking.local_store import prepare

    database = tmp_path_factory.mktemp("store") / "mlflow.db"
    prepare(database)
    return database


@pytest.fixture
def stored(project, empty_store):
    """A project whose store exists already, which saves creating one."""
    shutil.copytree(empty_store.parent, project.outputs)
    return project


@pytest.fixture
def server(tmp_path, empty_store):
    (folder := tmp_path / "server").mkdir()
    shutil.copy(empty_store, folder)
    made = Server(folder)
    yield made
    made.stop()


@pytest.fixture
def needs():
    """Skips a test whose programs are missing, except in CI, which installs them."""

    def check(*programs):
        if missing := [name for name in programs if not shutil.which(name)]:
            assert not os.environ.get("CI"), f"CI must install {missing}"
            pytest.skip(f"needs {', '.join(missing)}")

    return check


def pytest_runtest_setup(item):
    if item.get_closest_marker("linux") and sys.platform != "linux":
        pytest.skip("needs Linux")
