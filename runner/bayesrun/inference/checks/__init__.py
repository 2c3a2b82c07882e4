"""What a run has to tell the user beside its numbers."""

from dataclasses import dataclass

UNCHECKED = "unchecked"
"""The code of a check that could not be made."""


@dataclass(frozen=True)
class Finding:
    code: str
    message: str
