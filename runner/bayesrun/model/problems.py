"""Gathers every problem with an experiment, so that one message reports them all."""

from collections.abc import Iterable, Iterator, Mapping
from contextlib import contextmanager
from typing import Any, TypeVar

from pydantic import BaseModel, ValidationError

from bayesrun.errors import BayesrunError, suggest
from bayesrun.plugin.fields import brief

_Model = TypeVar("_Model", bound=BaseModel)
_MOST_SHOWN = 20


class Problems:
    def __init__(self) -> None:
        self._found: dict[str, str] = {}

    def add(self, key: str, message: str) -> None:
        self._found.setdefault(key, message if message.endswith((".", "?")) else f"{message}.")

    @contextmanager
    def at(self, key: str) -> Iterator[None]:
        """Record a ValueError raised inside the block against this key."""
        try:
            yield
        except ValueError as error:
            self.add(key, str(error))

    def validate(
        self, model: type[_Model], value: Any, key: str, other_keys: Iterable[str] = ()
    ) -> _Model | None:
        try:
            return model.model_validate(value)
        except ValidationError as error:
            faults = error.errors(include_url=False)
        # A union reports each of its options. The most specific report is the useful one.
        for fault in sorted(faults, key=lambda fault: fault["type"] != "value_error"):
            path = _path_in(value, fault["loc"])
            if fault["type"] == "extra_forbidden":
                known = [*model.model_fields, *other_keys]
                hint = suggest(fault["loc"][-1], known) if known else "It has no parameters."
                kind = getattr(model, "kind", None)
                message = f"unknown key{f' for {kind}' * bool(kind)}. {hint}"
            elif fault["type"] == "missing":
                path, message = [*path, str(fault["loc"][-1])], "this key is needed"
            elif fault["type"] == "value_error":
                message = str(fault["ctx"]["error"])
            else:
                expected = fault["msg"].replace("Input should be", "should be")
                expected = expected.partition(" or instance of")[0].replace("dictionary", "mapping")
                message = f"{expected}, not {brief(fault['input'])}"
            where = ".".join(filter(None, [key, *path]))
            if not any(found.startswith(f"{where}.") for found in self._found) or not path:
                self.add(where, message)
        return None

    def raise_any(self) -> None:
        lines = [f"{key}: {text}" if key else text for key, text in self._found.items()]
        if len(lines) == 1:
            raise BayesrunError(lines[0])
        if lines:
            listed = "".join(f"\n  {line}" for line in lines[:_MOST_SHOWN])
            raise BayesrunError(f"{len(lines)} problems:{listed}")


def _path_in(value: Any, location: Iterable[str | int]) -> list[str]:
    """The parts of pydantic's location that are the user's own keys, without union tags."""
    path = []
    for part in location:
        in_list = isinstance(value, list) and isinstance(part, int) and part < len(value)
        if in_list or (isinstance(value, Mapping) and part in value):
            path.append(str(part))
            value = value[part]
    return path
