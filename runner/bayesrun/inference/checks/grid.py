"""Asks whether the grid decided the answer, by letting `auto` work it out on a wider continuum."""

import math
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, replace

import numpy as np

from bayesrun import limits
from bayesrun.errors import BayesrunError
from bayesrun.inference.auto.choose import rough_posterior
from bayesrun.inference.auto.evidence import prior_total
from bayesrun.inference.auto.existence import NoPosteriorError
from bayesrun.inference.checks import UNCHECKED, Finding
from bayesrun.inference.checks.ends import (
    AxisEnd,
    Space,
    arbitrary_ends,
    ends_at_fault,
    is_idle,
    widened,
)
from bayesrun.inference.checks.grid_advice import coarse_message, limit_message
from bayesrun.inference.core import Posterior
from bayesrun.inference.core.grid import declared_grid
from bayesrun.inference.prediction.next_row import predict_by_rule
from bayesrun.inference.summaries.accuracy import likely_error
from bayesrun.inference.summaries.changes import (
    EVIDENCE,
    Answer,
    Change,
    Interest,
    answer_of,
    changes,
    headline,
    predicted_answer,
)
from bayesrun.inference.summaries.quantity import quantities
from bayesrun.inference.terms.target import Target
from bayesrun.plugin.contract import Likelihood

THRESHOLD = 0.05
"""In posterior sds: between the 2% that nobody minds and the 10% that must be caught."""
_STEP_THRESHOLD = 0.1
"""Fractional steps may be meant as separate hypotheses, so only what must be caught is."""
EVIDENCE_THRESHOLD = 0.1
_FAR, _NEAR = 16, 1
"""In lengths of the range: how far to look if no limit is too far; and for predictions."""
_SEARCH_POINTS, _AFFORDABLE, _TIMES_THE_RUN = 1000, 3e9, 20
"""A search takes about so many points for each axis. It may cost this much, or so many runs."""


