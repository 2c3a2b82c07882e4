"""Runs a model: the grid, the posterior, its summaries, the predictions and the checks."""

from functools import cached_property
from typing import Any

import numpy as np

from bayesrun.arrays import Array
from bayesrun.errors import BayesrunError
from bayesrun.inference.factors import Belief, best_cell, best_cells, log_total_of, merge, tolerance
from bayesrun.inference.findings import Findings
from bayesrun.inference.fit import Fit, Problem, explain_impossible, sizes_of
from bayesrun.inference.grid import Grid, declared_grid
from bayesrun.inference.grid_advice import unsettled_message
from bayesrun.inference.grid_checks import THRESHOLD, check_grid
from bayesrun.inference.likelihood import log_likelihood
from bayesrun.inference.predict import RULES, Mixture, outcomes_of, predicting_terms
from bayesrun.inference.quantities import quantities
from bayesrun.inference.rows import TermRows
from bayesrun.inference.scores import Scores, score
from bayesrun.inference.search import NoLimitError, choose_grid, chosen_axis
from bayesrun.inference.sensitivity import check_prior
from bayesrun.inference.shifts import answer_from
from bayesrun.inference.simulate import Simulator
from bayesrun.inference.summaries import plain, summarise, tidy
from bayesrun.inference.trace import axis_columns, trace
from bayesrun.model.experiment import section_as_written
from bayesrun.model.model import Model
from bayesrun.model.spelling import misspelt_rows, unmatched_labels

HUGE = 6_000_000
"""Past this many cells, tables are overwritten as they are used, and only the posterior stays."""
_MOST_NOTES = 20


