"""Runs a model: the grid, the posterior, its summaries, the predictions and the checks."""

from collections.abc import Iterator, Mapping

import numpy as np

from bayesrun.inference.auto.choose import choose_grid, log_prior_total
from bayesrun.inference.checks import Finding
from bayesrun.inference.checks.grid import THRESHOLD, check_grid
from bayesrun.inference.checks.grid_advice import unsettled_message
from bayesrun.inference.checks.prior import check_prior
from bayesrun.inference.core import Grid
from bayesrun.inference.core.grid import declared_grid
from bayesrun.inference.core.peak import rounding_error
from bayesrun.inference.prediction.next_row import predict_by_rule
from bayesrun.inference.prediction.predictive import Predictive
from bayesrun.inference.sequential.scores import score
from bayesrun.inference.sequential.simulate import Simulator
from bayesrun.inference.solution import Solution
from bayesrun.inference.summaries.changes import answer_of
from bayesrun.inference.summaries.quantity import Quantity, quantities
from bayesrun.inference.summaries.summary import rounded, summarise
from bayesrun.inference.terms.rows import TermRows
from bayesrun.inference.terms.target import Target
from bayesrun.model.data import Data
from bayesrun.model.model import Model
from bayesrun.model.spelling import misspelt_rows, unmatched_labels

_MOST_NOTES = 20


@np.errstate(all="ignore")
def solve(model: Model, data: Data) -> Solution:
    """For a simulation, `data` holds the columns that are given."""
    grid, level, findings = declared_grid(model), model.outline.level, _about_labels(model, data)
    simulator = model.simulation and Simulator(model, model.simulation, data, grid)
    data, truth = simulator.first_history() if simulator else (data, None)
    target = Target(model, [TermRows(term, data) for term in model.terms])

    if model.chosen_axes:
        chosen = choose_grid(target, grid)
        posterior, ranges = chosen.posterior, chosen.ranges
        log_evidence = posterior.log_total.item() - log_prior_total(target, grid)
        if chosen.error.size > THRESHOLD or not chosen.error.is_resolved:
            message = unsettled_message(chosen.error.worst, model.chosen_axes[0])
            findings.append(Finding("grid-coarse", message))
    else:
        posterior, ranges = target.posterior(grid), {}
        if not posterior.is_possible:
            raise target.explain_impossible(grid)
        log_evidence = posterior.log_evidence

    next_row = {"row": np.array(float(data.rows + data.rows_skipped)), **model.given}
    predictives = predict_by_rule(model, posterior, target.terms, next_row)
    predicted = {each: _summarise(each, level) for each in set(predictives.values())}
    found, slack = quantities(model, posterior), rounding_error(posterior.log_total).item()
    summaries = {n: summarise(q, level, model.vocabulary.labels, slack) for n, q in found.items()}
    scores = score(target, posterior.grid, simulator) if simulator else None

    if notes := data.left_out:
        more = " ..." if len(notes) > _MOST_NOTES else ""
        findings.append(Finding("rows-skipped", " ".join(notes[:_MOST_NOTES]) + more))
    findings += _missing_moments(found, posterior.grid)
    if model.outline.checks:
        findings += check_grid(target, posterior, answer_of(found))
        findings += check_prior(target, posterior) if data.rows else []
    return Solution(
        model=model,
        data=data,
        terms=target.terms,
        posterior=posterior,
        chosen_ranges=ranges,
        log_evidence=log_evidence if data.rows else 0.0,
        map=posterior.map.hypothesis(),
        quantities=found,
        summaries=summaries,
        next_row=next_row,
        predictives=predictives,
        predictions={rule: predicted[predictive] for rule, predictive in predictives.items()},
        truth=truth,
        scores=scores,
        findings=tuple(findings),
    )


def _summarise(predictive: Predictive, level: float) -> dict[str, float | list[float]]:
    means = {key: float(mean) for key, mean in predictive.means.items()}
    if not predictive.has_cdf:
        return {**means}
    ends = predictive.interval(level)
    # The search is good to 11 digits, but a narrow interval needs more to show any width.
    is_narrow = np.ptp(ends) < 1e-3 * np.abs(ends).max()
    return {**means, "interval": [rounded(end, 15 if is_narrow else 11) for end in ends]}


def _about_labels(model: Model, data: Data) -> list[Finding]:
    expressions, seen = model.expressions, data.labels_seen
    slips = *unmatched_labels(expressions, seen), *misspelt_rows(expressions, seen, model.space)
    return [Finding("label-unmatched", message) for message in slips[:_MOST_NOTES]]


def _missing_moments(found: Mapping[str, Quantity], grid: Grid) -> Iterator[Finding]:
    for name, quantity in found.items():
        if quantity.kind != "number" or not np.isnan(quantity.moments.sd):
            continue
        lacks_mean = np.isnan(quantity.moments.mean)
        what = f"mean and sd of {name} have" if lacks_mean else f"sd of {name} has"
        if open_axes := sorted(a for a in quantity.axes if grid.outermost([a]) is not None):
            message = (
                f"The {what} no limit as the range of {' and '.join(open_axes)} widens. Rely on "
                "the median and the interval, add data, or use a prior that falls off faster, "
                "such as prior=power-law or a larger prior.alpha."
            )
        else:
            message = (
                f"The {what} no finite value, because derived.{name} is infinite or undefined on "
                "hypotheses that have some probability. Leave those out of the space, or use "
                "where()."
            )
        yield Finding("no-limit", message)
