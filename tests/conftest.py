"""Fixtures that run the real command, against real stores and servers, in temporary folders."""

import os
import shutil
import subprocess
import sys

import pytest
from filelock import FileLock

from bayesrun.tracking.local_store import prepare  # The import turns MLflow's telemetry off.
from project import Project
from servers import Server

for name in ("MLFLOW_TRACKING_URI", "MLFLOW_EXPERIMENT_NAME", "MLFLOW_TRACKING_USERNAME"):
    os.environ.pop(name, None)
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
    database = tmp_path_factory.mktemp("store") / "mlflow.db"
    prepare(database, print)
    return database


@pytest.fixture
def stored(project, empty_store):
    """A project whose store exists already, which saves creating one."""
    shutil.copytree(empty_store.parent, project.outputs)
    prepare(project.outputs / "mlflow.db", print)
    return project


@pytest.fixture
def server(tmp_path, empty_store):
    (folder := tmp_path / "server").mkdir()
    shutil.copy(empty_store, folder)
    made = Server(folder)
    yield made
    made.stop()


@pytest.fixture(scope="session")
def old_mlflow(tmp_path_factory):
    """The Python of an environment with MLflow 2.22, which uv installs once for all workers."""
    require("uv")
    folder = tmp_path_factory.getbasetemp().parent / "mlflow-2.22"
    python = str(folder / "bin" / "python")
    with FileLock(f"{folder}.lock"):
        for command in (
            ["venv", "--allow-existing", "--python", "3.11", folder],
            ["pip", "install", "--python", python, "mlflow==2.22.2", "sqlalchemy<2.1"],
        ):
            if subprocess.run(["uv", "--quiet", "--no-config", *command], check=False).returncode:
                assert not os.environ.get("CI"), "CI must install MLflow 2.22"
                pytest.skip("needs MLflow 2.22, which could not be installed")
    return python


def require(*programs):
    """Skips a test whose programs are missing, except in CI, which installs them."""
    if missing := [name for name in programs if not shutil.which(name)]:
        assert not os.environ.get("CI"), f"CI must install {missing}"
        pytest.skip(f"needs {', '.join(missing)}")


@pytest.fixture
def needs():
    return require


def pytest_runtest_setup(item):
    if item.get_closest_marker("linux") and sys.platform != "linux":
        pytest.skip("needs Linux")
