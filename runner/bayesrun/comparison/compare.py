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
from bayesrun.figures import SweepRun
from bayesrun.inference.summaries.curve import Curve
from bayesrun.result_digits import supported
from bayesrun.result_text import ResultJson
from bayesrun.storage.files import dispensable
from bayesrun.storage.record import Record, now, read_result
from bayesrun.storage.spreadsheet import write_csv
from bayesrun.text import readable, setting_text, short_keys, show
from bayesrun.tracking import marker

if TYPE_CHECKING:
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


def compare(jobs: Sequence[Job], folder: Path) -> Comparison:
    results = [None if job.error else _without_long_lists(read_result(job.folder)) for job in jobs]
    runs, records = [], []
    for job, result in zip(jobs, results, strict=True):
        if result:
            records.append(record := Record.read(job.folder))
            curves = {name: Curve(**curve) for name, curve in record.curves.items()}
            runs.append(SweepRun(job.record.name, job.settings, result, curves, job.record.colour))
    series = dict.fromkeys(name for record in records for name in record.series)
    keys = list(dict.fromkeys(key for job in jobs for key in job.settings))
    main = _main_metrics([run.result for run in runs])
    table, full_table = _tables(jobs, results, keys, main)
    comparison = Comparison(table, verdict(runs, keys), rankings(runs, records), _warnings(runs))
    first = jobs[0].record
    shown_curves = {
        (name, c.kind): (name, vars(c)) for run in runs for name, c in run.curves.items()
    }
    summary = Record(
        id=f"{first.command}summary",
        command=first.command,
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
            "series": [name for name in series if name.startswith("predict/bayes/")],
            "verdict": comparison.verdict,
            "adopted": {
                os.path.relpath(job.folder, folder): vars(job.adoption)
                for job in jobs
                if job.folder.parent != folder
            },
        },
    )
    has_plots = runs and any(job.mapping.get("plots", True) for job in jobs)
    images = [folder / f"{name}.png" for name in figures.SWEEP_FIGURES if has_plots]
    try:
        marker.outdate(folder)
        with dispensable(path := folder / "sweep.csv", summary.unsaved):
            write_csv(path, full_table)
        for path in images:
            with dispensable(path, summary.unsaved):
                figures.save_sweep_figure(runs, path.stem, path)
        with dispensable(path := folder / "report.html", summary.unsaved):
            rows = list(zip(jobs, results, table[1:], strict=True))
            _write_report(path, images, summary=summary, comparison=comparison, runs=rows)
        summary.write(folder)
    except OSError as error:
        raise BayesrunError(f"Cannot write the comparison in {folder}: {error.strerror}.") from None
    return comparison


def _without_long_lists(result: dict[str, Any]) -> dict[str, Any]:
    for quantity in result["posterior"].values():
        if not result_text.is_label(quantity):
            quantity.pop("values", None)
            quantity.pop("probabilities", None)
    return result


def _main_metrics(results: Sequence[ResultJson]) -> list[str]:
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
    chosen = [*centres, *intervals]
    if len(chosen) >= _MOST_COLUMNS:
        chosen = list(centres)
    return [*chosen[: _MOST_COLUMNS - 1], "log_evidence"]


def _cell(value: float | None, digits: int, *, is_exact: bool) -> str:
    """An exact one keeps its trailing zeros, so that a column's decimal points line up."""
    if value is None or not is_exact or value % 1 == 0 or abs(value) >= 10 ** (digits - 1):
        return show("" if value is None else value, digits)
    return f"{value:#.{digits}g}"


def _tables(
    jobs: Sequence[Job], results: Sequence[ResultJson | None], keys: list[str], main: list[str]
) -> tuple[list[list[str]], list[list[object]]]:
    """The table that people read, and the one of sweep.csv, which has every number in full."""
    numbers = [result_text.metrics(result) if result else {} for result in results]
    names = list(dict.fromkeys(name for found in numbers for name in found))
    short = [[*short_keys(keys).values(), *main, "warnings"]]
    full: list[list[object]] = [["run", *keys, "status", *names, "warnings", "error", "folder"]]
    for job, result, found in zip(jobs, results, numbers, strict=True):
        status, codes = (
            ("FINISHED", result_text.warning_codes(result)) if result else ("FAILED", "")
        )
        settings = [setting_text(job.settings.get(key, "")) for key in keys]
        shown = result_text.metrics(supported(result)) if result else {}
        is_exact = not (result and result.get("errors"))
        cells = [
            _cell(shown.get(n), 7 if n.endswith("/mean") else 5, is_exact=is_exact) for n in main
        ]
        short.append([*settings, *cells, codes if result else status])
        values = map(job.settings.get, keys)
        exact = [show(v, 15) if isinstance(v, list | dict | bool) else v for v in values]
        ending = [codes, job.error, job.folder.as_posix()]
        full.append([job.record.name, *exact, status, *map(found.get, names), *ending])
    return short, full


def _warnings(runs: Sequence[SweepRun]) -> dict[str, tuple[int, str]]:
    found: dict[str, tuple[int, str]] = {}
    for run in runs:
        messages = {w["code"]: w["message"] for w in reversed(result_text.warnings(run.result))}
        for code, message in messages.items():
            count, first = found.get(code, (0, f"{run.name}: {message}"))
            found[code] = count + 1, first
    return found


def _write_report(path: Path, images: Sequence[Path], **context: object) -> None:
    from jinja2 import Template

    source = Path(__file__).with_name("report.html").read_text(encoding="utf-8")
    drawn = {p.stem: base64.b64encode(p.read_bytes()).decode() for p in images if p.is_file()}
    template = Template(source, autoescape=True, trim_blocks=True)
    path.write_text(readable(template.render(context, images=drawn, show=show)), encoding="utf-8")
