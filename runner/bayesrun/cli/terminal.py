"""Plain text for the terminal."""

import os
import re
import shutil
import signal
import sys
import textwrap
from collections.abc import Sequence
from typing import TextIO

from bayesrun.tracking.address import redact

BOLD, RED, YELLOW = "1", "1;31", "1;33"
_NUMBER = re.compile(r"-?[\d.]+(e[-+]?\d+)?|none|inf|")
_STILL_SAVED = "Results are still saved under outputs/."
_failed_streams: list[TextIO] = []


def _inert(text: str) -> str:
    """Users' text cannot send control sequences to the terminal."""
    return re.sub(r"[\x00-\x08\x0b-\x1f\x7f-\x9f]", "?", text)


def _styled(text: str, style: str, stream: TextIO) -> str:
    is_plain = not text or not stream.isatty() or os.environ.get("NO_COLOR")
    return text if is_plain else f"\033[{style}m{text}\033[0m"


def replace_closed_streams() -> None:
    """Else the next file to be opened would take a closed stream's number, and its text."""
    for number, name in ((2, "stderr"), (1, "stdout")):
        if getattr(sys, name) is None:
            discard(number)
            setattr(sys, name, os.fdopen(number, "w"))
            note(f"{name} is closed, so nothing is printed there. {_STILL_SAVED}")


def discard(number: int) -> None:
    if (nowhere := os.open(os.devnull, os.O_WRONLY)) != number:
        os.dup2(nowhere, number)
        os.close(nowhere)
    os.set_inheritable(number, True)


def write(text: str, stream: TextIO) -> None:
    """A stream that fails must not stop the runs from being saved."""
    try:
        stream.write(f"{text}\n")
        stream.flush()
    except OSError as failure:
        discard(stream.fileno())
        # A reader that has seen enough, as `head` soon has, is no failure.
        if not isinstance(failure, BrokenPipeError):
            _failed_streams.append(stream)
            error(f"Cannot print: {failure.strerror}. {_STILL_SAVED}")


def has_lost_output() -> bool:
    return bool(_failed_streams)


def say(text: str = "", lead: str = "", style: str = BOLD, stream: TextIO | None = None) -> None:
    """A paragraph, with a highlighted first word or two."""
    stream, lead = stream or sys.stdout, _inert(lead)
    lines = f"{lead}{_inert(text)}".split("\n")
    if stream.isatty():
        wrapper = textwrap.TextWrapper(
            min(shutil.get_terminal_size().columns, 110),
            subsequent_indent="  ",
            break_long_words=False,
            break_on_hyphens=False,
        )
        lines = [wrapper.fill(line) for line in lines]
    write("\n".join(lines).replace(lead, _styled(lead, style, stream), 1), stream)


def error(message: str) -> None:
    for argument in sys.argv[1:]:
        if "://" in argument:
            message = redact(message, argument)
    say(message, "error: ", RED, sys.stderr)


def note(message: str) -> None:
    say(message, "note: ", YELLOW, sys.stderr)


def table(rows: Sequence[Sequence[str]]) -> None:
    """The first row is the header. Columns of numbers are set to the right."""
    from rich.console import Console
    from rich.table import Column, Table

    header, *body = ([" ".join(_inert(cell).split()) for cell in row] for row in rows)
    columns = []
    for name, *cells in zip(header, *body, strict=True):
        is_numeric = all(map(_NUMBER.fullmatch, cells)) and any(cells)
        columns.append(Column(name, justify="right" if is_numeric else "left"))
    drawn = Table(*columns, box=None, padding=(0, 0, 0, 2))
    for row in body:
        drawn.add_row(*row)
    console = Console(width=10**6, color_system=None, markup=False, emoji=False, highlight=False)
    with console.capture() as captured:
        console.print(drawn)
    first, *lines = (line.rstrip() for line in captured.get().splitlines())
    write("\n".join([_styled(first, BOLD, sys.stdout), *lines, ""]), sys.stdout)


def interrupted_status(interruption: KeyboardInterrupt) -> int:
    return 128 + int(interruption.args[0] if interruption.args else signal.SIGINT)
