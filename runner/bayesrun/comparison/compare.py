"""Gathers a sweep's folders into its table, figures, verdict and report."""

from __future__ import annotations

import base64
import os
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import TYPE_CHECKING, Any

from bayesrun import __version__, figures, result_text
from bayesrun.comparison.verdict import Ranking, rankings, verdict
from bayesrun.errors import BayesrunError
from bayesrun.inference.summaries.curve import Curve
from bayesrun.storage.extras import dispensable
from bayesrun.storage.record import Record, now, read_result
from bayesrun.storage.spreadsheet import write_csv
from bayesrun.text import readable, setting_text, short_keys, show
from bayesrun.tracking import marker

if TYPE_CHECKING:
    from bayesrun.execution.folders import Command
    from bayesrun.execution.job import Job

_MOST_COLUMNS = 7


@dataclass(frozen=True)
class Comparison:
    table: list[list[str]]
    """A header, then one row a run: its settings, main numbers and warnings."""
    verdict: list[str]
    rankings: list[Ranking]
    warnings: dict[str, tuple[int, str]]
    """For each code, how many runs have it, and the first one's message."""


def compare(jobs: Sequence[Job], command: Command) -> Comparison:
    assert command.folder
    runs, records = [], []
    series: dict[str, None] = {}
    for job in (job for job in jobs if not job.error):
        record, result = Record.read(job.folder), _without_long_lists(read_result(job.folder))
        curves = {name: Curve(**curve) for name, curve in record.curves.items()}
        runs.append(
            figures.SweepRun(job.record.name, job.settings, result, curves, job.record.colour)
        )
        records.append(record)
        series |= dict.fromkeys(name for name in record.series if name.startswith("predict/bayes/"))
    keys = list(dict.fromkeys(key for job in jobs for key in job.settings))
    finished = iter(runs)
    results = [None if job.error else next(finished).result for job in jobs]
    main = _main_metrics([run.result for run in runs])
    comparison = Comparison(
        _table(jobs, results, keys, main),
        verdict(runs, keys),
        rankings(runs, records),
        _warnings(runs),
    )
    first = jobs[0].record
    shown_curves = {
        (name, c.kind): (name, vars(c)) for run in runs for name, c in run.curves.items()
    }
    summary = Record(
        id=f"{command.id}summary",
        command=command.id,
        experiment=first.experiment,
        name=f"sweep of {', '.join(short_keys(keys).values()) or first.experiment}"[:200],
        kind="summary",
        tracked=first.tracked,
        version=__version__,
        description=first.description,
        mlflow_experiment=first.mlflow_experiment,
        provenance=first.provenance,
        started=now(),
        ended=now(),
        params={"runs": str(len(jobs)), "swept": ", ".join(keys)[:500]},
        comparison={
            "experiments": list(dict.fromkeys(job.record.experiment for job in jobs)),
            "runs": len(jobs),
            "swept": keys,
            "metrics": main,
            "curves": list(shown_curves.values()),
            "series": list(series),
            "verdict": comparison.verdict,
            "adopted": {
                os.path.relpath(job.folder, command.folder): vars(job.adoption)
                for job in jobs
                if job.folder.parent != command.folder
            },
        },
    )
    has_plots = runs and any(job.mapping.get("plots", True) for job in jobs)
    images = [command.folder / f"{name}.png" for name in figures.SWEEP_FIGURES if has_plots]
    try:
        marker.outdate(command.folder)
        with dispensable(path := command.folder / "sweep.csv", summary.unsaved):
            write_csv(path, _full_table(jobs, results, keys))
        for path in images:
            with dispensable(path, summary.unsaved):
                figures.save_sweep_figure(runs, path.stem, path)
        with dispensable(path := command.folder / "report.html", summary.unsaved):
            drawn = [image for image in images if image.is_file()]
            _write_report(path, comparison, summary, jobs, results, drawn)
        summary.write(command.folder)
    except OSError as error:
        raise BayesrunError(
            f"Cannot write the comparison in {command.folder}: {error.strerror}."
        ) from None
    return comparison


def _without_long_lists(result: dict[str, Any]) -> dict[str, Any]:
    for quantity in result["posterior"].values():
        if not result_text.is_label(quantity):
            quantity.pop("values", None)
            quantity.pop("probabilities", None)
    return result


