"""Changes to an experiment's mapping: overrides, inheritance and ${references}.

Nothing is changed in place, so the runs of a sweep share whatever they do not override.
"""

import re
from collections.abc import Callable, Sequence
from typing import Any, TypeAlias

from bayesrun import limits
from bayesrun.errors import BayesrunError, suggest
from bayesrun.text import show

Expand: TypeAlias = Callable[[str, Any], Any]
"""Gives the contents of a section that is written as a name."""
REMOVE = type("Remove", (), {"__repr__": lambda _: "removed"})()
_FORMS = ("values", "file", "simulate")
_RIVALS_ON_AN_AXIS = {
    "step": ("points", "spacing", "values"),
    "points": ("step", "values"),
    "start": ("values",),
    "stop": ("values",),
    "values": ("start", "stop", "step", "points", "spacing"),
}
_REFERENCE = re.compile(r"\\\$\{|\$\{([^{}]*)\}")


def _group_at(path: Sequence[str]) -> str | None:
    match path:
        case ["space" | "prior" | "likelihood" | "observations" as group]:
            return group
        case ["space", _, "prior"]:
            return "prior"
        case ["likelihood", index] if index.isdecimal():
            return "likelihood"
    return None


def _spelt_out(value: Any, path: Sequence[str], expand: Expand) -> Any:
    """A short form as the mapping that it stands for."""
    if group := _group_at(path):
        value = expand(group, "uniform" if value is None and group == "prior" else value)
    is_short = list(path) == ["observations"] or (len(path) == 2 and path[0] == "space")
    return {"values": value} if is_short and isinstance(value, list) else value


def _without_rivals(parent: dict[str, Any], path: Sequence[str], key: str) -> dict[str, Any]:
    """Setting points on an axis drops its step, and a data file drops inline values."""
    if list(path) == ["observations"] and key in _FORMS and key not in parent:
        return {}
    rivals = _RIVALS_ON_AN_AXIS.get(key, ()) if len(path) == 2 and path[0] == "space" else ()
    return {name: value for name, value in parent.items() if name not in rivals}


def assign(
    node: Any,
    keys: Sequence[str],
    value: Any,
    expand: Expand,
    path: Sequence[str] = (),
    *,
    merges: bool = False,
) -> Any:
    """With `merges`, a mapping is laid over the one that is there, as it is in Hydra."""
    if not keys:
        return inherit(node, value, expand, path) if merges else value
    node, key = _spelt_out(node, path, expand), keys[0]
    if isinstance(node, list):
        if not key.isdecimal() or int(key) >= len(node):
            example = ".".join([*path, "0", *keys[key.isdecimal() :]])
            raise BayesrunError(
                f"{'.'.join(path)} is a list of {len(node)}. "
                f"Choose an item by its number, as in {example}."
            )
        items = list(node)
        items[int(key)] = assign(
            node[int(key)], keys[1:], value, expand, [*path, key], merges=merges
        )
        return [item for item in items if item is not REMOVE]
    node = node if isinstance(node, dict) else {}
    if value is REMOVE and key not in node:
        raise BayesrunError(f"There is no {'.'.join([*path, key])} to remove. {suggest(key, node)}")
    changed = assign(node.get(key), keys[1:], value, expand, [*path, key], merges=merges)
    if changed is REMOVE:
        return {name: item for name, item in node.items() if name != key}
    return (node if value is None else _without_rivals(node, path, key)) | {key: changed}


def inherit(base: Any, own: Any, expand: Expand, path: Sequence[str] = ()) -> Any:
    """Mappings merge key by key. A name, a list or another kind replaces what it inherits."""
    if base is None or not isinstance(own, dict):
        return own
    base = _spelt_out(base, path, expand)
    is_table = path[-1:] in (["probabilities"], ["counts"], ["values"])
    if (
        not isinstance(base, dict)
        or is_table
        or own.get("kind", base.get("kind")) != base.get("kind")
    ):
        return own
    for key in own:
        base = _without_rivals(base, path, key)
    return base | {
        key: inherit(base.get(key), item, expand, [*path, key]) for key, item in own.items()
    }


def expand_names(node: Any, expand: Expand, path: Sequence[str] = ()) -> Any:
    """Every section, axis prior and term that is written as a name, as its contents."""
    if group := _group_at(path):
        node = expand(group, node)
    if isinstance(node, list) and list(path) == ["likelihood"]:
        return [expand_names(item, expand, [*path, str(i)]) for i, item in enumerate(node)]
    if isinstance(node, dict) and len(path) < 3 and list(path[:1]) in ([], ["space"]):
        return {key: expand_names(item, expand, [*path, key]) for key, item in node.items()}
    return node


class References:
    """Fills in ${a.b}. OmegaConf would, but it also runs resolvers and has no limit on size."""

    def __init__(self, root: dict[str, Any]) -> None:
        self._root, self._size = root, 0

    def fill(self, node: Any, path: tuple[str, ...] = (), depth: int = 0) -> Any:
        self._size += 1 + (len(node) // 8 if isinstance(node, str) else 0)
        if depth > 2 * limits.YAML_DEPTH or self._size > 4 * limits.YAML_NODES:
            raise BayesrunError(
                f"{'.'.join(path)}: its ${{references}} go in a circle or repeat too much."
            )
        if isinstance(node, dict):
            return {
                key.replace(r"\${", "${"): self.fill(item, (*path, key), depth + 1)
                for key, item in node.items()
            }
        if isinstance(node, list):
            if len(node) > 100 and "${" not in repr(node):
                self._size += len(node)
                return node
            return [self.fill(item, (*path, str(i)), depth + 1) for i, item in enumerate(node)]
        if not isinstance(node, str) or "${" not in node:
            return node
        if (whole := _REFERENCE.fullmatch(node)) and whole[1] is not None:
            return self._look_up(whole[1], path, depth)
        return _REFERENCE.sub(
            lambda m: "${" if m[1] is None else show(self._look_up(m[1], path, depth), 17), node
        )

    def _look_up(self, reference: str, path: tuple[str, ...], depth: int) -> Any:
        reference = reference.strip()
        dots = len(reference) - len(reference.lstrip("."))
        keys = (*(path[:-dots] if dots else ()), *re.findall(r"[^.\[\]]+", reference))
        node: Any = self._root
        for key in keys:
            options = node if isinstance(node, dict) else {}
            if isinstance(node, list):
                options = {str(i): item for i, item in enumerate(node)}
            if key not in options:
                raise BayesrunError(
                    f"{'.'.join(path)}: ${{{reference}}} names no key. {suggest(key, options)}"
                )
            node = options[key]
        return self.fill(node, keys, depth + 1)
