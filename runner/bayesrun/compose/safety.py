"""Refuses, by name, whatever would let a file run code, read the environment or move results."""

import re
from collections.abc import Iterator
from typing import Any

from bayesrun import limits
from bayesrun.errors import BayesrunError

COMMAND_LINE_ONLY = ("hydra", "tracking", "jobs")
_REFERENCE = re.compile(r"(\\*)\$\{\s*(\.*)([^{}]*)\}")
_RESOLVER = re.compile(r"(?<!\\)(?:\\\\)*\$\{\s*([^{}:]*)(:|\{)")


def refuse_resolvers(text: str, where: str) -> None:
    if "${" in text and (found := _RESOLVER.search(text)):
        what = f"the resolver {found[1].strip()}" if found[2] == ":" else "nested interpolation"
        raise BayesrunError(
            f"{where}: {what} is refused, as an experiment is plain data. "
            "Only references to its own keys, such as ${space.fleet.stop}, are filled in."
        )


def refuse_unsafe(value: Any, key: str, origin: str) -> None:
    if isinstance(value, str):
        refuse_resolvers(value, f"{origin}: {key}")
    elif isinstance(value, list):
        for item in value:
            refuse_unsafe(item, key, origin)
    elif isinstance(value, dict):
        for name, item in value.items():
            path = f"{key}.{name}".lstrip(".")
            root = re.split(r"[./@]", name.removeprefix("override").lstrip("+~/ "))[0]
            if key in ("", "sweep", "defaults") and root in COMMAND_LINE_ONLY:
                raise BayesrunError(
                    f"{origin}: {path} is refused in a file. {_instead(root, name, item)}"
                )
            if "_target_" in name.split("."):
                raise BayesrunError(
                    f"{origin}: {path} is refused, as a file cannot run code. "
                    "Choose a plugin by its kind, and load your own with --plugin."
                )
            refuse_unsafe(item, path, origin)


def _instead(root: str, name: str, value: Any) -> str:
    if root == "hydra" and ("sweeper" in name or (isinstance(value, dict) and "sweeper" in value)):
        return "In place of hydra.sweeper.params, write sweep: {KEY: [values]}."
    if "launcher" in name or (isinstance(value, dict) and "launcher" in value):
        return "Type hydra/launcher=NAME and its hydra.launcher.KEY=VALUE on the command line."
    return f"An experiment is plain data, so {root} is set on the command line only."


def flattened(value: Any, key: str = "") -> Iterator[tuple[str, Any]]:
    """Each value by its dotted key. A list with no reference in it is one value."""
    if isinstance(value, list) and "${" in repr(value):
        value = dict(enumerate(value))
    if not isinstance(value, dict):
        yield key, value
        return
    for name, item in value.items():
        yield from flattened(item, f"{key}.{name}" if key else name)


def refuse_runaway_references(mapping: dict[str, Any]) -> None:
    """OmegaConf has no limit on how much references may repeat, so they are counted first."""
    texts = {f"{key}.": str(value) for key, value in flattened(mapping)}
    pending, references, size = list(texts), 0, 0
    for key in pending:  # It grows by the keys that each reference leads to.
        refuse_resolvers(texts[key], key[:-1])  # Names of files and folders are among these too.
        for escapes, dots, path in _REFERENCE.findall(texts[key]):
            if len(escapes) % 2:
                continue
            start = key.split(".")[: -len(dots) - 1] if dots else []
            target = ".".join([*start, *re.findall(r"[^.\[\]\s]+", path), ""])
            found = [k for k in texts if k.startswith(target) or target.startswith(k)]
            pending += found
            references, size = references + 1, size + sum(len(texts[k]) + 8 for k in found)
            if references > limits.REFERENCES or size > 4 * limits.EXPERIMENT_BYTES:
                raise BayesrunError(
                    f"{key[:-1]}: its ${{references}} go in a circle or repeat too much."
                )