def _main_metrics(results: Sequence[result_text.ResultJson]) -> list[str]:
    """A few columns: every quantity's centre first, then intervals if there is room."""
    centres: dict[str, None] = {}
    intervals: dict[str, None] = {}
    for result in results:
        for name, quantity in result["posterior"].items():
            if result_text.is_label(quantity):
                centres |= dict.fromkeys(
                    f"{name}/{label}" for label, _ in result_text.label_chances(quantity)
                )
                continue
            centres[f"{name}/{'median' if quantity['mean'] is None else 'mean'}"] = None
            if not result_text.is_condition(result, name):
                intervals |= dict.fromkeys([f"{name}/low", f"{name}/high"])
    chosen = (
        [*centres, *intervals] if len(centres) + len(intervals) < _MOST_COLUMNS else list(centres)
    )
    return [*chosen[: _MOST_COLUMNS - 1], "log_evidence"]


def _cell(value: float | None, digits: int) -> str:
    """Keeps trailing zeros, so that a column's decimal points line up."""
    if value is None or value % 1 == 0 or abs(value) >= 10 ** (digits - 1):
        return show("" if value is None else value, digits)
    return f"{value:#.{digits}g}"


def _codes(result: result_text.ResultJson) -> str:
    return " ".join(dict.fromkeys(warning["code"] for warning in result["warnings"]))


def _table(
    jobs: Sequence[Job],
    results: Sequence[result_text.ResultJson | None],
    keys: list[str],
    main: list[str],
) -> list[list[str]]:
    rows = [[*short_keys(keys).values(), *main, "warnings"]]
    for job, result in zip(jobs, results, strict=True):
        numbers = result_text.metrics(result) if result else {}
        settings = [setting_text(job.settings.get(key, "")) for key in keys]
        cells = [_cell(numbers.get(name), 7 if name.endswith("/mean") else 5) for name in main]
        rows.append([*settings, *cells, _codes(result) if result else "FAILED"])
    return rows


def _full_table(
    jobs: Sequence[Job], results: Sequence[result_text.ResultJson | None], keys: list[str]
) -> list[list[object]]:
    numbers = [result_text.metrics(result) if result else {} for result in results]
    names = list(dict.fromkeys(name for found in numbers for name in found))
    rows: list[list[object]] = [["run", *keys, "status", *names, "warnings", "error", "folder"]]
    for job, result, found in zip(jobs, results, numbers, strict=True):
        settings = [job.settings.get(key) for key in keys]
        rows.append(
            [
                job.record.name,
                *(
                    show(value, 15) if isinstance(value, list | dict | bool) else value
                    for value in settings
                ),
                "FINISHED" if result else "FAILED",
                *map(found.get, names),
                _codes(result) if result else "",
                job.error,
                job.folder.as_posix(),
            ]
        )
    return rows


def _warnings(runs: Sequence[figures.SweepRun]) -> dict[str, tuple[int, str]]:
    found: dict[str, tuple[int, str]] = {}
    for run in runs:
        messages = {w["code"]: w["message"] for w in reversed(run.result["warnings"])}
        if run.result["checks_not_made"]:
            messages["check not made"] = run.result["checks_not_made"][0]
        for code, message in messages.items():
            count, first = found.get(code, (0, f"{run.name}: {message}"))
            found[code] = count + 1, first
    return found


def _write_report(
    path: Path,
    comparison: Comparison,
    summary: Record,
    jobs: Sequence[Job],
    results: Sequence[result_text.ResultJson | None],
    images: Sequence[Path],
) -> None:
    from jinja2 import Environment, PackageLoader

    template = Environment(
        loader=PackageLoader(__package__, "."), autoescape=True, trim_blocks=True
    ).get_template("report.html")
    page = template.render(
        summary=summary,
        comparison=comparison,
        runs=list(zip(jobs, results, comparison.table[1:], strict=True)),
        failed=[job for job in jobs if job.error],
        images={image.stem: base64.b64encode(image.read_bytes()).decode() for image in images},
        show=show,
    )
    path.write_text(readable(page), encoding="utf-8")
