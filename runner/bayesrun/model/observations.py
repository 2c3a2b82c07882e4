"""The shape of observations that are written down, inline or in files."""

import re
from datetime import UTC, datetime
from typing import Annotated, Any, Literal, TypeAlias

from pydantic import AfterValidator, BeforeValidator, Field, StrictBool, StrictInt

from bayesrun.model.sections import Section
from bayesrun.plugin.fields import ExpressionField, Label


def _as_list(value: Any) -> Any:
    return list(value) if isinstance(value, list | tuple) else [value]


def _is_a_mark(mark: str) -> str:
    if not re.search(r"[^\d\s.,]", mark):
        raise ValueError(f"{mark!r} could be part of a number, so it cannot be a mark")
    return mark.strip()


def _is_a_date_format(code: str) -> str:
    try:
        if "%" not in code:
            raise ValueError
        datetime.strptime(datetime(2000, 1, 2, tzinfo=UTC).strftime(code), code)
    except (ValueError, re.error):
        raise ValueError(f"{code!r} is not made of strptime's codes, as %d/%m/%Y is") from None
    if "%M" in code and "%d" in code and not re.search("%[HI]", code):
        raise ValueError(f"in {code!r}, %M means minutes. The month is %m")
    return code


def _paths(value: Any) -> str | list[str]:
    if not isinstance(value, list | tuple):
        return str(value)
    if not value:
        raise ValueError("the list needs at least one file")
    return [str(item) for item in value]


_Mark: TypeAlias = Annotated[Label, AfterValidator(_is_a_mark)]
_Marks: TypeAlias = Annotated[
    list[_Mark], BeforeValidator(_as_list, json_schema_input_type=str | list[str])
]


class WrittenData(Section):
    """How to read cells that are more than a plain number."""

    marks: dict[Label, dict[Label, _Marks] | _Marks] | _Marks = Field(default=[])
    date_format: Annotated[
        list[Annotated[str, AfterValidator(_is_a_date_format)]],
        BeforeValidator(_as_list, json_schema_input_type=str | list[str]),
    ] = Field(default=[])

    @property
    def mark_columns(self) -> dict[str, dict[str, list[str]] | list[str]]:
        """For each column that marks make: its marks, or those in each column that counts."""
        return self.marks if isinstance(self.marks, dict) else {}

    @property
    def all_marks(self) -> list[str]:
        if isinstance(self.marks, list):
            return self.marks
        lists = [m.values() if isinstance(m, dict) else [m] for m in self.marks.values()]
        return [mark for group in lists for marks in group for mark in marks]


class InlineData(WrittenData):
    """Observations written in the file: a list, or a mapping from column name to list."""

    values: Any


class DataFile(WrittenData):
    """Observations in CSV, TSV, text, xlsx or Parquet files."""

    file: Annotated[str | list[str], BeforeValidator(_paths)]
    columns: dict[Label, Label] = Field(default={})
    sheet: StrictInt | Label | None = None
    missing: Annotated[list[Label], BeforeValidator(_as_list)] = Field(default=[])
    where: ExpressionField | None = None
    layout: Literal["list", "rows"] | None = None
    totals: (
        Annotated[
            list[StrictInt | str],
            BeforeValidator(_as_list, json_schema_input_type=int | str | list[int | str]),
        ]
        | None
    ) = None
    header: StrictBool | Annotated[StrictInt, Field(ge=1)] | None = None
    separator: str | None = None
    decimal: Literal[".", ","] | None = None
    encoding: str | None = None

    @property
    def patterns(self) -> list[str]:
        return self.file if isinstance(self.file, list) else [self.file]
