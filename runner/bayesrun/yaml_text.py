"""YAML 1.2 as plain data, with limits, on libyaml's parser."""

import json
import re
from collections.abc import Iterator, Mapping
from typing import Any

import yaml

from bayesrun import limits
from bayesrun.errors import BayesrunError
from bayesrun.text import readable, show

_DIGITS = r"[0-9]+(?:_[0-9]+)*"
_INTEGER = re.compile(rf"[-+]?{_DIGITS}$")
_FLOAT = re.compile(rf"[-+]?(?:{_DIGITS}\.?(?:{_DIGITS})?|\.{_DIGITS})(?:[eE][-+]?[0-9]+)?$")
_WORDS: dict[str, Any] = {"": None, "~": None, "null": None, "true": True, "false": False}
_WORDS |= {".inf": float("inf"), "-.inf": -float("inf"), ".nan": float("nan")}
_STANDARD_TAGS = {f"tag:yaml.org,2002:{name}" for name in ("int", "float", "bool", "seq", "map")}
_TEXT_TAG = "tag:yaml.org,2002:str"
_NO_MAPPING = "mapping values are not allowed in this context"
_USUAL_SLIPS = {
    r"^ *\t": "Indent with spaces, not tabs.",
    "\xa0": "There is a no-break space here, as in text copied from a page. Type a plain one.",
    "^```": "Remove the lines of backticks.",
    r"^\s*[\w.-]+:[^\s]": "A key's colon needs a space after it.",
    r"^[^{]*: [^{]*: ": "Put text that has a colon in quotes.",
}


def scalar(text: str) -> Any:
    """What unquoted text means: 060 is 60, 1e3 is 1000, and no is text."""
    if len(text) < 300 and _FLOAT.match(text):
        return int(text) if _INTEGER.match(text) else float(text)
    return _WORDS.get(text.lower(), text)


def loads(source: str | bytes, origin: str) -> Any:
    """Raises BayesrunError, naming `origin` and the line, for anything but one plain document."""
    try:
        return _Builder(yaml.parse(source, yaml.CSafeLoader)).document()
    except yaml.MarkedYAMLError as error:
        text = source if isinstance(source, str) else source.decode(errors="replace")
        marks = [mark for mark in (error.problem_mark, error.context_mark) if mark]
        begun = f" ({error.context} from line {marks[-1].line + 1})" if error.context else ""
        place = f"{origin}, line {marks[0].line + 1}"
        hint = _hint(text.splitlines()[max(marks[-1].line - 1, 0) : marks[0].line + 1]) * bool(
            error.context or error.problem == _NO_MAPPING
        )
        raise BayesrunError(f"{place}: {error.problem}{begun}.{hint}") from None
    except (yaml.YAMLError, UnicodeError) as error:
        if isinstance(source, bytes) and "control" not in getattr(error, "reason", ""):
            line = source.count(b"\n", 0, getattr(error, "position", 0)) + 1
            raise BayesrunError(
                f"{origin}, line {line}: this is not UTF-8. Save the file as UTF-8."
            ) from None
        raise BayesrunError(f"{origin} holds control characters, so it is not YAML text.") from None


def _hint(lines: list[str]) -> str:
    """The usual causes of a syntax error, which the parser's own words do not give away."""
    for pattern, cure in _USUAL_SLIPS.items():
        if any(re.search(pattern, line) for line in lines[-3:]):
            return f" {cure}"
    return ""