class Solution:
    """Everything known after a run. `summary` is its part of result.json."""

    @np.errstate(all="ignore")
    def __init__(self, model: Model) -> None:
        self.model, self._findings = model, Findings()
        self._space = {name: section_as_written(spec) for name, spec in model.space.items()}
        for axis in self._space.values():
            axis.pop("prior", None)
        grid, self.data = declared_grid(model), model.load_data()
        expressions, seen = model.expressions, self.data.labels_seen
        slips = *unmatched_labels(expressions, seen), *misspelt_rows(expressions, seen, model.space)
        for message in slips[:_MOST_NOTES]:
            self._findings.warn("label-unmatched", message)
        simulator = self._simulator(grid)
        truth = None
        if simulator:
            self.data, truth = simulator.first_history()
        self.problem = Problem(model, [TermRows(term, self.data) for term in model.terms])
        self.next_row = {
            "row": np.array(float(self.data.rows + self.data.rows_skipped)),
            **model.given,
        }
        self.predicting = predicting_terms(self.problem, self.next_row)
        self.fit: Fit | None = None
        log_prior_total = self._fit_declared(grid) if self._is_declared else self._fit_auto(grid)
        self.grid = self.belief.grid
        if not self.belief.log_total.item() > -np.inf:
            raise explain_impossible(self.problem, self.grid)
        self.quantities = quantities(model, self.belief)
        self.mixtures = self._predict()
        self.summary = self._summarise(log_prior_total)
        self.scores: Scores | None = None
        if simulator:
            self.scores = score(self.problem, self.grid, simulator)
            self.summary |= {"truth": truth} | self.scores.summary
        self._check()
        self.summary |= {
            "warnings": self._findings.warnings,
            "checks_not_made": self._findings.not_made,
        }

    def _summarise(self, log_prior_total: float) -> dict[str, Any]:
        level, labels = self.model.outline.level, self.model.vocabulary.labels
        log_total = self.belief.log_total.item()
        slack = float(tolerance(log_total))
        summary = {
            "space": self._space,
            "level": level,
            "rows": self.data.rows,
            "log_evidence": plain(log_total - log_prior_total) if self.data.rows else 0.0,
            "map": {name: self.grid[name].shown(index) for name, index in self._best.items()},
            "posterior": {
                n: summarise(q, level, labels, slack) for n, q in self.quantities.items()
            },
            "conditions": [n for n, q in self.quantities.items() if q.kind == "condition"],
        }
        if self.mixtures:
            distinct = {m: m.summary(level) for m in set(self.mixtures.values())}
            summary["prediction"] = {rule: dict(distinct[m]) for rule, m in self.mixtures.items()}
        return summary

    @property
    def _is_declared(self) -> bool:
        return all(spec.size for spec in self.model.space.values())

    def _simulator(self, grid: Grid) -> Simulator | None:
        model, spec = self.model, self.model.simulation
        if spec is None:
            return None
        if (spec.histories > 1 or spec.truth == "prior") and not self._is_declared:
            raise BayesrunError(
                "observations.simulate: truth: prior and several histories need one grid for all. "
                "Give numbers in place of auto."
            )
        prior = None
        if spec.truth == "prior":
            prior = Belief(grid, Problem(model, []).log_prior(grid) + grid.log_widths())
        return Simulator(model, self.data, grid, prior)

    def _fit_declared(self, grid: Grid) -> float:
        """Returns the log of the prior's total weight."""
        is_huge = self.problem.cells(sizes_of(grid)) > HUGE
        prior = self.problem.log_prior(grid)
        self._first_step = axis_columns(Belief(grid, prior + grid.log_widths())) if is_huge else {}
        log_prior_total = log_total_of(grid, prior + grid.log_widths())
        likelihood = log_likelihood(self.problem.terms, grid, prior)
        if not is_huge:
            self._keep(Fit(grid, prior, likelihood))
            return log_prior_total
        likelihood = merge(likelihood, in_place=True)
        self._tied = {"ml": self._tied_cells(grid, likelihood)}
        density = merge(likelihood + prior, in_place=True)
        del prior, likelihood
        self._rank(grid, density)
        self.belief = Belief(grid, density + grid.log_widths(), consume=True)
        return log_prior_total

    def _fit_auto(self, declared: Grid) -> float:
        search, fit, doubt = choose_grid(self.problem, declared)
        self._keep(fit)
        for span in search.spans:
            chosen = chosen_axis(search, span, fit.belief)
            self._space[span.name] |= {key: tidy(value) for key, value in chosen.items()}
        if doubt.size > THRESHOLD or not doubt.resolved:
            self._findings.warn("grid-coarse", unsettled_message(doubt.worst, search.spans[0].name))
        try:
            return float(choose_grid(Problem(self.model, []), declared)[1].belief.log_total.item())
        except NoLimitError:
            return np.nan

    def _keep(self, fit: Fit) -> None:
        self.fit, self.belief = fit, fit.belief
        self._tied = {"ml": self._tied_cells(fit.grid, fit.likelihood)}
        self._rank(fit.grid, fit.density)

    def _rank(self, grid: Grid, density: list[Array]) -> None:
        self._best = best_cell(grid, density)
        self._tied["map"] = self._tied_cells(grid, density)

    def _tied_cells(self, grid: Grid, factors: list[Array]) -> list[Array]:
        first = self.model.experiment.predict.ties == "first"
        return [best_cells(grid, factors, rows.axes, first) for rows in self.predicting]

    def _predict(self) -> dict[str, Mixture]:
        if not self.predicting:
            return {}
        weights = self._tied | {
            "bayes": [self.belief.marginal(rows.axes) for rows in self.predicting]
        }
        mixtures: dict[str, Mixture] = {}
        for rule in RULES:
            if rule == "ml" and all(map(np.array_equal, weights["ml"], weights["map"])):
                mixtures[rule] = mixtures["map"]
            else:
                mixtures[rule] = Mixture(self.grid, self.predicting, weights[rule], self.next_row)
        # Terms that overlap multiply, which makes no distribution for one observation.
        if not 0 < mixtures["bayes"].mass < 1 + 1e-6:
            self.predicting = []
            return {}
        return mixtures

    def _check(self) -> None:
        findings, data = self._findings, self.data
        if data.left_out:
            findings.warn(
                "rows-skipped",
                " ".join(data.left_out[:_MOST_NOTES]) + " ..." * (len(data.left_out) > _MOST_NOTES),
            )
        for name, quantity in self.quantities.items():
            if quantity.kind == "number" and np.isnan(quantity.moments.sd):
                findings.warn("no-limit", self._no_limit_message(name))
        if self.model.outline.checks:
            answer = answer_from(self.model, self.quantities)
            check_grid(self.problem, self.belief, self.fit, answer, findings)
            if data.rows:
                check_prior(self.problem, self.belief, self.fit, findings)

    def _no_limit_message(self, name: str) -> str:
        quantity = self.quantities[name]
        what = (
            f"mean and sd of {name} have"
            if np.isnan(quantity.moments.mean)
            else f"sd of {name} has"
        )
        if open_axes := sorted(axis for axis in quantity.axes if self.grid[axis].far is not None):
            return (
                f"The {what} no limit as the range of {' and '.join(open_axes)} widens. Rely on "
                "the median and the interval, add data, or use a prior that falls off faster, "
                "such as prior=power-law or a larger prior.alpha."
            )
        return (
            f"The {what} no finite value, because derived.{name} is infinite or undefined on "
            "hypotheses that have some probability. Leave those out of the space, or use where()."
        )

    @cached_property
    @np.errstate(all="ignore")
    def trace(self) -> dict[str, Array]:
        if self.fit is not None:
            return trace(self.problem, self.fit, self.predicting)
        last = axis_columns(self.belief)
        columns = {name: np.array([first, last[name]]) for name, first in self._first_step.items()}
        for rule, mixture in self.mixtures.items():
            for key in outcomes_of(self.predicting):
                columns[f"predict/{rule}/{key}"] = np.array([np.nan, mixture.expected[key]])
        steps = np.unique([0, self.data.rows])
        return {"step": steps} | {name: values[-len(steps) :] for name, values in columns.items()}
