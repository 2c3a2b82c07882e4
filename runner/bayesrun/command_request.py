"""What one command asks for, sorted from its arguments without importing anything slow."""

import os
from collections.abc import Sequence
from dataclasses import dataclass, field
from pathlib import Path

from bayesrun.errors import BayesrunError, suggest

OUTPUTS = Path("outputs")
DEFAULT_STORE = OUTPUTS / "mlflow.db"
_DEFAULT_URI = f"sqlite:///{DEFAULT_STORE.as_posix()}"
_OWN_KEYS = ("tracking.enabled", "tracking.uri", "jobs")
_MODES = ("RUN", "MULTIRUN")
_LAUNCHER_KEYS = ("hydra/launcher", "hydra.launcher.", "hydra.job.env_", "hydra.verbose")


@dataclass
class Request:
    multirun: bool = False
    resume: bool = False
    plugins: list[Path] = field(default_factory=list)
    conf_folders: list[Path] = field(default_factory=list)
    files: list[str] = field(default_factory=list)
    overrides: list[str] = field(default_factory=list)
    hydra_overrides: list[str] = field(default_factory=list)
    tracked: bool = True
    uri: str = field(default_factory=lambda: os.environ.get("MLFLOW_TRACKING_URI") or _DEFAULT_URI)
    jobs: int | None = None

    @property
    def mlflow_experiment(self) -> str:
        """The experiment to log to in place of each run's own, unless name= was typed."""
        is_named = any(text.lstrip("+").startswith("name=") for text in self.overrides)
        return "" if is_named else os.environ.get("MLFLOW_EXPERIMENT_NAME", "")

    @property
    def has_launcher(self) -> bool:
        chosen = [text for text in self.hydra_overrides if text.startswith("hydra/launcher=")]
        return bool(chosen) and chosen[-1] != "hydra/launcher=basic"

    def add(self, arguments: Sequence[str]) -> None:
        for argument in arguments:
            key, equals, value = argument.lstrip("+").partition("=")
            root = key.replace("/", ".").partition(".")[0]
            is_removal = key.startswith("~") and not key.startswith("~/")
            if not (equals or is_removal) or (
                argument.endswith((".yaml", ".yml")) and Path(argument).is_file()
            ):
                self.files.append(argument)
            elif root in ("tracking", "jobs"):
                self._set(key, value.strip("'\""))
            elif root != "hydra":
                self.overrides.append(argument)
            elif key == "hydra.mode":
                if value.upper() not in _MODES:
                    raise BayesrunError(f"hydra.mode cannot be {value!r}. {suggest(value, _MODES)}")
                self.multirun |= value.upper() == "MULTIRUN"
            elif key.startswith(_LAUNCHER_KEYS):
                self.hydra_overrides.append(argument)
            else:
                raise BayesrunError(
                    f"{key} is not used: results go under ./outputs, and sweeps come from -m or "
                    "sweep. Of Hydra's own settings, hydra/launcher and hydra.launcher.* apply."
                )

    def _set(self, key: str, value: str) -> None:
        if key not in _OWN_KEYS:
            raise BayesrunError(f"{key}: unknown key. {suggest(key, _OWN_KEYS)}")
        if key == "tracking.uri":
            self.uri = value or self.uri
        elif key == "jobs":
            if not value.isdecimal() or int(value) < 1:
                raise BayesrunError(f"jobs must be one whole number of at least 1, not {value!r}.")
            self.jobs = int(value)
        elif value.lower() in ("true", "false"):
            self.tracked = value.lower() == "true"
        else:
            raise BayesrunError(f"tracking.enabled must be true or false, not {value!r}.")
