"""Hydra, reading groups through a ConfigSource. No other file imports its _internal."""

import re
from collections.abc import Iterator, Mapping, Sequence
from pathlib import Path
from typing import Any, ClassVar

from hydra import version
from hydra._internal.callbacks import Callbacks
from hydra._internal.config_loader_impl import ConfigLoaderImpl
from hydra._internal.hydra import Hydra
from hydra._internal.utils import create_config_search_path
from hydra.core.object_type import ObjectType
from hydra.core.plugins import Plugins
from hydra.errors import HydraException
from hydra.plugins.config_source import ConfigResult, ConfigSource
from hydra.types import HydraContext, RunMode
from omegaconf import DictConfig, OmegaConf
from omegaconf.errors import OmegaConfBaseException

from bayesrun import limits
from bayesrun.compose.library import GROUPS, SECTIONS, Library
from bayesrun.compose.updates import expand_names, update
from bayesrun.errors import BayesrunError
from bayesrun.text import readable

PRIMARY = "config"
_PRIMARY_CONFIG = {
    "defaults": [
        "_self_",
        *({group: None} for group in GROUPS),
        {"override hydra/job_logging": "none"},
        {"override hydra/hydra_logging": "none"},
    ],
    "hydra": {"output_subdir": None, "job": {"name": "bayesrun", "chdir": False}},
}
_CHOICE = re.compile(
    r"(?:optional |override )*/?(?P<group>\w+)(?:@(?:_global_\.)?(?P<key>[\w.-]+))?"
)


class LibrarySource(ConfigSource):
    """Shows Hydra each file's defaults list, and nothing else of it, so that no file runs code."""

    app: ClassVar["HydraApp"]
    """The latest one made: Hydra builds its sources itself, and can pass them nothing."""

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
            names = self.app.library.options(config_path) if config_path in GROUPS else ()
            return [] if results_filter == ObjectType.GROUP else sorted(names)
        return [] if results_filter == ObjectType.CONFIG else sorted(GROUPS)

    def load_config(self, config_path: str) -> ConfigResult:
        group, _, alias = config_path.removesuffix(".yaml").partition("/")
        content: dict[str, Any] = {} if alias else _PRIMARY_CONFIG
        if group == "experiment":
            content = self.app.as_shown(alias)
        header = {"package": None if group in SECTIONS else "_global_"}
        return ConfigResult(self.provider, self.full_path(), OmegaConf.create(content), header)


