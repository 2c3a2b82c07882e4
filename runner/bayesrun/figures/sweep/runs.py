"""A sweep's runs, and the settings that tell them apart."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np

from bayesrun.arrays import Array
from bayesrun.inference.summaries.curve import Curve
from bayesrun.text import show


@dataclass(frozen=True)
class SweepRun:
    name: str
    settings: dict[str, Any]
    """The value of each swept key."""
    result: dict[str, Any]
    """As result.json. The lists of values and probabilities are not needed."""
    curves: dict[str, Curve]
    colour: str


@dataclass(frozen=True)
class Setting:
    key: str
    names: list[str]
    """Its different values, as text."""
    numbers: Array | None
    """The same in increasing order, if all are numbers."""
    codes: Array
    """Each run's index into the values, or -1 if it does not set the key."""


def settings_of(runs: Sequence[SweepRun]) -> list[Setting]:
    """Those that vary. If they leave some run out, the runs' names serve as one more."""
    keys = dict.fromkeys(key for run in runs for key in run.settings)
    found = [_setting(key, runs) for key in keys]
    found = [setting for setting in found if len(setting.names) > 1]
    if not found or (np.max([setting.codes for setting in found], 0) < 0).any():
        found.append(Setting("run", [run.name for run in runs], None, np.arange(len(runs))))
    return found


def _setting(key: str, runs: Sequence[SweepRun]) -> Setting:
    values = {i: run.settings[key] for i, run in enumerate(runs) if key in run.settings}
    texts = {i: show(value, 12) for i, value in values.items()}
    distinct = {texts[i]: value for i, value in values.items()}
    numbers = None
    if all(isinstance(v, int | float) and not isinstance(v, bool) for v in distinct.values()):
        distinct = dict(sorted(distinct.items(), key=lambda item: item[1]))
        numbers = np.array(list(distinct.values()), dtype=float)
    places = {text: i for i, text in enumerate(distinct)}
    codes = np.array([places[texts[i]] if i in texts else -1 for i in range(len(runs))])
    return Setting(key, list(distinct), numbers, codes)


def by_influence(settings: Sequence[Setting], runs: Sequence[SweepRun]) -> list[Setting]:
    """First the setting within whose values the answers differ least."""
    answers = np.nan_to_num([_answer(run) for run in runs])
    answers = answers / (np.abs(answers).max(initial=0) or 1)

    def unexplained(setting: Setting) -> float:
        groups = np.unique(setting.codes, return_inverse=True)[1]
        means = np.bincount(groups, answers) / np.bincount(groups)
        freedom = len(runs) - len(means)
        return float(((answers - means[groups]) ** 2).sum() / freedom) if freedom else np.inf

    return sorted(settings, key=unexplained)


def _answer(run: SweepRun) -> float:
    """One number for a run's first quantity."""
    name, summary = next(iter(run.result["posterior"].items()))
    if "mean" not in summary and name in run.curves:
        return float(np.arange(len(run.curves[name].y)) @ run.curves[name].y)
    return float(summary.get("mean") or summary.get("median") or 0)
