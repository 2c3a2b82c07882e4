"""Logs result folders to MLflow, each exactly once however often it is asked."""

import json
from collections.abc import Callable, Iterator
from contextlib import nullcontext, suppress
from pathlib import Path
from typing import NamedTuple

from filelock import FileLock
from mlflow.entities import Dataset, DatasetInput, Experiment, Metric, Param, Run, RunTag, ViewType
from mlflow.exceptions import MlflowException

from bayesrun.storage.record import LOGGED, Adoption, Entry, Record, read_result
from bayesrun.tracking import entries, marker, view
from bayesrun.tracking.store import Store


class _Found(NamedTuple):
    """What the store holds of a run."""

    run_id: str = ""
    status: str = ""
    params: frozenset[str] = frozenset()
    is_deleted: bool = False


class RunLogger:
    def __init__(self, uri: str, notify: Callable[[str], None]) -> None:
        self._uri, self._notify = uri, notify
        self.store = Store(uri, notify)
        self._client = self.store.client
        self._earlier: dict[tuple[str, str], dict[str, _Found]] = {}
        self._unfinished: str | None = None
        self._has_failed = False

    def _search(self, experiment_id: str, condition: str) -> Iterator[Run]:
        token = None
        while True:
            page = self._client.search_runs(
                [experiment_id], condition, ViewType.ALL, max_results=200, page_token=token
            )
            yield from page
            if not (token := page.token):
                return

    def _look_up(self, experiment_id: str, record: Record) -> _Found:
        if (key := (experiment_id, record.command)) not in self._earlier:
            runs = self._search(experiment_id, f"tags.`{entries.COMMAND_TAG}` = '{record.command}'")
            self._earlier[key] = {
                run.data.tags.get(entries.RUN_TAG, ""): _Found(
                    run.info.run_id,
                    run.info.status,
                    frozenset(run.data.params),
                    run.info.lifecycle_stage != "active",
                )
                for run in sorted(runs, key=lambda run: run.info.lifecycle_stage == "active")
            }
        found = self._earlier[key].get(record.id, _Found())
        # Whoever deleted a failure did not delete the result that a later try gave.
        is_superseded = found.is_deleted and found.status == "FAILED" and not record.error
        return _Found() if is_superseded else found

    def log(self, entry: Entry) -> str | None:
        """Returns the run's page in the UI, or None if someone has deleted the run there."""
        record = Record.read(entry.folder)
        # A sweep's folder is locked by whoever logs it. A single run has none to lock.
        with FileLock(entry.folder.parent / ".lock") if record.kind == "single" else nullcontext():
            try:
                return self._log(entry, record)
            except Exception:
                self._earlier.clear()  # The failed try may have created the run.
                self._has_failed = True
                raise

    def _log(self, entry: Entry, record: Record) -> str | None:
        folder, target = entry.folder, entry.experiment or record.mlflow_experiment
        experiment = self.store.experiment(target or record.experiment)
        stores, here = marker.read(folder), marker.store_key(self._uri, folder)
        created = self.store.created or experiment.creation_time
        is_new = entry.is_new and not stores and not self._has_failed
        run = _Found() if is_new else self._look_up(experiment.experiment_id, record)
        if not run.run_id and (logged := stores.get(here)):
            # `mlflow gc` leaves no trace of a run.
            is_same = logged.experiment == experiment.name
            run = _Found(is_deleted=is_same and logged.is_in_store_created(created))
        membership = entries.membership(record, entry.sweep)
        if record.kind == "summary":
            membership[entries.LINK_TAG] = self._save_view(record, target)
        if run.is_deleted:
            self._notify(
                "Runs that were deleted in MLflow were not logged again. If the store has lost "
                f"them by mistake, delete their folders' {LOGGED} files and run: bayesrun sync"
            )
        elif run.status != "FINISHED" or record.error or record.kind == "summary":
            marker.outdate(folder)
            run = self._fill(experiment, run.run_id, folder, record, membership)
            self._earlier.get((experiment.experiment_id, record.command), {})[record.id] = run
        if entry.adoption and entry.sweep != record.command and not run.is_deleted:
            self._adopt(run, entry.adoption, membership)
        marker.write(folder, stores | {here: marker.Logged(experiment.name, created)})
        page = None if run.is_deleted else view.run_page(experiment.experiment_id, run.run_id)
        return membership.get(entries.LINK_TAG, page)

    def _fill(
        self,
        experiment: Experiment,
        run_id: str,
        folder: Path,
        record: Record,
        tags: dict[str, str],
    ) -> _Found:
        """Creates the run, or completes what an earlier try left."""
        client = self._client
        result = None if record.error or record.kind == "summary" else read_result(folder)
        tags = entries.tags(record, result) | tags
        points = entries.metrics(folder, record, result) if result else ()
        # The same timestamps on every try make MLflow drop the points that it already has.
        metrics = [Metric(key, value, record.ended, step) for key, value, step in points]
        if run_id:
            client.log_batch(run_id, tags=_run_tags(tags), synchronous=True)
        else:
            created = client.create_run(experiment.experiment_id, record.started, tags, record.name)
            run_id = created.info.run_id
        self._unfinished = run_id
        has_room = self.store.make_room_for_files(experiment, run_id, folder)
        params = _params(record.params)
        client.log_batch(run_id, metrics, params, synchronous=True)
        if record.dataset:
            client.log_inputs(run_id, [DatasetInput(_dataset(record))])
        for path in filter(Path.is_file, folder.glob("[!.]*")) if has_room else ():
            client.log_artifact(run_id, str(path))
        status = "FAILED" if record.error else "FINISHED"
        client.set_terminated(run_id, status, record.ended)
        self._unfinished = None
        return _Found(run_id, status, frozenset(param.key for param in params))

    def abandon(self) -> None:
        """Ends a run whose logging failed part-way, so that it does not show as RUNNING."""
        run_id, self._unfinished = self._unfinished, None
        if run_id:
            with suppress(Exception):  # The first failure is the one to report.
                self._client.set_terminated(run_id, "KILLED")

    def _adopt(self, run: _Found, adoption: Adoption, membership: dict[str, str]) -> None:
        tags = membership | {"mlflow.runName": adoption.name, "mlflow.runColor": adoption.colour}
        params = [param for param in _params(adoption.params) if param.key not in run.params]
        self._client.log_batch(run.run_id, (), params, _run_tags(tags), synchronous=True)

    def _save_view(self, summary: Record, target: str) -> str:
        names = [target] if target else summary.comparison["experiments"]
        ids = [self.store.experiment(name).experiment_id for name in names]
        tag = view.TAG_PREFIX + summary.command
        for experiment_id in ids:
            try:
                self._client.set_experiment_tag(experiment_id, tag, view.saved_view(summary))
            except MlflowException as error:
                if error.error_code != "INVALID_PARAMETER_VALUE":
                    raise
                self._client.set_experiment_tag(experiment_id, tag, view.short_view(summary))
        return view.sweep_page(ids, summary.command)

    def latest_page(self) -> str:
        """The latest comparison, or else the latest run's experiment."""
        ids = [experiment.experiment_id for experiment in self._client.search_experiments()]
        for condition in (f"tags.`{entries.SUMMARY_TAG}` = 'true'", ""):
            for run in self._client.search_runs(ids, condition, max_results=1):
                link = run.data.tags.get(entries.LINK_TAG)
                return link or view.runs_page(run.info.experiment_id)
        return "/"


def _params(params: dict[str, str]) -> list[Param]:
    return [Param(entries.safe_key(key), value) for key, value in params.items()]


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
