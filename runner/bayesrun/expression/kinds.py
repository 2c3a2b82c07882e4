"""What kind of value an expression gives, and whether its parts suit one another."""

import ast
from collections.abc import Mapping
from dataclasses import dataclass, field
from typing import Literal, TypeAlias

from bayesrun.expression.syntax import alternatives, called, operands, quoted, walk
from bayesrun.times import from_iso

Kind: TypeAlias = Literal["number", "condition", "label", "date", "duration"]
_UNITS = ("days", "hours", "seconds")
_TIME_ARITHMETIC: dict[tuple[Kind, type[ast.AST], Kind], Kind] = {
    ("date", ast.Sub, "date"): "duration",
    ("date", ast.Add, "duration"): "date",
    ("date", ast.Sub, "duration"): "date",
    ("duration", ast.Add, "date"): "date",
    ("duration", ast.Add, "duration"): "duration",
    ("duration", ast.Sub, "duration"): "duration",
    ("duration", ast.Mult, "number"): "duration",
    ("number", ast.Mult, "duration"): "duration",
    ("duration", ast.Div, "number"): "duration",
}
TO_NUMBER = {
    "date": "Subtract two dates to get a duration, as in days({0} - '2026-01-01')",
    "duration": "Give its unit: days({0}), hours({0}) or seconds({0})",
}


@dataclass
class Inferred:
    kind: Kind = "number"
    dates: set[str] = field(default_factory=set)
    labels: set[str] = field(default_factory=set)
    """The quoted texts that it uses as each."""


def infer(tree: ast.expr, of_names: Mapping[str, Kind]) -> Inferred:
    """A name that is not in `of_names` is a number."""
    found = Inferred()

    def kind_of(node: ast.expr, wants_date: bool) -> Kind:
        """`wants_date` settles what a quoted ISO date is, which could also be a label."""
        if isinstance(node, ast.Name):
            return "number" if (kind := of_names.get(node.id)) in (None, "condition") else kind
        if (text := quoted(node)) is not None:
            is_date = wants_date and from_iso(text)
            (found.dates if is_date else found.labels).add(text)
            return "date" if is_date else "label"
        if called(node) == "where" or is_equality(node):
            wants_date = wants_date and called(node) == "where"
            wants_date |= any(map(is_time, alternatives(node)))
        else:
            wants_date = True
        return _combined(node, [kind_of(operand, wants_date) for operand in operands(node)])

    def is_time(node: ast.expr) -> bool:
        if called(node) == "where":
            return any(map(is_time, alternatives(node)))
        if isinstance(node, ast.Name):
            return of_names.get(node.id) == "date"
        return quoted(node) is None

    found.kind = kind_of(tree, wants_date=False)
    if isinstance(tree, ast.Name):  # Another name for a condition is a condition.
        found.kind = of_names.get(tree.id, "number")
    return found


def is_equality(node: ast.expr) -> bool:
    return isinstance(node, ast.Compare) and all(
        isinstance(op, ast.Eq | ast.NotEq) for op in node.ops
    )


def _combined(node: ast.expr, kinds: list[Kind]) -> Kind:
    plain: list[Kind] = ["number" if kind == "condition" else kind for kind in kinds]
    function, is_alike = called(node), len(set(plain)) == 1
    if function == "missing" or (is_equality(node) and is_alike):
        return "condition"
    if function == "where" and plain[0] == "number" and kinds[1] == kinds[2]:
        return kinds[1]
    if function in _UNITS and plain == ["duration"]:
        return "number"
    if function not in _UNITS and set(plain) <= {"number"}:
        is_test = isinstance(node, ast.Compare | ast.BoolOp) or (
            isinstance(node, ast.UnaryOp) and isinstance(node.op, ast.Not)
        )
        return "condition" if is_test else "number"
    if function not in _UNITS and "label" not in plain:
        match node:
            case ast.Compare() if is_alike:
                return "condition"
            case ast.BinOp(op=op) if result := _TIME_ARITHMETIC.get((plain[0], type(op), plain[1])):
                return result
            case ast.UnaryOp(op=ast.USub()) if plain == ["duration"]:
                return "duration"
            case ast.Call() if function in ("min", "max") and is_alike:
                return plain[0]
            case ast.Call() if function == "abs" and plain == ["duration"]:
                return "duration"
    raise ValueError(f"{ast.unparse(node)[:60]!r} {_misuse(node, plain)}")


def _misuse(node: ast.expr, kinds: list[Kind]) -> str:
    if "label" in kinds and "date" in kinds:
        return "sets a date beside a label. Write a date in quotes as '2026-01-31'"
    if "label" in kinds:
        return (
            "treats a label as a number. "
            "A label can only be compared, by == or !=, with another label in quotes"
        )
    if called(node) in _UNITS and kinds == ["number"]:
        return (
            "needs a duration, such as the difference of two dates, but gets a number. "
            "For dates such as 20260131, set observations.date_format. "
            "A spreadsheet's day numbers, such as 46053, subtract to days as they are"
        )
    kind, operand = next(p for p in zip(kinds, operands(node), strict=True) if p[0] != "number")
    cure = TO_NUMBER[kind].format(ast.unparse(operand)[:40])
    if kinds in (["date", "number"], ["number", "date"]):
        cure += ". If both are dates, see that they are quoted, or set observations.date_format"
    return f"treats a {kind} as a number. {cure}"


def used_as_times(tree: ast.expr) -> dict[str, Kind]:
    """What names seem to hold, for columns that cannot tell: they are empty, or like 20260131."""
    found: dict[str, Kind] = {}

    def add(node: ast.expr, kind: Kind) -> None:
        if isinstance(node, ast.Name):
            found[node.id] = kind
        elif called(node) in ("where", "min", "max", "abs"):
            for operand in alternatives(node):
                add(operand, kind)
        elif isinstance(node, ast.BinOp) and isinstance(node.op, ast.Sub):
            add(node.left, "date")
            add(node.right, "date")

    for node in walk(tree):
        if called(node) in _UNITS:
            add(operands(node)[0], "duration")
        elif isinstance(node, ast.Compare) and any(
            from_iso(quoted(side) or "") for side in operands(node)
        ):
            for side in operands(node):
                add(side, "date")
    return found
