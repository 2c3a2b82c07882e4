"""Expands an experiment and its overrides into the mapping of each run."""

import itertools
import math
from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any

from bayesrun import limits
from bayesrun.compose.hydra_app import HydraApp
from bayesrun.compose.library import GROUPS, Library
from bayesrun.compose.overrides import SWEEP_CALL, Override, as_text, by_hydra, parse_override
from bayesrun.compose.updates import FORMS, expand_names, group_at, resolve, takes_bare_list, update
from bayesrun.errors import BayesrunError, suggest


@dataclass(frozen=True)
class RunOverrides:
    """One run's overrides in the order given, each with a single value."""

    steps: tuple[Override, ...]

    @property
    def values(self) -> dict[str, Any]:
        return {step.key: step.values[0] for step in self.steps}

    @property
    def settings(self) -> dict[str, Any]:
        return {step.key: step.values[0] for step in self.steps if step.is_sweep}

    @property
    def overrides(self) -> list[str]:
        shown = (step for step in self.steps if step.key != "experiment" or step.is_sweep)
        return [as_text(step.key, step.values[0]) for step in shown]

    @property
    def origin(self) -> str:
        """A prefix for messages."""
        return f"{self.values['experiment']}: " if "experiment" in self.values else ""


class Composer:
    def __init__(
        self, files: Sequence[str], arguments: Sequence[str], folders: Sequence[Path]
    ) -> None:
        self.library = Library(folders)
        self.app = HydraApp(self.library)
        self._typed: list[Override] = []
        for argument in arguments:
            last = parse_override(argument, self._options(argument.partition("=")[0]))
            merges = any(isinstance(value, dict) for value in last.values)
            self._typed = [*(o for o in self._typed if merges or o.key != last.key), last]
        if files:
            if any(override.key == "experiment" for override in self._typed):
                raise BayesrunError(f"Give either {files[0]} or experiment=NAME, not both.")
            self._typed.append(Override("experiment", list(files), is_sweep=len(files) > 1))

    def _options(self, key: str) -> list[str]:
        group = key.rpartition(".")[2].lstrip("+")
        return sorted(self.library.options(group)) if group in GROUPS else []

    def choices(self, multirun: bool) -> list[RunOverrides]:
        swept = [override.key for override in self._typed if override.is_sweep]
        if swept and not multirun:
            raise BayesrunError(
                f"{swept[0]} has several values. Add -m to run each of them; for one list write "
                "[a,b], and for text with a comma use quotes inside the argument."
            )
        sweeps = [self._typed]
        if multirun and not swept:
            sweeps = [
                own + self._typed for own in self._own_sweeps(RunOverrides(tuple(self._typed)))
            ]
        if sum(math.prod(len(o.values) for o in sweep) for sweep in sweeps) > limits.SWEEP_RUNS:
            raise BayesrunError(
                f"This sweep is over the limit of {limits.SWEEP_RUNS:,} runs. Split it."
            )
        steps = ([[replace(o, values=[v]) for v in o.values] for o in sweep] for sweep in sweeps)
        return [RunOverrides(chosen) for options in steps for chosen in itertools.product(*options)]

    def _own_sweeps(self, typed: RunOverrides) -> Iterator[list[Override]]:
        mapping = self._overridden(typed)
        written = mapping.get("sweep") or {}
        for sweep in written if isinstance(written, list) else [written]:
            if not isinstance(sweep, dict):
                raise BayesrunError(
                    f"{typed.origin}sweep: give a mapping from key to list, or a list of "
                    "them, as in sweep: {prior: [uniform, power-law]}."
                )
            if "experiment" in sweep:
                raise BayesrunError(
                    f"{typed.origin}sweep.experiment: a file cannot sweep other experiments. "
                    "Use -m experiment=A,B."
                )
            keys = (key for key in sweep if not _is_settled(key, typed.values, mapping))
            yield [
                Override(key, self._listed(key, sweep[key]), is_sweep=True, is_typed=False)
                for key in keys
            ]

    def _listed(self, key: str, values: Any) -> list[Any]:
        if isinstance(values, str) and SWEEP_CALL.match(values):
            values = (by_hydra(key, values, self._options(key)) or Override(key, [])).values
        if values == []:
            raise BayesrunError(f"sweep.{key}: the list is empty.")
        return values if isinstance(values, list) else [values]

    def experiment_path(self, choice: RunOverrides) -> Path | None:
        name = choice.values.get("experiment")
        return None if name is None else self.library.experiment_path(str(name))

    def _overridden(self, choice: RunOverrides) -> dict[str, Any]:
        values, expand = choice.values, self.library.expand
        named = {key: values[key] for key in GROUPS if isinstance(values.get(key), str)}
        named |= {"experiment": str(values["experiment"])} if "experiment" in values else {}
        if unnamed := [group for group, name in named.items() if name in ("", "None")]:
            raise BayesrunError(f"{unnamed[0]}= needs a name. `bayesrun list` shows them.")
        mapping = self.app.compose(named)
        for step in _sections_first([step for step in choice.steps if step.key not in named]):
            if not step.is_typed and isinstance(step.values[0], dict):
                mapping = update(mapping, step.key, None, expand)
            mapping = update(mapping, step.key, step.values[0], expand)
        _refuse_mistyped_axes(mapping.get("space"), values)
        return mapping

    def mapping(self, choice: RunOverrides) -> dict[str, Any]:
        mapping = expand_names(self._overridden(choice), self.library.expand)
        mapping.pop("sweep", None)
        return dict(expand_names(resolve(mapping), self.library.expand))


