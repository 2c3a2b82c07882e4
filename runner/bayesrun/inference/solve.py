"""Runs a model: the grid, the posterior, its summaries, the predictions and the checks."""

import math

import numpy as np

from bayesrun.inference.auto.choose import choose_grid
from bayesrun.inference.auto.evidence import prior_total
from bayesrun.inference.checks import Finding
from bayesrun.inference.checks.grid import GridCheck
from bayesrun.inference.checks.grid_advice import shortfalls
from bayesrun.inference.checks.moments import missing_moments, missing_predicted_mean
from bayesrun.inference.checks.prior import check_prior
from bayesrun.inference.core.grid import declared_grid
from bayesrun.inference.core.peak import rounding_error
from bayesrun.inference.prediction.next_row import predict_by_rule
from bayesrun.inference.sequential.scores import score
from bayesrun.inference.sequential.simulate import Simulator
from bayesrun.inference.solution import Solution
from bayesrun.inference.summaries.accuracy import Accuracy
from bayesrun.inference.summaries.changes import answer_of, predicted_answer
from bayesrun.inference.summaries.quantity import quantities
from bayesrun.inference.summaries.summary import summarise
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
    target = Target.of(model, data)

    if model.chosen_axes:
        posterior, found, accuracy, layouts = choose_grid(target, grid)
        totals = [prior_total(model, prior, grid) for prior in model.priors]
        prior_totals = [total.log for total in totals]
        accuracy = accuracy.with_evidence_errors(total.error for total in totals)
        log_evidence = posterior.log_total.item() - sum(prior_totals)
    else:
        posterior, layouts, prior_totals = target.posterior(grid), (), []
        if not posterior.is_possible:
            raise target.explain_impossible(grid)
        found, log_evidence = quantities(model, posterior), posterior.log_evidence
        accuracy = Accuracy.of(posterior, found, level)
    log_evidence = log_evidence if data.rows else 0.0

    predictives = predict_by_rule(posterior, target)
    predicted = {each: each.summary(level) for each in set(predictives.values())}
    predictions = {rule: predicted[predictive] for rule, predictive in predictives.items()}
    slack, labels = rounding_error(posterior.log_total).item(), model.vocabulary.labels
    summaries = {
        n: accuracy.settled(n, summarise(q, level, labels, slack)) for n, q in found.items()
    }
    scores = score(target, simulator) if simulator else None

    if notes := data.left_out:
        more = " ..." if len(notes) > _MOST_NOTES else ""
        findings.append(Finding("rows-skipped", " ".join(notes[:_MOST_NOTES]) + more))
    messages = shortfalls(accuracy, layouts, has_evidence=not math.isnan(log_evidence))
    findings += [Finding("grid-coarse", message) for message in messages]
    findings += missing_moments(found, summaries, posterior.grid)
    findings += missing_predicted_mean(predictives["bayes"], posterior.grid) if predictives else []
    if model.outline.checks:
        answer = answer_of(found, accuracy.unsettled) | predicted_answer(
            predictions.get("bayes", {})
        )
        findings += GridCheck(target, posterior, answer, log_evidence).findings()
        findings += check_prior(target, posterior, accuracy.unsettled) if data.rows else []
    return Solution(
        target=target,
        posterior=posterior,
        layouts=layouts,
        accuracy=accuracy,
        log_prior_totals=prior_totals,
        log_evidence=log_evidence,
        map=posterior.map.hypothesis(),
        quantities=found,
        summaries=summaries,
        predictives=predictives,
        predictions=predictions,
        truth=truth,
        scores=scores,
        findings=tuple(findings),
    )


def _about_labels(model: Model, data: Data) -> list[Finding]:
    expressions, seen = model.expressions, data.labels_seen
    slips = *unmatched_labels(expressions, seen), *misspelt_rows(expressions, seen, model.space)
    return [Finding("label-unmatched", message) for message in slips[:_MOST_NOTES]]
