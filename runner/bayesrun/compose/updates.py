"""OmegaConf's updates and ${references}, under our rules for what replaces a section whole.

Nothing is changed in place, so the runs of a sweep share whatever they do not override.
"""

import re
from collections.abc import Callable, Sequence
from typing import Any, TypeAlias

from omegaconf import DictConfig, OmegaConf
from omegaconf.errors import OmegaConfBaseException

from bayesrun.compose.safety import flattened, refuse_runaway_references
from bayesrun.errors import BayesrunError, suggest

Expand: TypeAlias = Callable[[str, Any], Any]
"""Gives the contents of a section that is written as a name."""
REMOVE = type("Remove", (), {"__repr__": lambda _: "removed"})()
FORMS = ("values", "file", "simulate")
_TABLES = ("values", "probabilities", "counts")
"""Mappings of columns or outcomes, which only make sense together."""
_ESCAPE = re.compile(r"(\\*)\1\\\$\{")
_UNCLOSED = re.compile(r"(?<!\\)\$\{(?![^{}]*\})")
"""No reference, but text that OmegaConf would reject."""
_RIVALS_ON_AN_AXIS = {
    "step": ("points", "spacing", "values"),
    "points": ("step", "values"),
    "start": ("values",),
    "stop": ("values",),
    "values": ("start", "stop", "step", "points", "spacing"),
}


def group_at(path: Sequence[str]) -> str | None:
    """The config group whose names may stand at this place."""
    match path:
        case ["space" | "prior" | "likelihood" | "observations" as group]:
            return group
        case ["space", _, "prior"]:
            return "prior"
        case ["likelihood", index] if index.isdecimal():
            return "likelihood"
    return None


def update(mapping: dict[str, Any], key: str, value: Any, expand: Expand) -> dict[str, Any]:
    """As Hydra applies an override: a mapping merges with the one that is there."""
    keys = key.split(".")
    mapping = _make_room(mapping, keys, value, expand)
    is_indexed = any(map(str.isdecimal, keys))
    try:
        config = _to_omegaconf({keys[0]: mapping[keys[0]]}, is_indexed)
        if value is REMOVE:
            parent = OmegaConf.select(config, ".".join(keys[:-1]))
            del parent[keys[-1] if isinstance(parent, DictConfig) else int(keys[-1])]
        else:
            OmegaConf.update(config, key, _boxed(value), merge=True)
    except OmegaConfBaseException as error:
        raise _explained(error, mapping) from None
    changed = _unboxed(OmegaConf.to_container(config))
    return mapping | changed if changed else {k: v for k, v in mapping.items() if k != keys[0]}


def _make_room(
    old: Any, keys: Sequence[str], new: Any, expand: Expand, path: Sequence[str] = ()
) -> Any:
    """What is left of `old` for `new` to merge with, `keys` further down. None if nothing is."""
    if not keys and (old is None or not isinstance(new, dict)):
        return None
    if group := group_at(path):
        old = expand(group, "uniform" if old is None and group == "prior" else old)
    is_axis = len(path) == 2 and path[0] == "space"
    if isinstance(old, list) and (is_axis or list(path) == ["observations"]):
        old = {"values": old}
    if keys and isinstance(old, list):
        if not keys[0].isdecimal() or (index := int(keys[0])) >= len(old):
            example = ".".join([*path, "0", *keys[keys[0].isdecimal() :]])
            raise BayesrunError(
                f"{'.'.join(path)} is a list of {len(old)}. "
                f"Choose an item by its number, as in {example}."
            )
        item = _make_room(old[index], keys[1:], new, expand, [*path, keys[0]])
        return [*old[:index], item, *old[index + 1 :]]
    old = old if isinstance(old, dict) else {}
    if new is REMOVE and keys[0] not in old:
        raise BayesrunError(
            f"There is no {'.'.join([*path, keys[0]])} to remove. {suggest(keys[0], old)}"
        )
    if not keys and (path[-1] in _TABLES or new.get("kind", old.get("kind")) != old.get("kind")):
        return None
    for key, item in ({keys[0]: new} if keys else new).items():
        if item is not None and item is not REMOVE:
            if list(path) == ["observations"] and key in FORMS and key not in old:
                old = {}
            rivals = _RIVALS_ON_AN_AXIS.get(key, ()) if is_axis else ()
            old = {name: value for name, value in old.items() if name not in rivals}
        if keys or key in old:
            old = old | {key: _make_room(old.get(key), keys[1:], item, expand, [*path, key])}
    return old


def expand_names(node: Any, expand: Expand, path: Sequence[str] = ()) -> Any:
    """Every section, axis prior and term that is written as a name, as its contents."""
    if group := group_at(path):
        node = expand(group, node)
    if isinstance(node, list) and list(path) == ["likelihood"]:
        return [expand_names(item, expand, [*path, str(i)]) for i, item in enumerate(node)]
    if isinstance(node, dict) and len(path) < 3 and list(path[:1]) in ([], ["space"]):
        return {key: expand_names(item, expand, [*path, key]) for key, item in node.items()}
    return node


def resolve(mapping: dict[str, Any]) -> dict[str, Any]:
    """With every ${reference} filled in."""
    if "${" not in (text := repr(mapping)):
        return mapping
    refuse_runaway_references(mapping)
    try:
        config = _to_omegaconf(mapping, bool(re.search(r"\$\{[^}]*[.\[]\d", text)))
        return dict(_unboxed(OmegaConf.to_container(config, resolve=True), unescape_keys=True))
    except OmegaConfBaseException as error:
        raise _explained(error, mapping) from None


def _explained(error: OmegaConfBaseException, mapping: dict[str, Any]) -> BayesrunError:
    cause = str(error).splitlines()[0]
    missing = re.search(r"key '(.*)' not found", cause)
    cure = suggest(missing[1], dict(flattened(mapping))) if missing else r"For text, write \${."
    return BayesrunError(f"{error.full_key}: cannot fill in its ${{reference}}: {cause}. {cure}")


class _Box:
    """Carries a list past OmegaConf, which would take two seconds for 10,000 values."""

    def __init__(self, items: list[Any]) -> None:
        self.items = items

    def __deepcopy__(self, _: object) -> "_Box":
        return self


def _to_omegaconf(mapping: dict[str, Any], is_indexed: bool) -> DictConfig:
    return DictConfig(_boxed(mapping, is_indexed), flags={"allow_objects": True})


def _boxed(value: Any, is_indexed: bool = False) -> Any:
    if isinstance(value, dict):
        return {key: _boxed(item, is_indexed) for key, item in value.items()}
    if isinstance(value, list):
        is_long = not is_indexed and len(text := repr(value)) > 200 and "${" not in text
        return _Box(value) if is_long else [_boxed(item, is_indexed) for item in value]
    return _UNCLOSED.sub(r"\\${", value) if isinstance(value, str) else value


def _unboxed(value: Any, unescape_keys: bool = False) -> Any:
    if isinstance(value, dict):
        keys = (_ESCAPE.sub(r"\1${", key) if unescape_keys else key for key in value)
        return dict(zip(keys, _unboxed([*value.values()], unescape_keys), strict=True))
    if isinstance(value, list):
        return [_unboxed(item, unescape_keys) for item in value]
    return value.items if isinstance(value, _Box) else value
