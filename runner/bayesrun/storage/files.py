"""Writes files and folders so that a failure leaves no half of one."""

import os
import shutil
import uuid
import zlib
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from bayesrun.errors import BayesrunError


def write_whole(path: Path, text: str) -> None:
    """A reader finds the old text or the new, even if this process is killed."""
    temporary = path.with_name(f".{path.name}.new")
    temporary.write_text(text, encoding="utf-8")
    temporary.replace(path)


def partial_folders(folder: Path) -> list[Path]:
    """What killed processes left of their tries at writing this folder."""
    return sorted(folder.parent.glob(f"{_partial_prefix(folder)}*"))


def _partial_prefix(folder: Path) -> str:
    return f".partial-{zlib.crc32(os.fsencode(folder.name)):08x}-"


@contextmanager
def whole_or_nothing(folder: Path) -> Iterator[Path]:
    """Yields a hidden folder to fill, which takes the real name only once it is complete."""
    temporary = folder.with_name(_partial_prefix(folder) + uuid.uuid4().hex)
    try:
        temporary.mkdir(parents=True)
        yield temporary
        temporary.rename(folder)
    except OSError as error:
        raise BayesrunError(f"Cannot write {folder}: {error.strerror or error}.") from None
    finally:
        shutil.rmtree(temporary, ignore_errors=True)


@contextmanager
def dispensable(path: Path, unsaved: list[str]) -> Iterator[None]:
    """If making this file fails, none of it stays, and `unsaved` gets the reason."""
    try:
        yield
    except (Exception, SystemExit) as error:
        if path.is_file():
            path.unlink()
        cause = getattr(error, "strerror", None) or f"{type(error).__name__}: {error}"
        unsaved.append(f"{path.name} could not be made ({' '.join(cause.split())[:300]}).")
