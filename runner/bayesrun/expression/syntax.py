"""From an expression's text to its tree."""

import ast
import keyword
import math
import re
import warnings
from collections.abc import Iterator

from bayesrun import limits

_TOKEN = re.compile(
    r"""
    '[^']*' | "[^"]*"
    | \d[\d_]* \.?\d* (?:[eE][-+]?\d+)? | \.\d+
    | [^\W\d] (?:\w|[^\x00-\x7f\s])*  # \w alone stops at a combining accent
    | \s | \#
    """,
    re.VERBOSE,
)


def parse_tree(text: str, *, pi_is_constant: bool) -> ast.expr:
    if len(text) > limits.EXPRESSION_CHARACTERS:
        raise ValueError(f"the expression has over {limits.EXPRESSION_CHARACTERS:,} characters")
    spelling: dict[str, str] = {}

    def for_python(match: re.Match[str]) -> str:
        token = match[0]
        if token == "#":
            raise SyntaxError
        if token.isspace():
            return " "
        if token[0] in "'\"":
            return repr(token[1:-1])
        if token in ("true", "false", "True", "False"):
            return token.title()
        if token == "pi" and pi_is_constant:
            return f"({math.pi!r})"
        if not token.isidentifier() or token in ("and", "or", "not"):
            return re.sub(r"^0+(?=\d)", "", token)
        if token.isascii() and not keyword.iskeyword(token) and not token.startswith("_"):
            return token
        # Python reserves words such as lambda, and respells letters such as the micro sign.
        spelling[stand_in := f"_{len(spelling)}_"] = token
        return stand_in

    try:
        with warnings.catch_warnings(action="ignore"):
            tree = ast.parse(_TOKEN.sub(for_python, text).strip(), mode="eval").body
    except (SyntaxError, ValueError, RecursionError, MemoryError):
        hint = " Compare with ==." if re.search(r"[^=!<>]=[^=]", text) else ""
        raise ValueError(f"{text[:80]!r} is not a number or an expression.{hint}") from None
    level: list[ast.AST] = [tree]
    for _ in range(limits.EXPRESSION_DEPTH):
        for node in level:
            if isinstance(node, ast.Name):
                node.id = spelling.get(node.id, node.id)
        level = [child for node in level for child in ast.iter_child_nodes(node)]
    if level:
        raise ValueError(f"the expression nests over {limits.EXPRESSION_DEPTH} deep")
    return tree


def operands(node: ast.expr) -> list[ast.expr]:
    if isinstance(node, ast.Call):
        return node.args
    return [child for child in ast.iter_child_nodes(node) if isinstance(child, ast.expr)]


def walk(node: ast.expr) -> Iterator[ast.expr]:
    yield node
    for operand in operands(node):
        yield from walk(operand)


def quoted(node: ast.expr) -> str | None:
    """The text of a label or a date in quotes."""
    return node.value if isinstance(node, ast.Constant) and isinstance(node.value, str) else None


def called(node: ast.expr) -> str | None:
    """The name of the function, if the node is a call."""
    return node.func.id if isinstance(node, ast.Call) and isinstance(node.func, ast.Name) else None


def names_in(node: ast.expr) -> set[str]:
    return {item.id for item in walk(node) if isinstance(item, ast.Name)}


def alternatives(node: ast.expr) -> list[ast.expr]:
    """Its operands, without the condition that only chooses between those of a where()."""
    return operands(node)[1:] if called(node) == "where" else operands(node)


def is_stepwise(node: ast.expr) -> bool:
    """Whether it can stay at one value while its operands change, or jump."""
    return (
        isinstance(node, ast.Compare | ast.BoolOp)
        or isinstance(getattr(node, "op", None), ast.FloorDiv | ast.Mod | ast.Not)
        or called(node) in ("floor", "min", "max", "where")
    )
