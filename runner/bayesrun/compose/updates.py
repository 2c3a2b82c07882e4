"""OmegaConf's updates and ${references}, under our rules for what replaces a section whole.

Nothing is changed in place, so the runs of a sweep share whatever they do not override.
"""

import re
from collections.abc import Callable, Sequence
from typing import Any, TypeAlias

from omegaconf import MISSING, DictConfig, OmegaConf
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
    "range": ("values", "start", "stop", "step", "points", "spacing"),
    "values": ("range", "start", "stop", "step", "points", "spacing"),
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
    try:
        config = _to_omegaconf({keys[0]: mapping[keys[0]]}, opened=keys[:-1])
        parent: Any = config
        for name in keys[:-1]:  # OmegaConf.update() would misread a key that has brackets.
            parent = parent[name if isinstance(parent, DictConfig) else int(name)]
        last = keys[-1] if isinstance(parent, DictConfig) else int(keys[-1])
        if value is REMOVE:
            del parent[last]
        elif isinstance(parent[last], DictConfig):
            parent[last].merge_with(_to_omegaconf(value))
        else:
            parent[last] = _boxed(value)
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
    old = _spelt_out(old, path, expand)
    if keys and isinstance(old, list):
        index, items = _index(old, keys, path), list(old)
        items[index] = _make_room(old[index], keys[1:], new, expand, [*path, keys[0]])
        return items
    old = old if isinstance(old, dict) else {}
    if new is REMOVE and keys[0] not in old:
        missing = ".".join([*path, keys[0]])
        raise BayesrunError(f"There is no {missing} to remove. {suggest(keys[0], old)}")
    if not keys and (path[-1] in _TABLES or new.get("kind", old.get("kind")) != old.get("kind")):
        return None
    for key, item in ({keys[0]: new} if keys else new).items():
        if item is not None and item is not REMOVE:
            old = _without_rivals(old, path, key)
        if keys or key in old:
            old = old | {key: _make_room(old.get(key), keys[1:], item, expand, [*path, key])}
    return old


def takes_bare_list(path: Sequence[str]) -> bool:
    return _is_axis(path) or list(path) == ["observations"]


def _is_axis(path: Sequence[str]) -> bool:
    return len(path) == 2 and path[0] == "space"


def _spelt_out(value: Any, path: Sequence[str], expand: Expand) -> Any:
    """A name or a bare list as the mapping that it stands for."""
    if group := group_at(path):
        value = expand(group, "uniform" if value is None and group == "prior" else value)
    if isinstance(value, str) and _is_axis(path) and "${" not in value:
        return {"range": value}
    return {"values": value} if isinstance(value, list) and takes_bare_list(path) else value


def _without_rivals(parent: dict[str, Any], path: Sequence[str], key: str) -> dict[str, Any]:
    """Setting points on an axis drops its step, and a data file drops inline values."""
    if list(path) == ["observations"] and key in FORMS and key not in parent:
        return {}
    rivals = _RIVALS_ON_AN_AXIS.get(key, ()) if _is_axis(path) else ()
    return {name: value for name, value in parent.items() if name not in rivals}


def _index(items: list[Any], keys: Sequence[str], path: Sequence[str]) -> int:
    if keys[0].isdecimal() and int(keys[0]) < len(items):
        return int(keys[0])
    example = ".".join([*path, "0", *keys[keys[0].isdecimal() :]])
    raise BayesrunError(
        f"{'.'.join(path)} is a list of {len(items)}. "
        f"Choose an item by its number, as in {example}."
    )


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
        config = _to_omegaconf(mapping, opened=re.findall(r"(\w+)[.\[]\d+[].}]", text))
        return dict(_unboxed(OmegaConf.to_container(config, resolve=True), unescape_keys=True))
    except OmegaConfBaseException as error:
        raise _explained(error, mapping) from None


def _explained(error: OmegaConfBaseException, mapping: dict[str, Any]) -> BayesrunError:
    cause = str(error).splitlines()[0]
    missing = re.search(r"key '(.*)' not found", cause)
    cure = suggest(missing[1], dict(flattened(mapping))) if missing else r"For text, write \${."
    return BayesrunError(f"{error.full_key}: cannot fill in its ${{reference}}: {cause}. {cure}")


class _Box:
    """Carries a value past OmegaConf, which is slow on long lists and gives ??? a meaning."""

    def __init__(self, value: Any) -> None:
        self.value = value

    def __repr__(self) -> str:
        return str(self.value)

    def __deepcopy__(self, _: object) -> "_Box":
        return self


def _to_omegaconf(mapping: dict[str, Any], opened: Sequence[str] = ()) -> DictConfig:
    """`opened` are the keys whose lists must stay out of boxes, to be indexed."""
    return DictConfig(_boxed(mapping, opened), flags={"allow_objects": True})


def _boxed(value: Any, opened: Sequence[str] = (), key: str = "") -> Any:
    if isinstance(value, dict):
        return {name: _boxed(item, opened, name) for name, item in value.items()}
    if isinstance(value, list):
        is_long = key not in opened and len(text := repr(value)) > 200 and "${" not in text
        return _Box(value) if is_long else [_boxed(item, opened, key) for item in value]
    if isinstance(value, str):
        return _Box(value) if value == MISSING else _UNCLOSED.sub(r"\\${", value)
    return value


def _unboxed(value: Any, unescape_keys: bool = False) -> Any:
    if isinstance(value, dict):
        keys = (_ESCAPE.sub(r"\1${", key) if unescape_keys else key for key in value)
        return dict(zip(keys, _unboxed([*value.values()], unescape_keys), strict=True))
    if isinstance(value, list):
        return [_unboxed(item, unescape_keys) for item in value]
    return value.value if isinstance(value, _Box) else value
