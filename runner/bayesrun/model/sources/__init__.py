"""Where columns come from: values written inline, or data files."""

from typing import TypeAlias

from bayesrun.model.sources.files import FileSource
from bayesrun.model.sources.inline import InlineSource

Source: TypeAlias = FileSource | InlineSource
"""Both offer the same operations, which `FileSource` describes."""
