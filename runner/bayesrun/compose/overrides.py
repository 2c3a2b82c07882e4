"""KEY=VALUE arguments, in Hydra's grammar, and in the looser forms that people also type."""

import itertools
import json
import re
from dataclasses import dataclass
from typing import Any

from hydra.core.override_parser.overrides_parser import OverridesParser
from hydra.core.override_parser.types import Override as HydraOverride
from hydra.core.override_parser.types import QuotedString
from hydra.errors import HydraException

from bayesrun import limits, yaml_text
from bayesrun.compose.editing import REMOVE
from bayesrun.compose.safety import refuse_unsafe
from bayesrun.errors import BayesrunError
from bayesrun.text import readable

SWEEP_CALL = re.compile(r"(range|choice|glob|sort|shuffle|interval|tag|int|float|str|bool)\(.*\)$")


@dataclass(frozen=True)
class Override:
    key: str
    values: list[Any]
    is_sweep: bool = False


def as_text(key: str, value: Any) -> str:
    if value is REMOVE:
        return f"~{key}"
    is_bare = isinstance(value, str) and _split(value) == [value] and _value(value, key) == value
    text = value if is_bare else json.dumps(value, ensure_ascii=False, separators=(",", ":"))
    return f"{key}={text}"


def parse_override(argument: str, options: list[str]) -> Override:
    """`options` are the names that glob() chooses from."""
    key, _, text = argument.partition("=")
    if key.startswith("~"):
        return Override(key[1:], [REMOVE])
    key = key.lstrip("+")
    if not key or "" in key.split("."):
        raise BayesrunError(f"{argument!r} is not KEY=VALUE.")
    is_path = key in ("experiment", "observations", "observations.file")
    key, text = readable(key), text if is_path else readable(text)
    if SWEEP_CALL.match(text):
        override = expand_call(key, text, options)
    else:
        pieces = _split(text)
        override = Override(key, [_value(piece.strip(), key) for piece in pieces], len(pieces) > 1)
    refuse_unsafe({key: override.values}, "", "the command line")
    return override


def expand_call(key: str, text: str, options: list[str]) -> Override:
    try:
        parsed: HydraOverride = OverridesParser.create().parse_overrides([f"key={text}"])[0]
        if not parsed.is_sweep_override():
            return Override(key, [parsed.value()])
        if glob := getattr(parsed.value(), "filter", None):
            values = glob(options)
        else:
            values = list(itertools.islice(parsed.sweep_iterator(), limits.SWEEP_RUNS + 1))
    except (HydraException, ArithmeticError, ValueError) as error:
        raise BayesrunError(
            f"{key}: cannot sweep over {text}: {str(error).splitlines()[0]}"
        ) from None
    if not values:
        raise BayesrunError(f"{key}: {text} gives no values.")
    return Override(key, [v.text if isinstance(v, QuotedString) else v for v in values], True)


def _split(text: str) -> list[str]:
    """At the commas that are outside brackets and quotes."""
    pieces, depth, start = [], 0, 0
    for token in re.finditer(r"""(?<!\w)'[^']*'|"[^"]*"|\\.|[][(){},]""", text):
        depth += (token[0] in ("(", "[", "{")) - (token[0] in (")", "]", "}"))
        if token[0] == "," and depth == 0:
            pieces.append(text[start : token.start()])
            start = token.end()
    return [*pieces, text[start:]]


def _value(text: str, key: str) -> Any:
    if re.fullmatch(r"""'[^']*'|"[^"]*\"""", text):
        return text[1:-1]
    if text.startswith(("[", "{")):
        # Hydra's grammar needs no space after a key's colon. YAML does.
        spaced = re.sub(r"""('[^']*'|"[^"]*")|(?<=\w):(?=\S)""", lambda m: m[1] or ": ", text)
        quoted = re.sub(
            r"""('[^']*'|"[^"]*")|\$\{[^{}]*\}""", lambda m: m[1] or f"'{m[0]}'", spaced
        )
        return yaml_text.loads(quoted, f"The value of {key}")
    text = re.sub(r"\\([ ,=:()\[\]])", r"\1", text)
    is_name = key == "experiment"  # 01 is not 1.
    return text if is_name or not text else yaml_text.scalar(text)