@dataclass(frozen=True)
class GridCheck:
    target: Target
    posterior: Posterior
    answer: Answer
    log_evidence: float

    def findings(self) -> list[Finding]:
        model = self.target.model
        free = {n: s for n, s in model.space.items() if s.size and s.size > 1 and not s.values}
        free = {name: spec for name, spec in free.items() if name not in model.pinned_axes}
        sampled = [name for name, spec in free.items() if spec.points]
        fractional = [name for name, spec in free.items() if spec.step and spec.step % 1]
        try:
            try:
                return list(self._compare(sampled + fractional))
            except BayesrunError:
                if not fractional:
                    raise
                return list(self._compare(sampled))  # The model takes no value between steps.
        except BayesrunError as error:
            message = f"The grid's ends and spacing were not checked: on another grid, {error}"
            return [Finding(UNCHECKED, message)]

    def _compare(self, sparse: Sequence[str]) -> Iterator[Finding]:
        """The run is compared with a continuum between the same ends, and that with a wider one."""
        model, continuum = self.target.model, {"points": "auto", "step": None}
        ends = arbitrary_ends(self.target, self.posterior)
        finer = {
            n: s.model_copy(update=continuum) if n in sparse else s for n, s in model.space.items()
        }
        by_evidence, faulty = self._cut_priors(finer, ends)
        opened = {
            end: at for end, at in ends.items() if not is_idle(self.target, self.posterior, *end)
        }
        reference, moved, is_endless = self.posterior, list[Change](), False
        if opened or sparse:
            reference, moved, is_endless = self._widest(finer, opened)
        within = reference
        if opened and sparse and (moved or self._moves_evidence(reference, finer)):
            within = self._solve(finer)
        between = self._answer(within) if sparse and moved else self.answer
        by_ends, by_spacing = _split(moved, between)
        if not any(model.space[name].points for name in sparse):
            by_spacing = [change for change in by_spacing if change.size > _STEP_THRESHOLD]
        if sparse and not by_ends and not by_spacing:
            by_spacing = self._moves_evidence(within, finer)
        if by_ends and opened:
            # A prediction can rest on values that hold next to none of the mass or the variance.
            is_prediction = headline(by_ends).of.interest == Interest.PREDICTION
            faulty += opened if is_prediction else ends_at_fault(reference, model.space, opened)
        if faulty:
            limited = {end: limit for end, limit in ends.items() if end in faulty}
            change = headline(by_ends or by_evidence)
            yield Finding("grid-limit", limit_message(change, limited, self.target, is_endless))
        if by_spacing:
            yield Finding("grid-coarse", coarse_message(headline(by_spacing), sparse, model.space))

    def _widest(
        self, finer: Space, ends: Mapping[AxisEnd, float]
    ) -> tuple[Posterior, list[Change], bool]:
        """A posterior past the ends, the changes there, and whether none exists without limits."""
        try:
            reference, is_endless = self._solve(widened(finer, ends)), False
        except NoPosteriorError:
            reference, is_endless = self._solve(widened(finer, ends, _FAR)), True
        moved = self._credible(reference)
        # A mean that is lost only through absurd values is no reason to doubt the range.
        if moved and ends and not is_endless and all(math.isnan(each.after) for each in moved):
            moved = self._credible(reference := self._solve(widened(finer, ends, _FAR)))
        if moved and ends and all(each.of.interest == Interest.PREDICTION for each in moved):
            moved = self._credible(reference := self._solve(widened(finer, ends, _NEAR)))
        return reference, moved, is_endless

    def _solve(self, space: Space) -> Posterior:
        target, grid = self.target, declared_grid(self.target.model, space)
        for names in target.model.connected(n for n, spec in space.items() if spec.size is None):
            if len(names) > limits.CONNECTED_AXES:
                raise BayesrunError(f"{len(names)} connected axes would be too many.")
            work = target.work(grid) * _SEARCH_POINTS * len(names)
            if work > max(_AFFORDABLE, _TIMES_THE_RUN * target.work(self.posterior.grid)):
                raise BayesrunError("the work would be too much.")
        best = self.posterior.map.hypothesis()
        hint = {name: value for name, value in best.items() if not isinstance(value, str)}
        return rough_posterior(target, grid, hint)

    def _answer(self, posterior: Posterior) -> Answer:
        model = self.target.model
        by_rule = predict_by_rule(posterior, self.target, ["bayes"])
        predicted = by_rule["bayes"].summary(model.outline.level) if by_rule else {}
        return answer_of(quantities(model, posterior, is_rough=True)) | predicted_answer(predicted)

    def _credible(self, reference: Posterior) -> list[Change]:
        """The changes that pass the threshold, and are well beyond the reference's own error."""
        better = self._answer(reference)
        moved = [change for change in changes(self.answer, better) if change.size > THRESHOLD]
        if not moved or len(reference.grid.sizes) == len(reference.grid.axes):
            return moved  # Sums along single axes are far finer than the threshold.
        parts = [self._answer(each) for each in reference.replicates]

        def is_credible(change: Change) -> bool:
            values = np.array([part.get(change.of, (np.nan,))[0] for part in parts])
            shift = change.after - change.before
            is_unanimous = ((values - change.before) / shift * change.size > THRESHOLD).all()
            return bool(math.isnan(shift) or is_unanimous or abs(shift) > 2 * likely_error(values))

        credible = list(filter(is_credible, moved))
        if not credible and max(change.size for change in moved) > 2 * THRESHOLD:
            raise BayesrunError("the answer did not settle.")
        return credible

    def _log_prior_totals(self, space: Space) -> list[float]:
        model = self.target.model
        return [
            prior_total(model, prior, declared_grid(model, space)).log for prior in model.priors
        ]

    def _moves_evidence(self, posterior: Posterior, finer: Space) -> list[Change]:
        """The change that the spacing makes, from a posterior that covers these ranges."""
        if not self.log_evidence or math.isnan(self.log_evidence):
            return []
        grid, masks = posterior.grid, []
        for name, spec in finer.items():
            if grid.axes[name].is_chosen:
                values = grid.scope.values[name]
                masks.append(np.log((values >= spec.low) & (values <= spec.high), dtype=float))
        total = posterior.reweighted(*masks).log_total.item() - sum(self._log_prior_totals(finer))
        change = Change(EVIDENCE, self.log_evidence, total, abs(total - self.log_evidence))
        return [change] if change.size > EVIDENCE_THRESHOLD else []

    def _cut_priors(
        self, finer: Space, ends: Mapping[AxisEnd, float]
    ) -> tuple[list[Change], list[AxisEnd]]:
        """The change in the evidence if proper priors were not cut off, and the ends that do so."""
        model, lost, faulty = self.target.model, 0.0, []
        for prior in model.priors:
            own = {end: limit for end, limit in ends.items() if end[0] in prior.axes}
            # A flat prior or a power law is defined by its range, and so is not cut off by it.
            if own and (
                isinstance(prior.plugin, Likelihood) or prior.is_joint or prior.is_confined
            ):
                spaces = finer, widened(finer, own)
                kept, whole = (
                    prior_total(model, prior, declared_grid(model, s)).log for s in spaces
                )
                if whole - kept > EVIDENCE_THRESHOLD / 10:
                    lost += whole - kept
                    faulty += list(own)
        if lost < EVIDENCE_THRESHOLD or not self.log_evidence or math.isnan(self.log_evidence):
            return [], []
        return [Change(EVIDENCE, self.log_evidence, self.log_evidence - lost, lost)], faulty


def _split(moved: Sequence[Change], between: Answer) -> tuple[list[Change], list[Change]]:
    """The changes due to the ends, and those due to the spacing.

    From the run's answer to `between` is due to the spacing, and the rest to the ends.
    """
    by_ends, by_spacing = [], []
    for change in moved:
        inside, sd = between.get(change.of, (np.nan, np.nan))
        if math.isnan(inside):
            by_spacing.append(replace(change, after=inside, size=math.inf))
            continue
        whole = abs(change.after - change.before)
        enough = min(0.5, THRESHOLD / change.size) * whole  # Half, or what would warn by itself.
        if math.isnan(change.after) or abs(change.after - inside) >= enough:
            by_ends.append(change)
        gap = abs(inside - change.before)
        if gap > (THRESHOLD * sd if math.isnan(whole) else max(whole / 4, enough)):
            by_spacing.append(replace(change, after=inside, size=gap / sd))
    return by_ends, by_spacing
