"""Refuses, by name, whatever would let a file run code, read the environment or move results."""

import re
from typing import Any

from bayesrun.errors import BayesrunError

COMMAND_LINE_ONLY = ("hydra", "tracking", "jobs")
_RESOLVER = re.compile(r"(?<!\\)\$\{\s*([^{}:]*)(:|\{)")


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
            if key == "" and name == "_chosen_":
                raise BayesrunError(f"{origin}: {name} is a reserved key.")
            if "_target_" in name.split("."):
                raise BayesrunError(
                    f"{origin}: {path} is refused, as a file cannot run code. "
                    "Choose a plugin by its kind, and load your own with --plugin."
                )
            refuse_unsafe(item, path, origin)


def _instead(root: str, name: str, value: Any) -> str:
    if root == "hydra" and ("sweeper" in name or (isinstance(value, dict) and "sweeper" in value)):
        return "In place of hydra.sweeper.params, write sweep: {KEY: [values]}."
    return f"An experiment is plain data, so {root} is set on the command line only."
