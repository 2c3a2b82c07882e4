"""Finds plugins: the built-in package, entry points, and files named by --plugin."""

import hashlib
import importlib
import inspect
import pkgutil
import sys
from functools import cache
from pathlib import Path
from types import ModuleType
from typing import Literal, TypeAlias

from bayesrun.errors import BayesrunError, suggest
from bayesrun.plugin.contract import Likelihood, Plugin, Prior

Role: TypeAlias = Literal["prior", "likelihood"]
ENTRY_POINT_GROUP = "bayesrun.plugins"
_BUILT_IN = "bayesrun_plugins"
_added: dict[tuple[Role, str], type[Plugin]] = {}


def register(plugin: type[Plugin]) -> type[Plugin]:
    """Make a class usable by its kind. Registering a kind again replaces the earlier class."""
    if not isinstance(getattr(plugin, "kind", None), str):
        raise BayesrunError(f'The plugin {plugin.__name__} needs a name: add kind = "my-name".')
    base, method = (
        (Prior, "log_weight") if issubclass(plugin, Prior) else (Likelihood, "log_density")
    )
    if getattr(plugin, method, None) in (None, getattr(base, method)):
        raise BayesrunError(f"The plugin {plugin.kind!r} needs a {method} method.")
    for role in _roles(plugin):
        if _built_in(role, plugin.kind) not in (None, plugin):
            raise BayesrunError(f"The {role} {plugin.kind!r} is built in. Choose another kind.")
        _added[role, plugin.kind] = plugin
    return plugin


def load_file(path: Path) -> None:
    try:
        source = path.read_bytes()
        module = ModuleType(f"bayesrun_plugin_{hashlib.sha256(source).hexdigest()[:16]}")
        module.__file__ = str(path)
        sys.modules[module.__name__] = module
        exec(compile(source, path, "exec"), vars(module))
    except Exception as error:
        raise BayesrunError(f"Cannot load the plugin file {path}: {error!r}") from error
    if not [register(plugin) for plugin in _defined_in(module)]:
        raise BayesrunError(f"{path} defines no subclass of Likelihood or Prior with a kind.")


def find(role: Role, kind: str) -> type[Plugin]:
    """Raises ValueError, with a suggestion, for an unknown kind."""
    found = _built_in(role, kind) or _added.get((role, kind)) or available(role).get(kind)
    if found is None:
        hint = f"{suggest(kind, available(role))} Load one of your own with --plugin FILE.py."
        raise ValueError(f"there is no {role} {kind!r}. {hint}")
    return found


def available(role: Role) -> dict[str, type[Plugin]]:
    _load_entry_points()
    kinds = [name.replace("_", "-") for name in _built_in_modules()]
    found = {kind: plugin for kind in kinds if (plugin := _built_in(role, kind))}
    return found | {kind: plugin for (its, kind), plugin in _added.items() if its == role}


@cache
def source_digest(plugin: type[Plugin]) -> str:
    """A hash of the files that define a plugin and its bases."""
    files = {getattr(inspect.getmodule(base), "__file__", None) for base in plugin.__mro__}
    contents = sorted(Path(file).read_bytes() for file in files if file and file.endswith(".py"))
    return hashlib.sha256(b"".join(contents)).hexdigest()


def _roles(plugin: type[Plugin]) -> list[Role]:
    if not issubclass(plugin, Likelihood):
        return ["prior"]
    return ["likelihood", "prior"] if plugin.serves_as_prior else ["likelihood"]


def _defined_in(module: ModuleType) -> list[type[Plugin]]:
    return [
        item
        for item in vars(module).values()
        if isinstance(item, type)
        and issubclass(item, Plugin)
        and item.__module__ == module.__name__
        and hasattr(item, "kind")
    ]


@cache
def _built_in_modules() -> list[str]:
    package = importlib.import_module(_BUILT_IN)
    return [module.name for module in pkgutil.iter_modules(package.__path__)]


def _built_in(role: Role, kind: str) -> type[Plugin] | None:
    """Only the file of that name is imported, which keeps start-up short."""
    if (name := kind.replace("-", "_")) not in _built_in_modules():
        return None
    plugins = _defined_in(importlib.import_module(f"{_BUILT_IN}.{name}"))
    return next((item for item in plugins if item.kind == kind and role in _roles(item)), None)


@cache
def _load_entry_points() -> None:
    from importlib.metadata import entry_points

    for entry in entry_points(group=ENTRY_POINT_GROUP):
        try:
            loaded = entry.load()
        except Exception as error:
            raise BayesrunError(f"Cannot load the plugin {entry.value}: {error!r}") from error
        for plugin in _defined_in(loaded) if isinstance(loaded, ModuleType) else [loaded]:
            register(plugin)
