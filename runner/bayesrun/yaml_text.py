"""YAML 1.2 as plain data, with limits, through libyaml."""

import json
import re
from collections.abc import Iterator, Mapping
from typing import Any, ClassVar

import yaml

from bayesrun import limits
from bayesrun.errors import BayesrunError
from bayesrun.text import readable, show

_DIGITS = r"[0-9]+(?:_[0-9]+)*"
_INTEGER = re.compile(rf"[-+]?{_DIGITS}$")
_FLOAT = re.compile(rf"[-+]?(?:{_DIGITS}\.?(?:{_DIGITS})?|\.{_DIGITS})(?:[eE][-+]?[0-9]+)?$")
_WORDS: dict[str, Any] = {"": None, "~": None, "null": None, "true": True, "false": False}
_WORDS |= {".inf": float("inf"), "-.inf": -float("inf"), ".nan": float("nan")}
_TEXT_TAG, _MERGE_TAG, _PLAIN_TAG = "tag:yaml.org,2002:str", "tag:yaml.org,2002:merge", "plain"
_KNOWN_TAGS = {f"tag:yaml.org,2002:{name}" for name in ("int", "float", "bool", "seq", "map")}
_KNOWN_TAGS |= {_TEXT_TAG, _MERGE_TAG, _PLAIN_TAG}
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
        number = int(text) if _INTEGER.match(text) else float(text)
        return (
            int(number)
            if "e" in text.lower() and number % 1 == 0 and abs(number) < 1e15
            else number
        )
    return _WORDS.get(text.lower(), text)


def key_text(key: object) -> str:
    return show(key, 15)


def loads(source: str | bytes, origin: str) -> Any:
    """Raises BayesrunError, naming `origin` and the line, for anything but one plain document."""
    try:
        _check_limits(yaml.parse(source, _Loader))
        documents = [item for item in yaml.load_all(source, _Loader) if item is not None]
    except yaml.MarkedYAMLError as error:
        text = source if isinstance(source, str) else source.decode(errors="replace")
        marks = [mark for mark in (error.problem_mark, error.context_mark) if mark]
        begun = f" ({error.context} from line {marks[-1].line + 1})" if error.context else ""
        place = f"{origin}, line {marks[0].line + 1}"
        near = text.splitlines()[max(marks[-1].line - 1, 0) : marks[0].line + 1]
        hint = _hint(near) if error.context or error.problem == _NO_MAPPING else ""
        raise BayesrunError(f"{place}: {error.problem}{begun}.{hint}") from None
    except (yaml.YAMLError, UnicodeError) as error:
        if isinstance(source, bytes) and "control" not in getattr(error, "reason", ""):
            line = source.count(b"\n", 0, getattr(error, "position", 0)) + 1
            raise BayesrunError(
                f"{origin}, line {line}: this is not UTF-8. Save the file as UTF-8."
            ) from None
        raise BayesrunError(f"{origin} holds control characters, so it is not YAML text.") from None
    if len(documents) > 1:
        raise BayesrunError(f"{origin} has a second document after ---. A file holds only one.")
    return documents[0] if documents else None


def _hint(lines: list[str]) -> str:
    """The usual causes of a syntax error, which the parser's own words do not give away."""
    for pattern, cure in _USUAL_SLIPS.items():
        if any(re.search(pattern, line) for line in lines[-3:]):
            return f" {cure}"
    return ""


def _check_limits(events: Iterator[Any]) -> None:
    """Before the loader sees them: it would recurse without limit, and aliases multiply."""
    sizes: dict[str | None, tuple[int, int]] = {}
    """For each anchor, how many values and levels it stands for."""
    opened: list[list[Any]] = [[None, 0, 0]]
    values = aliases = 0
    for event in events:
        count, height = 1 + len(getattr(event, "value", "")) // 100, 0
        if isinstance(event, yaml.CollectionEndEvent):
            anchor, before, height = opened.pop()
            sizes[anchor], count = (values - before, height), 0
        elif isinstance(event, yaml.AliasEvent):
            if (aliases := aliases + 1) > limits.YAML_ALIASES:
                raise _fault(event, f"over the limit of {limits.YAML_ALIASES:,} aliases")
            if event.anchor not in sizes:
                raise _fault(event, f"no earlier value has the anchor &{event.anchor}")
            count, height = sizes[event.anchor]
        elif isinstance(event, yaml.ScalarEvent):
            sizes[event.anchor] = count, 0
        opened[-1][2] = max(opened[-1][2], height + 1)
        if len(opened) + height > limits.YAML_DEPTH + 1:
            raise _fault(event, f"nested past the limit of {limits.YAML_DEPTH} levels")
        if isinstance(event, yaml.CollectionStartEvent):
            opened.append([event.anchor, values, 0])
        if (values := values + count) > limits.YAML_NODES:
            cure = "counting what aliases repeat. Put long data in a file"
            raise _fault(event, f"over the limit of {limits.YAML_NODES:,} values, {cure}")


class _Loader(yaml.CSafeLoader):
    """libyaml's loader, with the scalars of YAML 1.2 and with text for keys."""

    yaml_implicit_resolvers = {  # noqa: RUF012
        "<": [(_MERGE_TAG, re.compile("<<$"))],
        None: [(_PLAIN_TAG, re.compile(""))],
    }
    yaml_constructors: ClassVar = {}

    def construct_any(self, node: yaml.Node) -> Any:
        if node.tag not in _KNOWN_TAGS:
            raise _fault(node, f"the tag {node.tag} is refused: this file is plain data")
        if isinstance(node, yaml.SequenceNode):
            return self.construct_sequence(node)
        if not isinstance(node, yaml.MappingNode):
            return node.value if node.tag == _TEXT_TAG else scalar(node.value)
        seen = set()
        for key, _ in node.value:
            if not isinstance(key, yaml.ScalarNode):
                raise _fault(key, "a key must be a name. Put text with { or [ in quotes")
            if key.tag != _MERGE_TAG:
                meant = self.construct_any(key)
                key.value, key.tag = key.value if meant is None else key_text(meant), _TEXT_TAG
                if key.value in seen:
                    raise _fault(key, f"the key {key.value!r} is repeated. Keep one")
                seen.add(key.value)
        return self.construct_mapping(node)


_Loader.add_constructor(None, _Loader.construct_any)


def _fault(event: Any, problem: str) -> yaml.MarkedYAMLError:
    return yaml.MarkedYAMLError(problem=problem, problem_mark=event.start_mark)


class _Dumper(yaml.CSafeDumper):
    def ignore_aliases(self, data: object) -> bool:
        return True


def _represent_text(dumper: _Dumper, text: str) -> yaml.Node:
    style = "'" if scalar(text) is not text else None
    escaped = re.sub(r"(\\*)\$\{", r"\1\1\\${", readable(text))
    return dumper.represent_scalar(_TEXT_TAG, escaped, style)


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
