"""The Result that Python callers get."""

import json
from collections.abc import Callable, Mapping
from functools import cached_property
from html import escape
from typing import TYPE_CHECKING, Any

from bayesrun import digest
from bayesrun.arrays import Array
from bayesrun.inference.solve import Solution
from bayesrun.model.model import Model

if TYPE_CHECKING:
    from matplotlib.figure import Figure

FORMAT = 1


def result_json(solution: Solution, overrides: list[str], folder: str | None) -> dict[str, Any]:
    model = solution.model
    head = {"format": FORMAT, "name": model.outline.name, "overrides": overrides, "folder": folder}
    chosen = [name for name, axis in model.space.items() if axis.size is None]
    return head | solution.summary | {"chosen_grid": chosen}


class Result:
    """A run's answer. The trace and figures are worked out when first asked for."""

    def __init__(self, summary: dict[str, Any], solve: Callable[[], Solution]) -> None:
        self._summary, self._solve = summary, solve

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
        lines = [f"{name}: {digest.answer(summary, name)}" for name in summary["posterior"]]
        lines += [f"{warning['code']}: {warning['message']}" for warning in summary["warnings"]]
        return "\n  ".join([f"Result of {summary['name']}: {digest.caption(summary)}", *lines])

    def _repr_html_(self) -> str:
        summary = self._summary
        parts = [f"<p><b>{escape(summary['name'])}</b>: {digest.caption(summary)}</p>"]
        for header, *rows in digest.tables(summary):
            lines = ["".join(f"<th>{escape(cell)}</th>" for cell in header)]
            lines += ["".join(f"<td>{escape(cell)}</td>" for cell in row) for row in rows]
            parts.append(f"<table>{''.join(f'<tr>{line}</tr>' for line in lines)}</table>")
        parts += [f"<p><b>{w['code']}</b>: {escape(w['message'])}</p>" for w in summary["warnings"]]
        # These classes keep Jupyter from reading a label's dollar signs as mathematics.
        return f'<div class="tex2jax_ignore mathjax_ignore">{"".join(parts)}</div>'


def infer(experiment: Mapping[str, Any]) -> Result:
    """Run an experiment given as a mapping. Nothing is written or logged."""
    solution = Solution(Model(experiment))
    return Result(result_json(solution, [], None), lambda: solution)
