"""Users' expressions: parsed against an allow-list into NumPy calls, never handed to eval."""

from bayesrun.expression.formula import Expression, Formula, named, parse
from bayesrun.expression.kinds import Kind

__all__ = ["Expression", "Formula", "Kind", "named", "parse"]
