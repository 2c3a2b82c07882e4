"""Logs result folders to MLflow, each exactly once however often it is asked."""

import json
import uuid
from collections.abc import Iterator
from contextlib import AbstractContextManager, nullcontext
from pathlib import Path

from mlflow import MlflowClient
from mlflow.entities import Dataset, DatasetInput, Metric, Param, Run, RunTag
from mlflow.exceptions import MlflowException

from bayesrun.errors import BayesrunError
from bayesrun.request import OUTPUTS
from bayesrun.results.record import LOGGED, Record, read_result
from bayesrun.tracking import address, entries, local_store, view


class Logbook:
    def __init__(self, uri: str) -> None:
        self._database = address.sqlite_path(uri)
        self._artifacts: Path | None = None
        if self._database:
            local_store.prepare(self._database)
            uri = local_store.sqlite_uri(self._database)
            self._artifacts = local_store.artifact_root(self._database)
        elif not uri.startswith(("http", "databricks")):
            self._artifacts = OUTPUTS.absolute() / local_store.ARTIFACTS
        self._client = MlflowClient(uri)
        self._experiments: dict[str, str] = {}
        self._earlier: dict[tuple[str, str], dict[str, tuple[str, str]]] = {}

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

    def _already_logged(self, experiment: str, record: Record) -> tuple[str, str]:
        """The id and status of the run, or two empty strings."""
        if (key := (experiment, record.command)) not in self._earlier:
            runs = self._search([experiment], f"tags.`{entries.COMMAND_TAG}` = '{record.command}'")
            self._earlier[key] = {
                run.data.tags.get(entries.RUN_TAG, ""): (run.info.run_id, run.info.status)
                for run in runs
            }
        return self._earlier[key].get(record.id, ("", ""))

    def log(self, folder: Path, sweep: str | None, is_new: bool) -> str:
        """Returns the run's page in the UI. `is_new` says that no earlier try can have begun."""
        record, client = Record.read(folder), self._client
        experiment = self.experiment_id(record.experiment)
        run_id, status = ("", "") if is_new else self._already_logged(experiment, record)
        result = None if record.error or record.kind == "summary" else read_result(folder)
        sweep = sweep or (None if record.kind == "single" else record.command)
        membership = {}
        if sweep:
            role = "summary" if record.kind == "summary" else "run"
            membership = {entries.SWEEP_TAG: sweep, entries.member_tag(sweep): role}
        if status == "FINISHED" and result:
            if sweep and sweep != record.command:
                client.log_batch(run_id, tags=_run_tags(membership))
            (folder / LOGGED).touch()
            return view.run_page(experiment, run_id)
        tags = entries.tags(record, result) | membership
        page = None
        if record.kind == "summary":
            page = tags[entries.LINK_TAG] = self._save_view(record)
        if run_id:
            client.log_batch(run_id, tags=_run_tags(tags))
        else:
            run_id = client.create_run(experiment, record.started, tags, record.name).info.run_id
        points = entries.metrics(folder, record, result) if result else ()
        # The same timestamps on every try make MLflow drop the points that it already has.
        metrics = [Metric(key, value, record.ended, step) for key, value, step in points]
        params = [Param(entries.safe_key(key), value) for key, value in record.params.items()]
        client.log_batch(run_id, metrics, params, synchronous=True)
        if record.dataset:
            client.log_inputs(run_id, [DatasetInput(_dataset(record))])
        (folder / LOGGED).unlink(missing_ok=True)
        if record.kind == "summary":
            for path in filter(Path.is_file, folder.glob("[!.]*")):
                client.log_artifact(run_id, str(path))
        else:
            client.log_artifacts(run_id, str(folder))
        client.set_terminated(run_id, "FAILED" if record.error else "FINISHED", record.ended)
        (folder / LOGGED).touch()
        return page or view.run_page(experiment, run_id)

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
