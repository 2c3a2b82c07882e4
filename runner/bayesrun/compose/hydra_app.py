"""Hydra, reading the config groups from the library through its ConfigSource plugin API."""

import os
from collections.abc import Mapping, Sequence
from typing import Any, ClassVar
from urllib.parse import quote, unquote_to_bytes

from hydra import version
from hydra._internal.config_loader_impl import ConfigLoaderImpl
from hydra._internal.hydra import Hydra
from hydra._internal.utils import create_config_search_path
from hydra.core.object_type import ObjectType
from hydra.core.plugins import Plugins
from hydra.errors import HydraException
from hydra.plugins.config_source import ConfigResult, ConfigSource
from hydra.types import RunMode
from omegaconf import DictConfig, OmegaConf
from omegaconf.errors import OmegaConfBaseException

from bayesrun.compose.library import GROUPS, SECTIONS, Library
from bayesrun.errors import BayesrunError

PRIMARY = "config"
_CHOSEN = "_chosen_"
_PRIMARY_CONFIG = {
    "defaults": [
        "_self_",
        *({group: None} for group in GROUPS),
        {"override hydra/job_logging": "none"},
        {"override hydra/hydra_logging": "none"},
    ],
    "tracking": {"enabled": True, "uri": None},
    "jobs": None,
    "hydra": {"output_subdir": None, "job": {"name": "bayesrun", "chdir": False}},
}


class LibrarySource(ConfigSource):
    """A chosen section lands beside the experiment, not in it, so that it replaces it whole."""

    library: ClassVar[Library] = Library()
    boxes: ClassVar[dict[str, Any]] = {}

    @staticmethod
    def scheme() -> str:
        return "bayesrun"

    def available(self) -> bool:
        return True

    def is_group(self, config_path: str) -> bool:
        return config_path in ("", *GROUPS)

    def is_config(self, config_path: str) -> bool:
        group, _, name = config_path.removesuffix(".yaml").partition("/")
        # Hydra asks after "None" for a group with no choice. The library judges any other name.
        return group in GROUPS and name != "None" if name else group == PRIMARY

    def list(self, config_path: str, results_filter: ObjectType | None) -> list[str]:
        if config_path:
            names = self.library.options(config_path) if config_path in GROUPS else ()
            return [] if results_filter == ObjectType.GROUP else sorted(names)
        return [] if results_filter == ObjectType.CONFIG else sorted(GROUPS)

    def load_config(self, config_path: str) -> ConfigResult:
        group, _, name = config_path.removesuffix(".yaml").partition("/")
        name, content = os.fsdecode(unquote_to_bytes(name)), _PRIMARY_CONFIG
        if group == "experiment":
            content = self._boxed(self.library.experiment(self.library.experiment_path(name)))
        elif name:
            content = {_CHOSEN: {group: self._boxed(self.library.expand(group, name))}}
        header: dict[str, str | None] = {"package": "_global_"}
        return ConfigResult(self.provider, self.full_path(), OmegaConf.create(content), header)

    def _boxed(self, value: Any, depth: int = 0) -> Any:
        """Lists and text go by as tokens: OmegaConf is slow on the one and rereads the other."""
        if isinstance(value, dict) and len(value) < 30 and depth < 3:
            return {key: self._boxed(item, depth + 1) for key, item in value.items()}
        if isinstance(value, dict | list | str):
            self.boxes[token := f"<value {len(self.boxes)}>"] = value
            return token
        return value


def _unboxed(value: Any) -> Any:
    if isinstance(value, dict):
        return {key: _unboxed(item) for key, item in value.items()}
    return LibrarySource.boxes[value] if isinstance(value, str) else value


def group_override(group: str, name: str) -> str:
    return f"{group}='{quote(os.fsencode(name), safe='').replace('.', '%2E')}'"


class HydraApp:
    def __init__(self, library: Library) -> None:
        LibrarySource.library, LibrarySource.boxes = library, {}
        version.setbase("1.3")
        Plugins.instance().register(LibrarySource)
        # Hydra's public compose() needs its one global instance, which a caller's program may own.
        self.hydra = Hydra(
            "bayesrun", ConfigLoaderImpl(create_config_search_path("bayesrun://conf"))
        )
        self._composed: dict[tuple[str, ...], dict[str, Any]] = {}

    def config(self, overrides: Sequence[str], mode: RunMode = RunMode.RUN) -> DictConfig:
        try:
            return self.hydra.compose_config(PRIMARY, list(overrides), mode)
        except (HydraException, OmegaConfBaseException) as error:
            message = str(error).partition("Config search path")[0].strip()
            extra = "\nLaunchers are extras: install bayesrun[joblib] or bayesrun[slurm]."
            raise BayesrunError(message + extra * ("hydra/launcher" in message)) from None

    def compose(self, choices: Mapping[str, str]) -> dict[str, Any]:
        """The experiment with these options of its groups. A sweep composes each choice once."""
        overrides = tuple(group_override(group, name) for group, name in choices.items())
        if overrides not in self._composed:
            config: Any = OmegaConf.to_container(self.config(overrides))
            mapping = _unboxed({k: v for k, v in config.items() if k not in _PRIMARY_CONFIG})
            chosen = mapping.pop(_CHOSEN, {})
            self._composed[overrides] = mapping | {k: chosen[k] for k in SECTIONS if k in chosen}
        return self._composed[overrides]
