"""Expands an experiment and its overrides into the mapping of each run."""

import itertools
import math
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from bayesrun import limits
from bayesrun.compose import editing
from bayesrun.compose.hydra_app import HydraApp
from bayesrun.compose.library import GROUPS, Library
from bayesrun.compose.overrides import SWEEP_CALL, Override, as_text, expand_call, parse_override
from bayesrun.errors import BayesrunError, suggest


@dataclass(frozen=True)
class Choice:
    """One run's overrides."""

    values: dict[str, Any]
    swept: tuple[str, ...]

    @property
    def settings(self) -> dict[str, Any]:
        return {key: self.values[key] for key in self.swept if key in self.values}

    @property
    def overrides(self) -> list[str]:
        shown = [key for key in self.values if key != "experiment" or key in self.swept]
        return [as_text(key, self.values[key]) for key in shown]


class Composer:
    def __init__(
        self, files: Sequence[str], arguments: Sequence[str], folders: Sequence[Path]
    ) -> None:
        self.library = Library(folders)
        self.app = HydraApp(self.library)
        parsed = [parse_override(text, self._options(text.partition("=")[0])) for text in arguments]
        self._overrides = {override.key: override for override in parsed}
        if files:
            if "experiment" in self._overrides:
                raise BayesrunError(f"Give either {files[0]} or experiment=NAME, not both.")
            self._overrides["experiment"] = Override("experiment", list(files), len(files) > 1)

    def _options(self, key: str) -> list[str]:
        group = key.rpartition(".")[2].lstrip("+")
        return sorted(self.library.options(group)) if group in GROUPS else []

    def choices(self, multirun: bool) -> list[Choice]:
        given = {key: override.values for key, override in self._overrides.items()}
        swept = [key for key, override in self._overrides.items() if override.is_sweep]
        if swept and not multirun:
            raise BayesrunError(
                f"{swept[0]} has several values. Add -m to run each of them; for one list write "
                "[a,b], and for text with a comma use quotes inside the argument."
            )
        grids = [given]
        if multirun and not swept:
            grids = [grid | given for grid in self._own_grids({k: v[0] for k, v in given.items()})]
            keys = dict.fromkeys(key for grid in grids for key in grid)
            swept = [key for key in keys if key not in given]
        if sum(math.prod(map(len, grid.values())) for grid in grids) > limits.SWEEP_RUNS:
            raise BayesrunError(
                f"This sweep is over the limit of {limits.SWEEP_RUNS:,} runs. Split it."
            )
        return [
            Choice(dict(zip(grid, values, strict=True)), tuple(swept))
            for grid in grids
            for values in itertools.product(*grid.values())
        ]

    def _own_grids(self, fixed: Mapping[str, Any]) -> Iterator[dict[str, list[Any]]]:
        mapping = self._overridden(fixed)
        written = mapping.get("sweep") or {}
        for grid in written if isinstance(written, list) else [written]:
            if not isinstance(grid, dict):
                raise BayesrunError(
                    f"{self.origin(fixed)}sweep: give a mapping from key to list, or a list of "
                    "them, as in sweep: {prior: [uniform, power-law]}."
                )
            if "experiment" in grid:
                raise BayesrunError(
                    f"{self.origin(fixed)}sweep.experiment: a file cannot sweep other experiments. "
                    "Use -m experiment=A,B."
                )
            yield {
                key: self._listed(key, values)
                for key, values in grid.items()
                if not _is_settled(key, fixed, mapping)
            }

    def _listed(self, key: str, values: Any) -> list[Any]:
        if isinstance(values, str) and SWEEP_CALL.match(values):
            return expand_call(key, values, self._options(key)).values
        if values == []:
            raise BayesrunError(f"sweep.{key}: the list is empty.")
        return values if isinstance(values, list) else [values]

    def origin(self, values: Mapping[str, Any]) -> str:
        """A prefix for messages."""
        return f"{values['experiment']}: " if "experiment" in values else ""

    def experiment_path(self, choice: Choice) -> Path | None:
        name = choice.values.get("experiment")
        return None if name is None else self.library.experiment_path(str(name))

    def _overridden(self, values: Mapping[str, Any]) -> dict[str, Any]:
        named = {key: values[key] for key in GROUPS if isinstance(values.get(key), str)}
        if "experiment" in values:
            named["experiment"] = str(values["experiment"])
        for group in (group for group, name in named.items() if name in ("", "None")):
            raise BayesrunError(f"{group}= needs a name. `bayesrun list` shows them.")
        mapping = self.app.compose(named)
        # Whole sections come before the keys that tune them, in whatever order they were typed.
        for key in sorted(
            values.keys() - named.keys(), key=lambda k: (k.count("."), list(values).index(k))
        ):
            is_typed = key in self._overrides  # A file's own sweep gives whole values.
            mapping = editing.assign(
                mapping, key.split("."), values[key], self.library.expand, merges=is_typed
            )
        self._refuse_mistyped_axes(mapping, values)
        return mapping

    def _refuse_mistyped_axes(self, mapping: Mapping[str, Any], values: Mapping[str, Any]) -> None:
        for key in values if isinstance(mapping.get("space"), dict) else ():
            match key.split("."):
                case ["space", name, _, *_] if isinstance(axis := mapping["space"].get(name), dict):
                    others = mapping["space"].keys() - {name}
                    if others and not axis.keys() & {"values", "start"}:
                        raise BayesrunError(
                            f"{key}: there is no axis {name!r}. {suggest(name, others)}"
                        )

    def mapping(self, choice: Choice) -> dict[str, Any]:
        mapping = editing.expand_names(self._overridden(choice.values), self.library.expand)
        mapping.pop("sweep", None)
        filled = editing.References(mapping).fill(mapping)
        return dict(editing.expand_names(filled, self.library.expand))


def _is_settled(key: str, given: Mapping[str, Any], mapping: Mapping[str, Any]) -> bool:
    """Whether sweeping this key of the file's would undo what the command line gave."""
    if key.startswith("observations.simulate") and any(k.startswith("observations") for k in given):
        observations = mapping.get("observations")
        if not (isinstance(observations, dict) and "simulate" in observations):
            return True
    for prefix, value in given.items():
        # A section given by name is still tuned by the keys below it.
        is_name = isinstance(value, str) and prefix.rpartition(".")[2] in GROUPS
        if key.startswith(f"{prefix}.") and not is_name:
            for part in key.removeprefix(f"{prefix}.").split("."):
                value = value.get(part) if isinstance(value, dict) else value
            if value is not None:
                return True
    return False
