"""Users' expressions: parsed against an allow-list into NumPy calls, never handed to eval."""

from bayesrun.expression.formula import Expression, Formula, named, parse, pi_as_constant
from bayesrun.expression.kinds import Kind

__all__ = ["Expression", "Formula", "Kind", "named", "parse", "pi_as_constant"]
