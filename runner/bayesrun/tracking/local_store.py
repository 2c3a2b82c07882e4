"""The SQLite stores that bayesrun creates, and so may upgrade and repair. It changes no other."""

import json
import shutil
import sqlite3
from collections.abc import Callable, Iterator
from contextlib import closing, contextmanager
from pathlib import Path
from urllib.parse import urlparse

from filelock import FileLock

from bayesrun.command_request import DEFAULT_STORE, OUTPUTS
from bayesrun.storage.files import write_whole
from bayesrun.tracking.address import sqlite_uri
from bayesrun.tracking.entries import RUN_TAG

ARTIFACTS = "mlflow-artifacts"
_SECONDS_TO_WAIT = 60


def created_at(database: Path) -> int | None:
    """In milliseconds since 1970. It tells a store from a later one at the same path."""
    if _is_empty(database):
        return None
    return int(_default_experiment(database, "creation_time") or 0)


def prepare(database: Path, notify: Callable[[str], None]) -> str | None:
    """Returns the URI under which its artifacts go, or None if the store is not bayesrun's."""
    import mlflow

    note = database.with_name(f".{database.name}.json")
    beside = (database.parent / ARTIFACTS).as_uri()
    current = {"mlflow": mlflow.__version__, "artifacts": beside}
    if not _is_empty(database):
        recorded = _recorded(database, note)
        if not recorded or not _was_created_here(database, [recorded["artifacts"], beside]):
            return None
        if recorded == current:
            return beside
    from bayesrun.tracking import schema

    database.parent.mkdir(parents=True, exist_ok=True)
    with FileLock(database.with_name(f".{database.name}.lock")):
        if _is_empty(database):
            # The note comes first, so that no one finds the store without it.
            write_whole(note, json.dumps(current))
            with _replaced_by_scratch(database) as scratch:
                schema.create(sqlite_uri(scratch), beside)
            return beside
        recorded = _recorded(database, note)
        if recorded["mlflow"] != current["mlflow"] and schema.is_outdated(sqlite_uri(database)):
            _upgrade(database, recorded["mlflow"], notify)
        if _has_moved(database, recorded["artifacts"], beside):
            _move_artifacts(database, recorded["artifacts"], beside)
            notify(f"{database} has moved, so the paths of its artifacts were updated.")
        else:
            current["artifacts"] = recorded["artifacts"]
        write_whole(note, json.dumps(current))
    return current["artifacts"]


def _connect(database: Path) -> closing[sqlite3.Connection]:
    return closing(sqlite3.connect(database, timeout=_SECONDS_TO_WAIT))


def _is_empty(database: Path) -> bool:
    if not database.exists():
        return True
    with _connect(database) as connection:
        return not connection.execute("SELECT 1 FROM sqlite_master").fetchone()


def _first_value(database: Path, query: str, *arguments: str) -> str | int | None:
    with _connect(database) as connection:
        try:
            row = connection.execute(query, arguments).fetchone()
        except sqlite3.OperationalError as error:
            if error.sqlite_errorcode != sqlite3.SQLITE_ERROR:  # That is, no such table.
                raise
            return None
    return row[0] if row else None


def _default_experiment(database: Path, column: str) -> str | int | None:
    return _first_value(database, f"SELECT {column} FROM experiments WHERE experiment_id = 0")


def _recorded(database: Path, note: Path) -> dict[str, str]:
    """What the note says. A project's own store can do without: `mv outputs/*` leaves it behind."""
    try:
        written = json.loads(note.read_bytes())
        return {key: str(written[key]) for key in ("mlflow", "artifacts")}
    except (OSError, ValueError, KeyError, TypeError):
        root = str(_default_experiment(database, "artifact_location")).removesuffix("/0")
        is_own = database == DEFAULT_STORE.absolute() and root.endswith(f"/{OUTPUTS}/{ARTIFACTS}")
        return {"mlflow": "earlier", "artifacts": root} if is_own else {}


def _was_created_here(database: Path, roots: list[str]) -> bool:
    """The note is no proof: it outlives a replaced file, and 0.1.0 left one beside any store."""
    first_run_is_foreign = _first_value(
        database,
        "SELECT NOT EXISTS (SELECT 1 FROM tags WHERE tags.run_uuid = runs.run_uuid AND key = ?) "
        "FROM runs ORDER BY rowid LIMIT 1",
        RUN_TAG,
    )
    location = _default_experiment(database, "artifact_location")
    return location in [f"{root}/0" for root in roots] and not first_run_is_foreign


@contextmanager
def _replaced_by_scratch(database: Path) -> Iterator[Path]:
    """A kill during a migration breaks a store for good, so migrations happen on a copy."""
    for leftover in database.parent.glob(f".{database.name}.scratch*"):
        leftover.unlink()
    scratch = database.with_name(f".{database.name}.scratch")
    yield scratch
    _copy(scratch, database)
    scratch.unlink()


def _copy(source: Path, target: Path) -> None:
    """In one transaction, and into the same file, which so keeps its owner and permissions."""
    with _connect(source) as reading, _connect(target) as writing:
        reading.backup(writing)


def _upgrade(database: Path, version: str, notify: Callable[[str], None]) -> None:
    from bayesrun.tracking import schema

    backup = database.with_name(f"{database.name}.{version}.backup")
    with _replaced_by_scratch(database) as scratch:
        for copy in (scratch, backup):
            copy.touch()
            shutil.copymode(database, copy)
            _copy(database, copy)
        schema.upgrade(sqlite_uri(scratch))
    notify(f"{database} was upgraded from MLflow {version}. Its earlier state is in {backup.name}.")


def local_path(uri: str) -> Path | None:
    """The folder that an artifact location names, unless that is on a server."""
    from urllib.request import url2pathname

    parts = urlparse(uri)
    return Path(url2pathname(parts.path)) if parts.scheme in ("", "file") else None


def _has_moved(database: Path, old: str, new: str) -> bool:
    """Not if any run's files stayed behind, or if both paths lead to the same folder."""
    before, after = local_path(old), local_path(new)
    if not before or not after or before.resolve() == after.resolve():
        return False
    with _connect(database) as connection:
        uris = [uri for (uri,) in connection.execute("SELECT artifact_uri FROM runs")]
    folders = [uri.removeprefix(f"{old}/") for uri in uris if uri.startswith(f"{old}/")]
    return not any((before / name).exists() and not (after / name).exists() for name in folders)


def _move_artifacts(database: Path, old: str, new: str) -> None:
    """MLflow stores absolute paths, and its client cannot change them."""
    with _connect(database) as connection, connection:
        for table, column in (("experiments", "artifact_location"), ("runs", "artifact_uri")):
            connection.execute(
                f"UPDATE {table} SET {column} = :new || substr({column}, length(:old) + 1) "
                f"WHERE substr({column}, 1, length(:old)) = :old",
                {"old": f"{old}/", "new": f"{new}/"},
            )
