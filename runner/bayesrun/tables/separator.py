"""Finding what separates the columns of a text file."""

import csv
import re

from bayesrun.errors import BayesrunError
from bayesrun.tables.hints import Hints
from bayesrun.tables.notation import NUMBER
from bayesrun.tables.reading import SAMPLE_ROWS

NO_SEPARATOR = ""
NAMED = {"tab": "\t", "\\t": "\t", "space": " ", "comma": ",", "semicolon": ";", "none": ""}


def named_separator(name: str) -> str:
    separator = NAMED.get(name.lower(), name)
    if not re.fullmatch(r"[\t !#-/:-@^_|~]?", separator):
        raise BayesrunError(
            f"observations.separator is {name!r}. Give one punctuation mark, tab, space or none."
        )
    return separator


def find_separator(sample: list[str], hints: Hints) -> str:
    lines = _without_comments([line for line in sample if line.strip()], hints)[:SAMPLE_ROWS]
    lines = [hints.marks.bare(line) for line in lines]
    if lines[:1] == [",0"]:  # A pandas series that has no name.
        return ","
    if hints.options.layout == "list" and (mark := _separator_of_list(lines, hints)):
        return mark
    if not hints.options.layout and (mark := _separator_after_row_names(lines, hints)):
        return mark
    return _separator_of_table(lines, hints)


def _separator_of_table(lines: list[str], hints: Hints) -> str:
    rows = {mark: [_split(line, mark) for line in lines] for mark in "\t;|, "}
    wanted = {mark: max(map(hints.count_wanted, rows[mark]), default=0) for mark in rows}
    # A wanted header such as "Mass, kg" that fills a line shows that there is one column.
    has_one_name = any(hints.count_wanted([top]) and not hints.is_value(top) for top in lines[:1])
    candidates = [mark for mark in "\t;|," if _is_regular(rows[mark], hints) or wanted[mark] > 1]
    if candidates:
        best = _best_candidate({mark: rows[mark] for mark in candidates}, wanted, hints)
    elif not has_one_name and _splits_most_values(rows[" "], hints):
        best = " "
    else:
        return NO_SEPARATOR
    is_in_name = has_one_name and not wanted[best]
    if best in ", " and (
        is_in_name or _is_in_labels(best, lines, hints) or _is_in_numbers(best, lines, hints)
    ):
        return NO_SEPARATOR
    if best == "," and len(lines) == 1:
        _refuse_commas_of_two_kinds(lines)
    return best


def _best_candidate(rows: dict[str, list[list[str]]], wanted: dict[str, int], hints: Hints) -> str:
    """`rows` are the lines as each candidate splits them, and `wanted` the headers it finds."""
    by_line = enumerate(zip(*rows.values(), strict=True))
    split_by_all = [index for index, versions in by_line if min(map(len, versions)) > 1]

    def merit(mark: str) -> tuple[int, int, int]:
        """Wanted headers, then how much of the text becomes values, then how many rows split."""
        cells = (cell for index in split_by_all[-50:] for cell in rows[mark][index])
        values = sum(len(re.findall(r"\w", cell)) for cell in cells if hints.is_value(cell))
        return wanted[mark], values, 0 if values else sum(len(row) > 1 for row in rows[mark])

    return max(rows, key=merit)  # A tie goes to the earlier: in `A;4,5` the comma is decimal.


def _splits_most_values(rows: list[list[str]], hints: Hints) -> bool:
    """Whether most of the rows that hold a value have several cells."""
    is_split = [len(row) > 1 for row in rows if any(map(hints.is_value, row))]
    return 2 * sum(is_split) > len(is_split)


def _is_in_labels(mark: str, lines: list[str], hints: Hints) -> bool:
    """Whether the comma or space is part of a label or a time that fills a line."""
    return any(mark in line.strip() and hints.kind(line) in ("label", "time") for line in lines)


def _separator_of_list(lines: list[str], hints: Hints) -> str | None:
    """Lines of any length give no regular table, so the mark that yields most values is taken."""

    def values(mark: str) -> int:
        rows = (_split(line, mark) for line in lines)
        return sum(sum(map(hints.is_value, row)) for row in rows if len(row) > 1)

    best = max("\t;|, ", key=values)
    if best == "," and values(best):
        _refuse_commas_of_two_kinds(lines)
    # Two numbers on a line could be one, as in `4,5` or `1 234`.
    is_plain = best not in ", " or any(len(_split(x, best)) > 2 or ", " in x for x in lines)
    return best if values(best) and is_plain else None