class _Builder:
    def __init__(self, events: Iterator[Any]) -> None:
        self._events = events
        self._anchors: dict[str, tuple[Any, int, int]] = {}
        self._nodes = self._aliases = self._deepest = 0

    def document(self) -> Any:
        documents = []
        for event in self._events:
            if isinstance(event, yaml.DocumentStartEvent):
                if (found := self._node(next(self._events), 0)) is not None:
                    documents.append(found)
                if len(documents) > 1:
                    raise _fault(event, "a second document starts here; a file holds only one")
        return documents[0] if documents else None

    def _count(self, event: Any, nodes: int, depth: int) -> None:
        self._nodes += nodes
        self._deepest = max(self._deepest, depth)
        if self._nodes > limits.YAML_NODES:
            raise _fault(
                event,
                f"over the limit of {limits.YAML_NODES:,} values, counting what aliases repeat. "
                "Put long data in a file",
            )
        if depth > limits.YAML_DEPTH:
            raise _fault(event, f"nested past the limit of {limits.YAML_DEPTH} levels")

    def _node(self, event: Any, depth: int) -> Any:
        if isinstance(event, yaml.AliasEvent):
            self._aliases += 1
            if self._aliases > limits.YAML_ALIASES:
                raise _fault(event, f"over the limit of {limits.YAML_ALIASES:,} aliases")
            if event.anchor not in self._anchors:
                raise _fault(event, f"no earlier value has the anchor &{event.anchor}")
            value, nodes, height = self._anchors[event.anchor]
            self._count(event, nodes, depth + height)
            return value
        if event.tag and event.tag != _TEXT_TAG and event.tag not in _STANDARD_TAGS:
            raise _fault(event, f"the tag {event.tag} is refused: this file is plain data")
        before, deepest, self._deepest = self._nodes, self._deepest, 0
        self._count(event, 1, depth)
        if isinstance(event, yaml.ScalarEvent):
            self._nodes += len(event.value) // 100
            value = event.value if event.style or event.tag == _TEXT_TAG else scalar(event.value)
        elif isinstance(event, yaml.SequenceStartEvent):
            value = [self._node(item, depth + 1) for item in self._until(yaml.SequenceEndEvent)]
        else:
            value = self._mapping(depth)
        if event.anchor:
            self._anchors[event.anchor] = value, self._nodes - before, self._deepest - depth
        self._deepest = max(self._deepest, deepest)
        return value

    def _until(self, end: type) -> Iterator[Any]:
        while not isinstance(event := next(self._events), end):
            yield event

    def _mapping(self, depth: int) -> dict[str, Any]:
        own: dict[str, Any] = {}
        inherited: dict[str, Any] = {}
        for event in self._until(yaml.MappingEndEvent):
            written = self._node(event, depth + 1)
            if isinstance(written, dict | list):
                raise _fault(event, "a key must be a name. Put text with { or [ in quotes")
            key = getattr(event, "value", "") if written is None else show(written, 15)
            if key in own:
                raise _fault(event, f"the key {key!r} is repeated. Keep one")
            value = self._node(next(self._events), depth + 1)
            parents = value if isinstance(value, list) else [value]
            if key == "<<" and all(isinstance(parent, dict) for parent in parents):
                for parent in reversed(parents):
                    inherited |= parent
            else:
                own[key] = value
        return inherited | own


def _fault(event: Any, problem: str) -> yaml.MarkedYAMLError:
    return yaml.MarkedYAMLError(problem=problem, problem_mark=event.start_mark)


class _Dumper(yaml.CSafeDumper):
    def ignore_aliases(self, data: object) -> bool:
        return True


def _represent_text(dumper: _Dumper, text: str) -> yaml.Node:
    style = "'" if scalar(text) is not text else None
    return dumper.represent_scalar(_TEXT_TAG, readable(text).replace("${", r"\${"), style)


_Dumper.add_representer(str, _represent_text)


def dumps(mapping: Mapping[str, Any]) -> str:
    """Text that composes back to the same mapping."""
    parts = []
    for key, value in mapping.items():
        # JSON is YAML, and is written a hundred times faster.
        as_json = json.dumps(value, ensure_ascii=False)
        if (
            len(as_json) > 5000
            and as_json.isprintable()
            and not re.search(r"NaN|Infinity|\$\{", as_json)
        ):
            parts.append(f"{key}: {as_json}\n")
        else:
            flow = None if isinstance(value, dict | list) else False
            options: Any = {"sort_keys": False, "allow_unicode": True, "width": 100}
            parts.append(
                yaml.dump({key: value}, Dumper=_Dumper, default_flow_style=flow, **options)
            )
    return "".join(parts)
