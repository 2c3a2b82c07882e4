"""The schema of a database store. MLflow's private names for it are used here alone."""

from collections.abc import Iterator
from contextlib import contextmanager
from functools import cache

import mlflow
from mlflow.store.db import utils
from mlflow.store.tracking.sqlalchemy_store import SqlAlchemyStore
from sqlalchemy import Engine, NullPool, create_engine, inspect, text

from bayesrun.tracking.failures import StoreError


@contextmanager
def _connected(uri: str) -> Iterator[Engine]:
    engine = create_engine(uri, poolclass=NullPool)
    try:
        yield engine
    finally:
        engine.dispose()


@cache
def _known_revisions() -> list[str]:
    """The latest comes first."""
    scripts = utils.ScriptDirectory.from_config(utils._get_alembic_config(""))  # type: ignore[attr-defined]
    return [script.revision for script in scripts.walk_revisions()]


def _revision(uri: str) -> str | None:
    with _connected(uri) as engine:
        revision: str | None = utils._get_schema_version(engine)
    return revision


def is_outdated(uri: str) -> bool:
    return _revision(uri) in _known_revisions()[1:]


def create(uri: str, artifacts: str) -> None:
    SqlAlchemyStore(uri, artifacts).engine.dispose()


def upgrade(uri: str) -> None:
    with _connected(uri) as engine:
        utils._upgrade_db(engine)


def point_run_at(uri: str, run_id: str, artifacts: str) -> None:
    update = text("UPDATE runs SET artifact_uri = :artifacts WHERE run_uuid = :run")
    with _connected(uri) as engine, engine.begin() as connection:
        connection.execute(update, {"artifacts": artifacts, "run": run_id})


def require_current(uri: str) -> None:
    """Must come before MLflow opens a database, which it would migrate without asking."""
    with _connected(uri) as engine:
        tables = inspect(engine).get_table_names()
    revision, ours = _revision(uri), f"MLflow {mlflow.__version__}"
    if not tables or revision == _known_revisions()[0]:
        return
    if not {"experiments", "runs"} <= set(tables):
        raise StoreError(
            "this database is not an MLflow store, and was left as it is",
            "Run `bayesrun sync` with another tracking.uri.",
        )
    if revision is None or revision in _known_revisions():
        raise StoreError(
            f"its schema is too old for {ours}. It was left as it is, because older versions "
            "of MLflow could not open it after an upgrade",
            "Set tracking.uri to an MLflow server that serves it, or have its owner back it up "
            "and run `mlflow db upgrade`. Then run `bayesrun sync` with that tracking.uri.",
        )
    raise StoreError(
        f"its schema is too new for {ours}",
        "Upgrade MLflow here, then run `bayesrun sync` with this tracking.uri.",
    )