def _refuse_commas_of_two_kinds(lines: list[str]) -> None:
    for line in lines:
        if re.search(r"\d, +-?\d", line) and (found := re.search(r"\d+,\d+", line)):
            raise BayesrunError(
                f"{found[0]!r} could be one number or two. Set observations.separator to comma "
                "for two. For one, put semicolons between the numbers."
            )


def _separator_after_row_names(lines: list[str], hints: Hints) -> str | None:
    """Under one heading, `1 182` and `2 201` may be numbered rows, as R prints them."""
    for mark in " ,":
        heading, *rows = [_split(line, mark) for line in lines] or [[]]
        if len(heading) != 1 or hints.is_value(heading[0]) or len(rows) < 2:
            continue
        if any(other in lines[1] for other in "\t;|," if other != mark):
            continue
        if not all(len(row) == 2 and re.fullmatch(r"\d{1,9}", row[0]) for row in rows):
            continue
        names = [int(row[0]) for row in rows]
        if len(set(names)) < len(names) or hints.kind(lines[1]) == "time":
            continue
        is_count = min(names) <= 1 and max(names) - min(names) == len(names) - 1
        could_be_numbers = all(hints.kind(line) == "number" for line in lines[1:])
        if not could_be_numbers and (is_count or all(hints.is_value(row[1]) for row in rows)):
            return mark
        if mark == " ":
            is_likely = is_count or names == sorted(names) or lines[0].startswith(" ")
        else:
            is_likely = is_count and names == sorted(names) and len(names) > 2
        if could_be_numbers and is_likely:
            raise BayesrunError(
                f"{lines[1].strip()[:60]!r} could be one number, or a row's name and its value. "
                f"Set observations.separator to none for the first, or to "
                f"{'comma' if mark == ',' else 'space'} for the second."
            )
    return None


def _without_comments(lines: list[str], hints: Hints) -> list[str]:
    """A comment stays if it names wanted columns just above the first numbers."""
    plain = [index for index, line in enumerate(lines) if not hints.is_comment(line.lstrip())]
    if (
        plain
        and plain[0]
        and re.match(r"\W*\d", lines[plain[0]])
        and hints.count_wanted(re.split("[\t;|,]", lines[plain[0] - 1]))
    ):
        plain.insert(0, plain[0] - 1)
    return [lines[index] for index in plain]


def _split(line: str, separator: str) -> list[str]:
    return next(csv.reader([line.strip(" ")], delimiter=separator, skipinitialspace=True))


def _is_regular(rows: list[list[str]], hints: Hints) -> bool:
    """Whether the rows are split often enough, once they start to be, for it to be no accident."""
    split = [len(row) > 1 for row in rows]
    if sum(split) < 2:
        return split in ([True], [False, True])
    first_value = next((i for i, row in enumerate(rows) if hints.is_value(row[0])), len(rows))
    in_header_and_data = any(split[first_value - 1 : first_value]) and any(split[first_value:])
    return in_header_and_data or 4 * sum(split) >= len(split) - split.index(True)


def _is_in_numbers(mark: str, lines: list[str], hints: Hints) -> bool:
    """Whether the comma or space is part of the numbers of one column, as in `4,5` or `1 234`."""
    decimal = hints.options.decimal
    pattern = re.compile(NUMBER[decimal] if decimal else "|".join(NUMBER.values()))
    numeric = [
        pattern.fullmatch(line) is not None and line[-1] != "," for line in map(str.strip, lines)
    ]
    if hints.wants_later_column or not any(numeric):
        return False
    first = numeric.index(True)
    split = [i for i in range(first, len(lines)) if len(_split(lines[i], mark)) > 1]
    heading = _split(lines[first - 1], mark) if first else []
    if len(heading) == 1 or (heading and hints.count_wanted([lines[first - 1]])):
        return 2 * sum(numeric[i] for i in split) >= len(split)
    if not split or not all(numeric[i] for i in split):
        return False
    cells = _split(lines[split[0]], mark)
    if heading:
        # `k,n` names two columns, but `Mass, kg` and `Serial number` may well name one.
        is_phrase = f"{mark.strip()} " in lines[first - 1].strip()
        if not is_phrase or hints.count_wanted(heading) > 1 or any(map(hints.is_value, heading)):
            return False
        if mark == " " and len(heading) != len(cells):
            return True
    if len(lines) == 1 and len(cells) > 2:
        return False
    if decimal and mark == ",":
        return True
    raise BayesrunError(
        f"{lines[split[0]].strip()[:60]!r} could be one number or several. Set "
        f"observations.separator to {'comma' if mark == ',' else 'space'} for several, "
        "or to none for one."
    )
