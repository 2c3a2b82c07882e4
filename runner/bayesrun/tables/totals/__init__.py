"""Tells the rows that sum up others from observations.

A word such as Total only raises the question, since it may be a kind of knee operation. The
row's numbers settle it, and where they cannot, the user is asked.
"""

from bayesrun.tables.totals.sheet import Sheet
from bayesrun.tables.totals.verdict import find_totals

__all__ = ["Sheet", "find_totals"]
