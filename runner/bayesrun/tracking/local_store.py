"""Keeps an embedded SQLite store usable: created once, backed up to upgrade, repaired if moved."""

import json
import sqlite3
from contextlib import closing
from pathlib import Path

import mlflow
from filelock import FileLock

from bayesrun.tracking.address import sqlite_uri

ARTIFACTS = "mlflow-artifacts"


def artifact_root(database: Path) -> Path:
    return database.parent / ARTIFACTS


def lock(database: Path) -> FileLock:
    return FileLock(database.with_name(f".{database.name}.lock"))


def prepare(database: Path) -> None:
    note = database.with_name(f".{database.name}.json")
    current = {"mlflow": mlflow.__version__, "artifacts": artifact_root(database).as_uri()}
    database.parent.mkdir(parents=True, exist_ok=True)
    with lock(database):
        earlier = json.loads(note.read_bytes()) if note.exists() else {}
        if not database.exists() or not database.stat().st_size:
            _create(database)
        elif earlier == current:
            return
        else:
            if earlier.get("mlflow") != current["mlflow"]:
                _upgrade(database, earlier.get("mlflow", "earlier"))
            if earlier.get("artifacts") != current["artifacts"]:
                _move_artifacts(database)
        (temporary := note.with_suffix(".new")).write_text(json.dumps(current))
        temporary.replace(note)


def _scratch(database: Path) -> Path:
    """A kill during a migration breaks a store for good, so migrations happen on a copy."""
    for leftover in database.parent.glob(f".{database.name}.scratch*"):
        leftover.unlink()
    return database.with_name(f".{database.name}.scratch")


def _create(database: Path) -> None:
    from mlflow.store.tracking.sqlalchemy_store import SqlAlchemyStore

    scratch = _scratch(database)
    SqlAlchemyStore(sqlite_uri(scratch), artifact_root(database).as_uri()).engine.dispose()
    scratch.replace(database)


def _upgrade(database: Path, version: str) -> None:
    from mlflow.store.db import utils
    from sqlalchemy import create_engine

    engine = create_engine(sqlite_uri(database))
    is_current = utils._get_schema_version(engine) == utils._get_latest_schema_revision()
    engine.dispose()
    if is_current:
        return
    scratch = _scratch(database)
    for copy in (scratch, database.with_name(f"{database.name}.{version}.backup")):
        with closing(sqlite3.connect(database)) as source, closing(sqlite3.connect(copy)) as target:
            source.backup(target)
    engine = create_engine(sqlite_uri(scratch))
    utils._upgrade_db(engine)
    engine.dispose()
    scratch.replace(database)


def _move_artifacts(database: Path) -> None:
    """MLflow stores absolute paths, and its client cannot change them."""
    root, marker = f"{artifact_root(database).as_uri()}/", f"/{ARTIFACTS}/"
    with closing(sqlite3.connect(database, timeout=20)) as connection, connection:
        connection.create_function("moved", 1, lambda uri: root + uri.rpartition(marker)[2])
        for table, column in (("experiments", "artifact_location"), ("runs", "artifact_uri")):
            connection.execute(
                f"UPDATE {table} SET {column} = moved({column}) WHERE {column} LIKE ?",
                [f"file:%{marker}%"],
            )