def _sections_first(steps: list[Override]) -> list[Override]:
    """In the order typed, but a key that tunes a section comes after what may replace that."""
    ordered: list[Override] = []
    for step in steps:
        *parents, last = keys = step.key.split(".")
        value, section = step.values[0], step.key
        if parents == ["observations"] and last in FORMS:
            value, section = dict.fromkeys(FORMS), "observations"
        if isinstance(value, str) and group_at(keys):
            value = {}  # A name gives none of the section's keys outright.
        if isinstance(value, list) and takes_bare_list(keys):
            value = {"values": value}
        tuning = [item for item in ordered if _tunes(item.key, section, value)]
        ordered = [*(earlier for earlier in ordered if earlier not in tuning), step, *tuning]
    return ordered


def _tunes(key: str, section: str, value: Any) -> bool:
    """Whether the key is inside the section, and the section's new value leaves it open."""
    if not key.startswith(f"{section}.") or not isinstance(value, dict):
        return False
    first = key.removeprefix(f"{section}.").partition(".")[0]
    return first not in value or _tunes(key, f"{section}.{first}", value[first])


def _refuse_mistyped_axes(space: Any, keys: Iterable[str]) -> None:
    for key in keys if isinstance(space, dict) else ():
        match key.split("."):
            case ["space", name, _, *_] if isinstance(axis := space.get(name), dict):
                if len(space) > 1 and not axis.keys() & {"values", "start", "range", "prior"}:
                    hint = suggest(name, space.keys() - {name})
                    raise BayesrunError(f"{key}: there is no axis {name!r}. {hint}")


def _is_settled(key: str, given: Mapping[str, Any], mapping: Mapping[str, Any]) -> bool:
    """Whether sweeping this key of the file's would undo what the command line gave."""
    if key in given:
        return True
    if key.startswith("observations.simulate") and any(k.startswith("observations") for k in given):
        observations = mapping.get("observations")
        if not (isinstance(observations, dict) and "simulate" in observations):
            return True
    # A section given by name is still tuned by the keys below it.
    wholes = {k: v for k, v in given.items() if not (isinstance(v, str) and group_at(k.split(".")))}
    return any(key.startswith(f"{k}.") and not _tunes(key, k, v) for k, v in wholes.items())