class HydraApp:
    def __init__(self, library: Library) -> None:
        self.library, LibrarySource.app = library, self
        version.setbase("1.3")
        Plugins.instance().register(LibrarySource)
        # Hydra's public compose() needs its one global instance, which a caller's program may own.
        self.hydra = Hydra(
            "bayesrun", ConfigLoaderImpl(create_config_search_path("bayesrun://conf"))
        )
        self._aliases: dict[str, Any] = {}
        self._composed: dict[tuple[str, ...], dict[str, Any]] = {}

    def config(self, overrides: Sequence[str], mode: RunMode = RunMode.RUN) -> DictConfig:
        """Hydra's own settings, such as its launcher's."""
        try:
            return self.hydra.compose_config(PRIMARY, list(overrides), mode)
        except (HydraException, OmegaConfBaseException) as error:
            message = str(error).partition("Config search path")[0].strip()
            extra = (
                "\nLaunchers are extras: install bayesrun[joblib] or bayesrun[slurm]. A launcher "
                "file of your own is not read: type its settings as hydra.launcher.KEY=VALUE."
            )
            raise BayesrunError(message + extra * ("hydra/launcher" in message)) from None

    def context(self, config: DictConfig) -> HydraContext:
        return HydraContext(self.hydra.config_loader, Callbacks(config))

    def group_overrides(self, choices: Mapping[str, str]) -> list[str]:
        options: dict[str, Any] = dict(choices)
        if "experiment" in choices:
            options["experiment"] = (self.library.experiment_path(choices["experiment"]),)
        return [f"{group}={self._alias(option)}" for group, option in options.items()]

    def compose(self, choices: Mapping[str, str]) -> dict[str, Any]:
        """Merges the files in the order of Hydra's defaults list, once for each set of choices."""
        if (key := (*choices, *choices.values())) not in self._composed:
            self._aliases.clear()
            mapping: dict[str, Any] = {}
            for place, value in self._layers(self.group_overrides(choices)):
                mapping = update(mapping, place, value, self.library.expand)
            self._composed[key] = mapping
        return self._composed[key]

    def _layers(self, overrides: list[str]) -> Iterator[tuple[str, Any]]:
        found = self.hydra.config_loader.compute_defaults_list(PRIMARY, overrides, RunMode.RUN)
        for default in found.defaults:
            group, _, alias = str(default.config_path).partition("/")
            if group in SECTIONS:
                yield str(default.package), self._aliases[alias]
            elif group == "experiment":
                *children, path = self._aliases[alias]
                own = {"name": readable(path.stem)} | self.library.experiment(path)
                skipped = ("defaults", "name", "sweep") if children else ("defaults",)
                yield from ((key, value) for key, value in own.items() if key not in skipped)

    def _alias(self, option: Any) -> str:
        """Hydra's name for a section, or for the paths that lead from an experiment to a parent.

        Its grammar has no room for every path, and it would refuse a file that is inherited twice.
        """
        name = option[-1].stem if isinstance(option, tuple) else str(option)
        alias = f"{re.sub('[^A-Za-z0-9]+', '-', name)[:40]}_in_{len(self._aliases)}"
        self._aliases[alias] = option
        return alias

    def as_shown(self, alias: str) -> dict[str, Any]:
        """What Hydra sees of an experiment. Tab completion asks by name, and needs only keys."""
        if alias in self._aliases:
            return {"defaults": self._defaults(self._aliases[alias])}
        return _only_keys(expand_names(self.compose({"experiment": alias}), self.library.expand))

    def _defaults(self, paths: tuple[Path, ...]) -> list[str]:
        """An experiment's defaults list, with each entry as the config that it stands for."""
        if len({path.resolve() for path in paths}) < len(paths):
            raise BayesrunError(
                f"{paths[-1]}: defaults lead back to this file. Remove one of them."
            )
        if len(paths) > limits.YAML_DEPTH or len(self._aliases) > limits.YAML_ALIASES:
            raise BayesrunError(
                f"{paths[0]}: its defaults are over the limit. Inherit fewer files."
            )
        written = self.library.experiment(paths[-1]).get("defaults") or []
        entries: list[str] = []
        overrides: list[str] = []
        for entry in written if isinstance(written, list) else [written]:
            if entry == "_self_":
                entries = [*(item for item in entries if item != entry), entry]
                continue
            for key, option in (entry if isinstance(entry, dict) else _as_choice(entry)).items():
                listed = overrides if "override " in key else entries
                listed.append(self._entry(key, option, paths))
        # An override replaces what is inherited, wherever it is listed.
        end = max((i + 1 for i, entry in enumerate(entries) if entry != "_self_"), default=0)
        return [*entries[:end], *overrides, *entries[end:]]

    def _entry(self, key: str, option: Any, paths: tuple[Path, ...]) -> str:
        choice = _CHOICE.fullmatch(key)
        if choice and choice["group"] in SECTIONS:
            place = choice["key"] or choice["group"]
            return f"/{choice['group']}/{self._alias(option)}@_global_.{place}"
        if choice and choice["group"] == "experiment" and isinstance(option, str):
            return self._alias((*paths, self.library.parent_path(option, paths[-1])))
        raise BayesrunError(
            f"{paths[-1]}: defaults lists experiments to inherit and sections to choose, as in "
            f"defaults: [locomotive, override /prior: power-law], not {key}: {option}."
        )


def _as_choice(entry: Any) -> dict[str, Any]:
    """`/prior/steep` is `/prior: steep`, and any other name is an experiment's."""
    found = re.fullmatch(rf"/({'|'.join(GROUPS)})/(.+)", str(entry))
    return {found[1]: found[2]} if found else {"experiment": entry}


def _only_keys(mapping: dict[str, Any]) -> dict[str, Any]:
    return {k: _only_keys(v) if isinstance(v, dict) else "" for k, v in mapping.items()}
