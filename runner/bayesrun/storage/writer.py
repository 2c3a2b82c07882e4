"""Writes a solved run's files."""

import hashlib
import json
from collections.abc import Iterator, Mapping
from dataclasses import replace
from itertools import repeat
from pathlib import Path
from typing import Any

import numpy as np

from bayesrun import figures, yaml_text
from bayesrun.inference.core.marginal import Marginal
from bayesrun.inference.solution import Solution
from bayesrun.inference.summaries.curve import curve
from bayesrun.model.model import Model
from bayesrun.model.observations import DataFile
from bayesrun.plugin.contract import Likelihood, as_written
from bayesrun.storage.files import dispensable
from bayesrun.storage.kept_data import KEPT_DATA, keep_data
from bayesrun.storage.record import Record
from bayesrun.storage.spreadsheet import inert, write_csv, write_inert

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
        with dispensable(folder / KEPT_DATA, record.unsaved):
            experiment["observations"] = keep_data(data, folder, model.space)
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


def _marginals(solution: Solution) -> Iterator[tuple[object, ...]]:
    yield "axis", "value", "probability"
    for name, axis in solution.posterior.grid.axes.items():
        marginal = Marginal(axis.values, solution.posterior.along(name))
        if (quantity := solution.quantities[name]).is_scattered:
            marginal = quantity.outline if axis.continuous else quantity.marginal
        if len(marginal.values) > _WHOLE_AXIS:
            matters = marginal.probabilities > 1e-15 / len(marginal.values)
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
            is_real = (
                axis.values
                or axis.bounded is True
                or axis.range
                or (axis.start, axis.stop) == (0, 1)
            )
            if not is_real and not isinstance(prior.plugin, Likelihood):
                found[name] = [axis.start, axis.stop, as_written(prior.plugin)]
    return found
