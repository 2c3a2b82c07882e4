"""Exact discrete Bayesian inference from a declarative experiment."""

__version__ = "0.1.0"
