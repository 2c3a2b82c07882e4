"""Logs result folders to MLflow, each exactly once however often it is asked."""

import json
import uuid
from collections.abc import Iterator
from contextlib import AbstractContextManager, nullcontext
from pathlib import Path
from typing import NamedTuple

from filelock import FileLock
from mlflow import MlflowClient
from mlflow.entities import Dataset, DatasetInput, Metric, Param, Run, RunTag
from mlflow.exceptions import MlflowException

from bayesrun.errors import BayesrunError
from bayesrun.request import OUTPUTS
from bayesrun.results.record import LOGGED, Entry, Record, read_result
from bayesrun.tracking import address, entries, local_store, view


class _Logged(NamedTuple):
    run_id: str = ""
    status: str = ""
    params: frozenset[str] = frozenset()


class Logbook:
    def __init__(self, uri: str) -> None:
        self._database = address.sqlite_path(uri)
        self._artifacts: Path | None = None
        if self._database:
            local_store.prepare(self._database)
            uri = address.sqlite_uri(self._database)
            self._artifacts = local_store.artifact_root(self._database)
        elif not uri.startswith(("http", "databricks")):
            self._artifacts = OUTPUTS.absolute() / local_store.ARTIFACTS
        self._client = MlflowClient(uri)
        self._experiments: dict[str, str] = {}
        self._earlier: dict[tuple[str, str], dict[str, _Logged]] = {}

    def experiment_id(self, name: str) -> str:
        if name not in self._experiments:
            guard: AbstractContextManager[object] = nullcontext()
            with local_store.lock(self._database) if self._database else guard:
                self._experiments[name] = self._find_or_create(name)
        return self._experiments[name]

    def _find_or_create(self, name: str) -> str:
        if (found := self._client.get_experiment_by_name(name)) is None:
            root = self._artifacts
            location = (root / uuid.uuid4().hex[:12]).as_uri() if root else None
            try:
                return str(self._client.create_experiment(name, location))
            except MlflowException as error:
                if error.error_code != "RESOURCE_ALREADY_EXISTS":
                    raise
                return self._find_or_create(name)
        if found.lifecycle_stage != "active":
            raise BayesrunError(
                f"the experiment {name!r} was deleted there, and keeps its name. Restore it with "
                f"`mlflow experiments restore -x {found.experiment_id}` (MLFLOW_TRACKING_URI set "
                "to this store), or run under another with name=NEW"
            )
        return str(found.experiment_id)

    def _search(self, experiment_ids: list[str], condition: str) -> Iterator[Run]:
        token = None
        while True:
            page = self._client.search_runs(
                experiment_ids, condition, max_results=200, page_token=token
            )
            yield from page
            if not (token := page.token):
                return

    def _already_logged(self, experiment: str, record: Record) -> _Logged:
        if (key := (experiment, record.command)) not in self._earlier:
            runs = self._search([experiment], f"tags.`{entries.COMMAND_TAG}` = '{record.command}'")
            self._earlier[key] = {
                run.data.tags.get(entries.RUN_TAG, ""): _Logged(
                    run.info.run_id, run.info.status, frozenset(run.data.params)
                )
                for run in runs
            }
        return self._earlier[key].get(record.id, _Logged())

    def log(self, entry: Entry) -> str:
        """Returns the run's page in the UI."""
        record, folder = Record.read(entry.folder), entry.folder
        experiment = self.experiment_id(record.experiment)
        # A sweep's folder is locked by whoever logs it. A single run has none to lock.
        guard: AbstractContextManager[object] = nullcontext()
        with FileLock(folder.parent / ".lock") if record.kind == "single" else guard:
            is_new = entry.is_new and not (folder / LOGGED).exists()
            run = _Logged() if is_new else self._already_logged(experiment, record)
            membership = entries.membership(record, entry.sweep)
            if record.kind == "summary":
                membership[entries.LINK_TAG] = self._save_view(record)
            if run.status != "FINISHED" or record.error or record.kind == "summary":
                run = self._fill(experiment, run.run_id, folder, record, membership)
            if entry.planned and entry.sweep not in (None, record.command):
                self._adopt(run, entry.planned, membership)
            (folder / LOGGED).touch()
        return membership.get(entries.LINK_TAG) or view.run_page(experiment, run.run_id)

    def _fill(
        self, experiment: str, run_id: str, folder: Path, record: Record, tags: dict[str, str]
    ) -> _Logged:
        """Creates the run, or completes what an earlier try left."""
        client = self._client
        (folder / LOGGED).unlink(missing_ok=True)
        result = None if record.error or record.kind == "summary" else read_result(folder)
        tags = entries.tags(record, result) | tags
        if run_id:
            client.log_batch(run_id, tags=_run_tags(tags), synchronous=True)
        else:
            run_id = client.create_run(experiment, record.started, tags, record.name).info.run_id
        points = entries.metrics(folder, record, result) if result else ()
        # The same timestamps on every try make MLflow drop the points that it already has.
        metrics = [Metric(key, value, record.ended, step) for key, value, step in points]
        params = _params(record)
        client.log_batch(run_id, metrics, params, synchronous=True)
        if record.dataset:
            client.log_inputs(run_id, [DatasetInput(_dataset(record))])
        if record.kind == "summary":
            for path in filter(Path.is_file, folder.glob("[!.]*")):
                client.log_artifact(run_id, str(path))
        else:
            client.log_artifacts(run_id, str(folder))
        client.set_terminated(
            run_id, status := "FAILED" if record.error else "FINISHED", record.ended
        )
        return _Logged(run_id, status, frozenset(param.key for param in params))

    def _adopt(self, run: _Logged, planned: Record, membership: dict[str, str]) -> None:
        tags = membership | {"mlflow.runName": planned.name, "mlflow.runColor": planned.colour}
        params = [param for param in _params(planned) if param.key not in run.params]
        self._client.log_batch(run.run_id, (), params, _run_tags(tags), synchronous=True)

    def _save_view(self, summary: Record) -> str:
        ids = [self.experiment_id(name) for name in summary.comparison["experiments"]]
        for experiment in ids:
            self._client.set_experiment_tag(experiment, *view.saved_view(summary))
        return view.sweep_page(ids, summary.command)

    def latest_page(self) -> str:
        """The latest comparison, or else the latest run's experiment."""
        ids = [experiment.experiment_id for experiment in self._client.search_experiments()]
        for condition in (f"tags.`{entries.SUMMARY_TAG}` = 'true'", ""):
            for run in self._client.search_runs(ids, condition, max_results=1):
                return str(
                    run.data.tags.get(entries.LINK_TAG) or view.runs_page(run.info.experiment_id)
                )
        return "/"


def _params(record: Record) -> list[Param]:
    return [Param(entries.safe_key(key), value) for key, value in record.params.items()]


def _run_tags(tags: dict[str, str]) -> list[RunTag]:
    return [RunTag(key, value) for key, value in tags.items()]


def _dataset(record: Record) -> Dataset:
    about = record.dataset
    columns = [
        {"type": kind, "name": name, "required": True} for name, kind in about["columns"].items()
    ]
    return Dataset(
        name=about["name"],
        digest=about["digest"][:32],
        source_type="local",
        source=json.dumps({"uri": about["name"]}),
        schema=json.dumps({"mlflow_colspec": columns}),
        profile=json.dumps({"num_rows": about["rows"]}),
    )
