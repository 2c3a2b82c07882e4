"""Exact discrete Bayesian inference from a declarative experiment."""

import importlib
from typing import TYPE_CHECKING, Any

from bayesrun.errors import BayesrunError

if TYPE_CHECKING:
    from bayesrun.api import run
    from bayesrun.result import Result, infer

__version__ = "0.2.0"
__all__ = ["BayesrunError", "Result", "infer", "run"]
_HOMES = {"Result": "result", "infer": "result", "run": "api"}


def __getattr__(name: str) -> Any:
    """Imported on first use, so that the command line starts without NumPy."""
    if name not in _HOMES:
        raise AttributeError(f"module 'bayesrun' has no attribute {name!r}")
    return getattr(importlib.import_module(f"bayesrun.{_HOMES[name]}"), name)
