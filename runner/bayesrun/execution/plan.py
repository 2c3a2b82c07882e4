"""Validates every run of a command before any starts, and names each."""

import hashlib
import json
import os
import re
from collections.abc import Iterator, Mapping, Sequence
from functools import cache
from typing import Any

from bayesrun import __version__
from bayesrun.command_request import Request
from bayesrun.compose.runs import Composer, RunOverrides
from bayesrun.errors import BayesrunError
from bayesrun.execution.job import Job
from bayesrun.execution.provenance import provenance
from bayesrun.model.model import Model
from bayesrun.model.sources.files import FileSource
from bayesrun.plugin import registry
from bayesrun.storage.record import Record
from bayesrun.text import readable, setting_text, settings_text, short_keys, show

_MOST_PROBLEMS = 10
_PARAM_LENGTH = 500


def plan(request: Request) -> list[Job]:
    for path in request.plugins:
        registry.load_file(path)
    composer = Composer(request.files, request.overrides, request.conf_folders)
    choices = composer.choices(request.multirun)
    folders = _shared_folders(choices)
    jobs: dict[str, Job] = {}
    problems: dict[str, list[RunOverrides]] = {}
    provenance_of = cache(provenance)
    for choice in choices:
        try:
            job = _job(request, choice, composer.mapping(choice), folders)
            job.record.provenance = provenance_of(composer.experiment_path(choice))
            jobs.setdefault(job.record.fingerprint, job)
        except BayesrunError as error:
            problems.setdefault(str(error), []).append(choice)
    if problems:
        lines = [_problem(text, failed, len(choices)) for text, failed in problems.items()]
        more = [f"... and {len(lines) - _MOST_PROBLEMS} more."] * (len(lines) > _MOST_PROBLEMS)
        nothing = ["No run was started."] * (len(choices) > 1)
        raise BayesrunError("\n".join([*lines[:_MOST_PROBLEMS], *more, *nothing]))
    return list(jobs.values())


def _problem(text: str, failed: list[RunOverrides], total: int) -> str:
    origin = failed[0].origin
    if origin.removesuffix(": ") in re.findall(r"[^\s:,']+", text):
        origin = ""  # The message names the experiment already.
    if len(failed) == total:
        return f"{origin}{text}"
    settings = settings_text(failed[0].settings)
    others = f" and {len(failed) - 1} more" * (len(failed) > 1)
    return f"{origin}with {settings}{others}: {text}"


def _shared_folders(choices: Sequence[RunOverrides]) -> dict[str, str]:
    """For each swept key that names files, the start of the path that they all share."""
    shared = {}
    swept = {key for choice in choices for key in choice.settings}
    for key in swept & {"experiment", "observations", "observations.file"}:
        paths = [str(choice.values[key]) for choice in choices if key in choice.values]
        shared[key] = "".join(os.path.commonprefix(paths).rpartition(os.sep)[:2])  # noqa: RUF071
    return shared


def _job(
    request: Request, choice: RunOverrides, mapping: dict[str, Any], folders: Mapping[str, str]
) -> Job:
    model = Model(mapping)
    written = model.as_written()
    settings = {
        key: readable(v.removeprefix(folders.get(key, "")))
        if isinstance(v, str)
        else json.loads(json.dumps(v, default=str))
        for key, v in choice.settings.items()
    }
    params = dict(_flattened(written)) | {key: setting_text(v) for key, v in settings.items()}
    record = Record(
        id="",
        command="",
        experiment=model.outline.name,
        name=_name(settings if request.multirun else _tuned(choice)) or model.outline.name,
        kind="swept" if request.multirun else "single",
        tracked=request.tracked,
        version=__version__,
        fingerprint=_fingerprint(model, written),
        description=model.outline.description,
        params=params,
        mlflow_experiment=request.mlflow_experiment,
    )
    plugins = [path.absolute() for path in request.plugins]
    return Job(mapping, settings, choice.overrides, record, plugins, model.source.rows)


def _tuned(choice: RunOverrides) -> dict[str, Any]:
    return {k: v for k, v in choice.values.items() if k not in ("experiment", "plots", "name")}


def _name(settings: Mapping[str, Any]) -> str:
    """Short, as MLflow cuts names near 20 characters: text speaks for itself, numbers do not."""
    short = short_keys(settings)
    return " ".join(
        setting_text(v)
        if (isinstance(v, str) and v != "auto") or (isinstance(v, dict) and "kind" in v)
        else f"{short[key]}={setting_text(v)}"
        for key, v in settings.items()
    )[:200]


def _flattened(value: Any, key: str = "") -> Iterator[tuple[str, str]]:
    if key == "likelihood" and isinstance(value, list):
        value = dict(enumerate(value))
    if isinstance(value, dict):
        for name, item in value.items():
            yield from _flattened(item, f"{key}.{name}" if key else name)
        return
    text = show(value[:_PARAM_LENGTH] if isinstance(value, list) else value, 15)
    yield key, text if len(text) <= _PARAM_LENGTH else f"{text[:_PARAM_LENGTH]}..."


def _fingerprint(model: Model, written: dict[str, Any]) -> str:
    """Equal for runs that must give equal folders: same config, data, plugins and version."""
    plugins = [term.family for term in model.terms] + [prior.plugin for prior in model.priors]
    sources = sorted({registry.source_digest(type(plugin)) for plugin in plugins})
    if isinstance(model.source, FileSource):
        named_by_contents = [model.source.name, model.source.digest]
        written = written | {"observations": written["observations"] | {"file": named_by_contents}}
    return hashlib.sha256(json.dumps([written, sources, __version__]).encode()).hexdigest()
