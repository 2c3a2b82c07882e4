"""Writes a solved run's files."""

import hashlib
import json
from collections.abc import Collection, Iterator, Mapping
from dataclasses import replace
from itertools import repeat
from pathlib import Path
from typing import Any

import numpy as np

from bayesrun import figures, yaml_text
from bayesrun.inference.core.marginal import Marginal
from bayesrun.inference.solution import Solution
from bayesrun.inference.summaries.curve import curve
from bayesrun.model.data import Data
from bayesrun.model.model import Model
from bayesrun.model.observations import DataFile
from bayesrun.plugin.contract import Likelihood, as_written
from bayesrun.storage.files import dispensable, inert, write_csv, write_inert
from bayesrun.storage.record import Record

_KEPT_DATA = "data.parquet"
_MLFLOW_TYPES = {"label": "string", "date": "datetime"}
_WHOLE_AXIS = 100_000
_MOST_ROWS = 1_000_000


def write_result(
    solution: Solution, result: Mapping[str, Any], record: Record, folder: Path
) -> None:
    """What makes a run: its answer, and the means to repeat it."""
    model, data = solution.model, solution.data
    (folder / "result.json").write_text(
        json.dumps(result, allow_nan=False) + "\n", encoding="utf-8"
    )
    experiment = model.as_written()
    if isinstance(model.experiment.observations, DataFile):
        with dispensable(folder / _KEPT_DATA, record.unsaved):
            experiment["observations"] = _keep_data(data, folder, model.space)
    with dispensable(folder / "experiment.yaml", record.unsaved):
        write_experiment(experiment, folder)
    record.dataset = {"name": data.name, "rows": data.rows, "digest": data.digest}
    record.dataset["columns"] = {
        name: _MLFLOW_TYPES.get(data.kinds.get(name, ""), "double")
        for name in data.columns
        if name != "row"
    }
    record.evidence_of = _evidence_of(solution)
    record.arbitrary_ranges = _arbitrary_ranges(model)


def write_extras(solution: Solution, record: Record, folder: Path) -> None:
    """The tables and figures."""
    with dispensable(path := folder / "posterior.csv", record.unsaved), np.errstate(all="ignore"):
        write_inert(path, _marginals(solution))
        record.curves = {n: vars(curve(q)) for n, q in solution.quantities.items()}
    with dispensable(path := folder / "trace.csv", record.unsaved):
        trace = solution.trace
        write_csv(path, [trace, *zip(*(c.tolist() for c in trace.values()), strict=True)])
        record.series = list(trace)
    for name in figures.RUN_FIGURES if solution.model.outline.plots else ():
        with dispensable(path := folder / f"{name}.png", record.unsaved):
            figures.save_run_figure(solution, name, path)


def write_experiment(experiment: Mapping[str, Any], folder: Path) -> None:
    (folder / "experiment.yaml").write_text(yaml_text.dumps(experiment), encoding="utf-8")


def _keep_data(data: Data, folder: Path, axes: Collection[str]) -> dict[str, str]:
    """Copies the data, so that the run can be repeated after its files have changed.

    Skipped rows stay, empty, so that the copy gives the same row numbers and a warning.
    Returns the `observations` that read it back.
    """
    import pyarrow as pa
    import pyarrow.parquet

    count, rows = data.rows + data.rows_skipped, data.columns["row"].astype(int)
    columns, observations = {"row": pa.array(np.arange(count))}, {"file": _KEPT_DATA}
    stored = {name: values for name, values in data.columns.items() if name != "row"}
    if data.rows_skipped:
        # An empty row would not do alone: with missing() or between, it can be an observation.
        flag = "usable"
        while flag in (name.casefold() for name in (*stored, *axes)):
            flag += "_"
        stored[flag], observations["where"] = np.ones(data.rows), flag
    for name, own in stored.items():
        values = np.full(count, np.nan)
        values[rows] = own
        kind = data.kinds.get(name)
        values = np.rint(1000 * values) if kind == "duration" else values
        column = pa.array(values, mask=np.isnan(values))
        if kind == "label":
            column = pa.array(data.vocabulary.labels, pa.string()).take(column.cast("int64"))
        elif kind:
            unit = pa.timestamp("us", "UTC") if kind == "date" else pa.duration("ns")
            column = column.cast("int64", safe=False).cast(unit)
        columns[name] = column
    pyarrow.parquet.write_table(pa.table(dict(sorted(columns.items()))), folder / _KEPT_DATA)
    return observations


def _marginals(solution: Solution) -> Iterator[tuple[object, ...]]:
    yield "axis", "value", "probability"
    for name, axis in solution.posterior.grid.axes.items():
        marginal = Marginal(axis.values, solution.posterior.along(name))
        if len(axis.values) > _WHOLE_AXIS:
            matters = marginal.probabilities > 1e-15 / len(axis.values)
            kept = slice(matters.argmax(), len(matters) - matters[::-1].argmax())
            marginal = marginal.part(kept).binned(_MOST_ROWS)
        values, mass = marginal.values, marginal.probabilities
        is_whole = np.abs(values).max() < 2**53 and not (values % 1).any()
        shown = [*map(inert, axis.labels)] or (
            values.astype(np.int64) if is_whole else values
        ).tolist()
        yield from zip(repeat(inert(axis.name)), shown, mass.tolist(), strict=False)


def _evidence_of(solution: Solution) -> str:
    """A hash of what was observed and of whether it has a density or a mass."""
    data, described, names = solution.data, set(), {"row"}
    for term in solution.model.terms:
        expressions = [*term.observed, term.options.censored, term.options.weight]
        is_mass = term.family.support.whole or term.family.outcomes() or term.options.between
        sources = [
            item and ("column" if item.name else str(item.source).replace(" ", ""))
            for item in expressions
        ]
        described.add(repr((sources, bool(is_mass), term.family.is_proper())))
        names |= {name for item in expressions if item for name in item.names}
    # Where terms leave out different rows, it matters how many of them explain each.
    if data.withheld:
        uses = np.sum([rows.covered for rows in solution.terms], axis=0)
        if np.ptp(uses):
            described.add(hashlib.sha256(uses.data).hexdigest())
    observed = data
    if data.columns.keys() - names:
        observed = replace(data, columns={n: v for n, v in data.columns.items() if n in names})
    return hashlib.sha256(repr((sorted(described), observed.digest)).encode()).hexdigest()[:16]


def _arbitrary_ranges(model: Model) -> dict[str, list[Any]]:
    found = {}
    for prior in model.experiment.priors:
        for name in set(prior.axes) - model.pinned_axes:
            axis = model.space[name]
            is_real = axis.values or axis.bounded is True or (axis.start, axis.stop) == (0, 1)
            if not is_real and not isinstance(prior.plugin, Likelihood):
                found[name] = [axis.start, axis.stop, as_written(prior.plugin)]
    return found
