"""Says which swept setting moves the answer, and ranks runs by their evidence."""

import math
import statistics
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from typing import Any

from bayesrun import result_text
from bayesrun.figures import SweepRun
from bayesrun.storage.record import Record
from bayesrun.text import settings_text, show

MATTERS = 0.1
"""A setting matters if it moves the answer by this many posterior sds."""
_MOST_GROUPS = 4
_SDS_IN_AN_INTERVAL = 3.3


class Move:
    """How far one number goes across some runs. A probability is given no `sd`."""

    def __init__(self, words: str, values: list[float], sd: float | None = None) -> None:
        self.words, self.low, self.high = words, min(values), max(values)
        self.is_probability = sd is None
        width, scale = self.high - self.low, 0.5 if sd is None else sd
        self.size = width / scale if scale else math.inf if width else 0
        """In posterior sds. A probability is judged against 0.5, the largest sd it can have."""

    def __str__(self) -> str:
        digits = 4 if self.size > 0.01 else 6
        sds = "" if self.is_probability else f" ({show(self.size, 2)} posterior sd)"
        if self.low == self.high:
            return f"{self.words} stays at {show(self.low, 4)}"
        return f"{self.words} goes from {show(self.low, digits)} to {show(self.high, digits)}{sds}"


def _moves(runs: Sequence[SweepRun]) -> Iterator[Move]:
    first = runs[0].result
    for name in first["posterior"]:
        found = [run.result["posterior"].get(name) for run in runs]
        if None in found or len(set(map(result_text.is_label, found))) > 1:
            continue
        if result_text.is_label(found[0]):
            chances = [
                dict(zip(q.get("values", ()), q.get("probabilities", ()), strict=True))
                for q in found
            ]
            for label in chances[0]:
                values = [chance.get(label, 0) for chance in chances]
                yield Move(f"the probability that {name} is {label}", values)
        elif result_text.is_condition(first, name):
            yield Move(f"the probability of {name}", [q["mean"] for q in found])
        elif all(q["median"] is not None and None not in q["interval"] for q in found):
            centre = "mean" if all(q["mean"] is not None for q in found) else "median"
            sds = [
                q["sd"] or (q["interval"][1] - q["interval"][0]) / _SDS_IN_AN_INTERVAL
                for q in found
            ]
            yield Move(
                f"the {centre} of {name}", [q[centre] for q in found], statistics.median(sds)
            )


def _effects(runs: Sequence[SweepRun], keys: Sequence[str]) -> list[tuple[str, Move]]:
    """The largest move within each set of runs that differ only in these keys."""
    groups: dict[str, list[SweepRun]] = {}
    for run in runs:
        others = {key: value for key, value in run.settings.items() if key not in keys}
        groups.setdefault(settings_text(others), []).append(run)
    moves = {others: list(_moves(group)) for others, group in groups.items() if len(group) > 1}
    return [(others, max(found, key=lambda m: m.size)) for others, found in moves.items() if found]


def verdict(runs: Sequence[SweepRun], keys: Sequence[str]) -> list[str]:
    """A sentence or two for each setting, the one that moves the answer most first."""
    effects = {key: _effects(runs, [key]) for key in keys}
    if len(paired := [key for key, found in effects.items() if not found]) > 1:
        effects[f"{' with '.join(paired)} (changed together)"] = _effects(runs, paired)
    ranked = sorted(
        ((key, sorted(found, key=lambda e: -e[1].size)) for key, found in effects.items() if found),
        key=lambda item: -item[1][0][1].size,
    )
    lines = []
    for key, found in ranked:
        strong = [effect for effect in found if effect[1].size >= MATTERS]
        weak = found[len(strong) :]
        for some, verb in ((strong, "matters"), (weak, "hardly matters")):
            if not some:
                continue
            others, move = some[0]
            if len(found) == 1 or (len(some) == 1 and len(found) <= _MOST_GROUPS):
                condition = f" with {others}" if others else ""
                lines.append(f"{key} {verb}{condition}: {move}.")
            else:
                share = "all" if len(some) == len(found) else f"{len(some)} of"
                lines.append(
                    f"{key} {verb} in {share} {len(found)} comparisons. "
                    f"At most, with {others}, {move}."
                )
    return lines


@dataclass(frozen=True)
class Ranking:
    """Runs that give the probability of the same observations, best first."""

    rows: list[tuple[str, float, str]]
    """A run's name, its log evidence, and the best run's Bayes factor over it."""
    caveat: str


def rankings(runs: Sequence[SweepRun], records: Sequence[Record]) -> list[Ranking]:
    groups: dict[str, list[tuple[str, float, dict[str, Any]]]] = {}
    for run, record in zip(runs, records, strict=True):
        if (evidence := run.result["log_evidence"]) is not None and run.result["rows"]:
            entry = run.name, evidence, record.arbitrary_ranges
            groups.setdefault(record.evidence_of, []).append(entry)
    found = []
    for group in groups.values():
        group.sort(key=lambda entry: -entry[1])
        if (best := group[0][1]) - group[-1][1] > 1e-9:
            rows = [(name, evidence, _factor(best - evidence)) for name, evidence, _ in group]
            found.append(Ranking(rows, _caveat([ranges for _, _, ranges in group])))
    return found


def _factor(log_ratio: float) -> str:
    return show(math.exp(log_ratio), 3) if log_ratio < 12 else f"10^{log_ratio / math.log(10):.1f}"


def _caveat(ranges: Sequence[dict[str, Any]]) -> str:
    named = sorted({axis for found in ranges for axis in found})
    axes = [
        axis for axis in named if any(found.get(axis) != ranges[0].get(axis) for found in ranges)
    ]
    if not axes:
        return ""
    return (
        f"The width of the range of {', '.join(axes)} drives these Bayes factors: a prior "
        "spread over a wider range has less evidence, whatever the data say. Trust them only if "
        "each range is one that you believe."
    )
