"""Opens the store that a tracking URI names, and decides where runs' files go in it."""

import re
import uuid
from collections.abc import Callable
from pathlib import Path

from mlflow import MlflowClient
from mlflow.entities import Experiment
from mlflow.exceptions import MlflowException

from bayesrun.command_request import OUTPUTS
from bayesrun.errors import BayesrunError
from bayesrun.tracking import address, local_store
from bayesrun.tracking.failures import StoreError
from bayesrun.tracking.local_store import ARTIFACTS


class Store:
    def __init__(self, uri: str, notify: Callable[[str], None]) -> None:
        self._database = address.sqlite_path(uri)
        if self._database and re.search(r"[?&](uri|mode)=", uri):
            raise StoreError(
                "the options uri and mode are not supported",
                "Run `bayesrun sync` with the file's plain path in tracking.uri.",
            )
        self._uri = address.sqlite_uri(self._database) if self._database else uri
        self._is_database = address.is_database(uri)
        self._notify = notify
        self._own_root = (OUTPUTS.absolute() / ARTIFACTS).as_uri()
        self._root = self._own_root
        """Where a database's new experiments keep their files. Other stores choose their own."""
        prepared = local_store.prepare(self._database, notify) if self._database else None
        if self._database:
            self._root = prepared or (self._database.parent / ARTIFACTS).as_uri()
        if self._is_database and not prepared:
            from bayesrun.tracking import schema

            schema.require_current(self._uri)
        self.client = MlflowClient(self._uri)
        self.created = local_store.created_at(self._database) if self._database else None
        self._experiments: dict[str, Experiment] = {}

    def experiment(self, name: str) -> Experiment:
        if name not in self._experiments:
            found = self.client.get_experiment_by_name(name) or self._create(name)
            if found.lifecycle_stage != "active":
                raise BayesrunError(
                    f"the experiment {name!r} was deleted there, and keeps its name. Restore it "
                    f"with `mlflow experiments restore -x {found.experiment_id}` "
                    "(MLFLOW_TRACKING_URI set to this store), or log to another with "
                    "name=NEW or MLFLOW_EXPERIMENT_NAME"
                )
            self._experiments[name] = found
        return self._experiments[name]

    def _create(self, name: str) -> Experiment:
        location = f"{self._root}/{uuid.uuid4().hex[:12]}" if self._is_database else None
        try:
            return self.client.get_experiment(self.client.create_experiment(name, location))
        except MlflowException as error:
            is_taken = error.error_code == "RESOURCE_ALREADY_EXISTS"
            if not (is_taken and (found := self.client.get_experiment_by_name(name))):
                raise
            return found

    def make_room_for_files(self, experiment: Experiment, run_id: str, folder: Path) -> bool:
        """Whether the run has somewhere to keep a copy of its folder.

        A run's files go under its experiment's location, which whoever came first has chosen.
        Where that will not do, this one run is pointed elsewhere.
        """
        location = experiment.artifact_location
        if not self._is_database:
            if is_foreign := self._is_in_another_project(location, folder):
                self._notify(
                    f"The experiment {experiment.name!r} keeps its files in someone's project "
                    "folder, so yours were not copied there. Set MLFLOW_EXPERIMENT_NAME to log "
                    "under a new name."
                )
            return not is_foreign
        needs_server = location.startswith("mlflow-artifacts:")
        if needs_server or self._is_in_another_project(location, folder):
            from bayesrun.tracking import schema

            root = self._own_root if self._is_in_another_project(self._root, folder) else self._root
            schema.point_run_at(self._uri, run_id, f"{root}/{run_id}/artifacts")
        return True

    def _is_in_another_project(self, location: str, folder: Path) -> bool:
        """A project is known by the folder that bayesrun, or MLflow by default, makes in it."""
        if (path := local_store.local_path(location)) is None:
            return False
        for parent in [path, *path.parents]:
            home = parent.parent
            if parent.name == ARTIFACTS and (
                home.name == OUTPUTS.name or (home / OUTPUTS).is_dir()
            ):
                return not folder.resolve().is_relative_to(home.resolve())
            if parent.name == "mlruns" and self._is_database:
                ours = [Path.cwd(), *([self._database.parent] if self._database else [])]
                return home.resolve() not in [own.resolve() for own in ours]
        return False
