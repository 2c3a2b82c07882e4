"""The Result that Python callers get."""

import json
import math
from collections.abc import Callable, Mapping
from functools import cached_property
from html import escape
from typing import TYPE_CHECKING, Any

from bayesrun import result_text
from bayesrun.arrays import Array
from bayesrun.inference.checks import UNCHECKED
from bayesrun.inference.solution import Solution
from bayesrun.inference.solve import solve
from bayesrun.inference.summaries.accuracy import TOLERANCES
from bayesrun.model.experiment import section_as_written
from bayesrun.model.model import Model

if TYPE_CHECKING:
    from matplotlib.figure import Figure

FORMAT = 1


def result_json(solution: Solution, overrides: list[str], folder: str | None) -> dict[str, Any]:
    model, findings, scores = solution.model, solution.findings, solution.scores
    accuracy, ranges = solution.accuracy, solution.chosen_ranges
    is_estimated = bool(accuracy.errors or model.chosen_axes)
    space = {
        name: section_as_written(axis.model_copy(update={"prior": None})) | ranges.get(name, {})
        for name, axis in model.space.items()
    }
    answer = {
        "space": space,
        "level": model.outline.level,
        "rows": solution.data.rows,
        "log_evidence": solution.log_evidence,
        "map": solution.map,
        "posterior": solution.summaries,
        "conditions": [n for n, q in solution.quantities.items() if q.kind == "condition"],
        "prediction": solution.predictions or None,
        "truth": solution.truth,
        "scores": scores and scores.by_rule,
        "coverage": scores and scores.coverage,
        "error": accuracy.largest("mean") if is_estimated else None,
        "errors": {key: accuracy.largest(key) for key in TOLERANCES} if is_estimated else None,
        "warnings": list(findings),
        "checked": model.outline.checks,
        "checks_not_made": [finding.message for finding in findings if finding.code == UNCHECKED],
        "chosen_grid": model.chosen_axes,
    }
    head = {"format": FORMAT, "name": model.outline.name, "overrides": overrides, "folder": folder}
    return head | dict(_as_json(answer))


def _as_json(value: Any) -> Any:
    """A key that holds None is left out, and a number that is not finite becomes null."""
    if isinstance(value, float):
        return float(value) if math.isfinite(value) else None
    if isinstance(value, list):
        return [_as_json(item) for item in value]
    if isinstance(value, int | str):
        return value
    items = value.items() if isinstance(value, dict) else vars(value).items()
    return {key: _as_json(item) for key, item in items if item is not None}


class Result:
    """A run's answer. The trace and figures are worked out when first asked for."""

    def __init__(self, summary: dict[str, Any], solution: Callable[[], Solution]) -> None:
        self._summary, self._solve = summary, solution

    @cached_property
    def _solution(self) -> Solution:
        return self._solve()

    def to_dict(self) -> dict[str, Any]:
        """The contents of result.json."""
        return dict(json.loads(json.dumps(self._summary)))

    def trace(self) -> dict[str, Array]:
        """The columns of trace.csv."""
        return dict(self._solution.trace)

    def plot(self, name: str = "posterior") -> "Figure":
        """One of the run's figures: posterior, joint, trace, prediction or scores."""
        from bayesrun.figures import figure

        return figure(self._solution, name)

    def __repr__(self) -> str:
        summary = self._summary
        lines = [f"{name}: {result_text.answer(summary, name)}" for name in summary["posterior"]]
        lines += [f"{warning['code']}: {warning['message']}" for warning in summary["warnings"]]
        lines += result_text.notes(summary)
        return "\n  ".join([f"Result of {summary['name']}: {result_text.caption(summary)}", *lines])

    def _repr_html_(self) -> str:
        summary = self._summary
        parts = [f"<p><b>{escape(summary['name'])}</b>: {result_text.caption(summary)}</p>"]
        for header, *rows in result_text.tables(summary):
            lines = ["".join(f"<th>{escape(cell)}</th>" for cell in header)]
            lines += ["".join(f"<td>{escape(cell)}</td>" for cell in row) for row in rows]
            parts.append(f"<table>{''.join(f'<tr>{line}</tr>' for line in lines)}</table>")
        parts += [f"<p><b>{w['code']}</b>: {escape(w['message'])}</p>" for w in summary["warnings"]]
        parts += [f"<p>{escape(note)}</p>" for note in result_text.notes(summary)]
        # These classes keep Jupyter from reading a label's dollar signs as mathematics.
        return f'<div class="tex2jax_ignore mathjax_ignore">{"".join(parts)}</div>'


def solve_mapping(experiment: Mapping[str, Any]) -> Solution:
    model = Model(experiment)
    return solve(model, model.load_data())


def infer(experiment: Mapping[str, Any]) -> Result:
    """Run an experiment given as a mapping. Nothing is written or logged."""
    solution = solve_mapping(experiment)
    return Result(result_json(solution, [], None), lambda: solution)
