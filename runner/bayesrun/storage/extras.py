"""The files beside a result, none of which may cost it if they fail."""

from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path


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
