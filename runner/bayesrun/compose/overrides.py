"""KEY=VALUE arguments. Hydra parses them, and what its grammar rejects is YAML or plain text."""

import itertools
import json
import re
from dataclasses import dataclass
from typing import Any

from hydra.core.override_parser.overrides_parser import OverridesParser
from hydra.core.override_parser.types import Glob, QuotedString
from hydra.errors import HydraException

from bayesrun import limits, yaml_text
from bayesrun.compose.safety import refuse_unsafe
from bayesrun.compose.updates import REMOVE
from bayesrun.errors import BayesrunError
from bayesrun.text import readable

SWEEP_CALL = re.compile(r"(range|choice|glob|sort|shuffle|interval|tag|int|float|str|bool)\(.*\)$")
_QUOTED = r"""'[^']*'|"[^"]*\""""
_LONGEST_FOR_HYDRA = 2000
"""Its parser takes a second for a list of 10,000 values, and has no limit on nesting."""


@dataclass(frozen=True)
class Override:
    key: str
    values: list[Any]
    is_sweep: bool = False
    is_typed: bool = True
    """False if it comes from the file's own `sweep`, whose values are whole and do not merge."""


def as_text(key: str, value: Any) -> str:
    if value is REMOVE:
        return f"~{key}"
    is_bare = isinstance(value, str) and _split(value) == [value] and _loose(value, key) == value
    text = value if is_bare else json.dumps(value, ensure_ascii=False, separators=(",", ":"))
    return f"{key}={text}"


def parse_override(argument: str, options: list[str]) -> Override:
    """`options` are the names that glob() chooses from."""
    key, _, text = argument.partition("=")
    if key.startswith("~"):
        return Override(key[1:], [REMOVE])
    key = key.lstrip("+").rpartition("@")[2]  # In group@key, the key says where the option goes.
    if not key or "" in key.split("."):
        raise BayesrunError(f"{argument!r} is not KEY=VALUE.")
    is_path = key in ("experiment", "observations", "observations.file")
    key, text = readable(key), text if is_path else readable(text)
    is_for_hydra = key != "experiment" and len(text) < _LONGEST_FOR_HYDRA  # 1.10 is not 1.1.
    override = by_hydra(key, text, options) if is_for_hydra or SWEEP_CALL.match(text) else None
    if override is None:
        pieces = _split(text)
        override = Override(key, [_loose(piece.strip(), key) for piece in pieces], len(pieces) > 1)
    refuse_unsafe({key: override.values}, "", "the command line")
    return override


def by_hydra(key: str, text: str, options: list[str]) -> Override | None:
    """None if it is not in Hydra's grammar, unless it is meant as one of Hydra's functions."""
    values: list[Any]
    try:
        (parsed,) = OverridesParser.create().parse_overrides([f"key={text}"])
        if isinstance(glob := parsed.value(), Glob):
            values = glob.filter(options)
        elif parsed.is_sweep_override():
            values = list(itertools.islice(parsed.sweep_iterator(), limits.SWEEP_RUNS + 1))
        else:
            values = [parsed._value]  # value() would forget which texts were in quotes.
    except (HydraException, ArithmeticError, ValueError, RecursionError) as error:
        if not SWEEP_CALL.match(text):
            return None
        cause = str(error).splitlines()[0]
        raise BayesrunError(f"{key}: cannot sweep over {text}: {cause}") from None
    if not values:
        raise BayesrunError(f"{key}: {text} gives no values.")
    are_names = key == "experiment" or isinstance(glob, Glob)
    values = [getattr(v, "text", v) for v in values] if are_names else _as_yaml(values)
    return Override(key, values, parsed.is_sweep_override())


def _as_yaml(value: Any) -> Any:
    """What Hydra parsed, with unquoted text read as in a file: 060 is 60."""
    if isinstance(value, list):
        return [_as_yaml(item) for item in value]
    if isinstance(value, dict):
        return {yaml_text.key_text(_as_yaml(key)): _as_yaml(item) for key, item in value.items()}
    if isinstance(value, QuotedString):
        return value.text
    return yaml_text.scalar(value) if isinstance(value, str) and value else value


def _split(text: str) -> list[str]:
    """At the commas that are outside brackets and quotes."""
    pieces, depth, start = [], 0, 0
    for token in re.finditer(rf"(?<!\w){_QUOTED}|\\.|[][(){{}},]", text):
        depth += (token[0] in ("(", "[", "{")) - (token[0] in (")", "]", "}"))
        if token[0] == "," and depth == 0:
            pieces.append(text[start : token.start()])
            start = token.end()
    return [*pieces, text[start:]]


def _loose(text: str, key: str) -> Any:
    if re.fullmatch(_QUOTED, text):
        return text[1:-1]
    if text.startswith(("[", "{")):
        # YAML needs a space after a key's colon, and quotes around a reference.
        spaced = re.sub(rf"({_QUOTED})|(?<=\w):(?=\S)", lambda m: m[1] or ": ", text)
        quoted = re.sub(rf"({_QUOTED})|\$\{{[^{{}}]*\}}", lambda m: m[1] or f"'{m[0]}'", spaced)
        return yaml_text.loads(quoted, f"The value of {key}")
    text = re.sub(r"\\([ ,=:()\[\]])", r"\1", text)
    return text if key == "experiment" or not text else yaml_text.scalar(text)
