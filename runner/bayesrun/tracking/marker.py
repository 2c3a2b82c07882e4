"""A folder's .logged file, which appears once the run is whole in a store, and says in which."""

import json
from pathlib import Path
from typing import NamedTuple

from bayesrun.command_request import DEFAULT_STORE, OUTPUTS
from bayesrun.storage.files import write_whole
from bayesrun.storage.record import LOGGED
from bayesrun.tracking import address

_PROJECT_STORE = "project"
"""Stands for the store in the folder's own outputs/, wherever the project is moved to."""


class Logged(NamedTuple):
    experiment: str | None
    """None for the run's own."""
    store_created: int | None
    """The SQLite store, or else the experiment, is no younger than this, in ms since 1970."""
    is_current: bool = True
    """False if the folder has changed since, or a later try at logging it was cut short."""

    def is_in_store_created(self, created: int | None) -> bool:
        """False if the store has since been deleted, or replaced by a new one."""
        if created is None or self.store_created is None:
            return False
        return created <= self.store_created


def store_key(uri: str, folder: Path) -> str:
    if (database := address.sqlite_path(uri)) is None:
        return address.ui_address(uri) if address.is_server(uri) else address.shown(uri)
    database = database.resolve()
    is_default = database.parts[-2:] == (OUTPUTS.name, DEFAULT_STORE.name)
    if database == DEFAULT_STORE.resolve() or (
        is_default and folder.resolve().is_relative_to(database.parent)
    ):
        return _PROJECT_STORE
    return address.shown(f"sqlite:///{database}")  # Relative, if it would move with the project.


def read(folder: Path) -> dict[str, Logged]:
    """By store_key."""
    try:
        if written := (folder / LOGGED).read_bytes():
            return {key: Logged(**entry) for key, entry in json.loads(written).items()}
        # Format 1 left the file empty. An archive may have cut its time by two seconds.
        return {_PROJECT_STORE: Logged(None, 1000 * int((folder / LOGGED).stat().st_mtime + 3))}
    except (FileNotFoundError, ValueError, TypeError, AttributeError):
        return {}


def write(folder: Path, stores: dict[str, Logged]) -> None:
    entries = {key: entry._asdict() for key, entry in stores.items()}
    write_whole(folder / LOGGED, json.dumps(entries))


def outdate(folder: Path) -> None:
    """Makes `sync` log the folder again."""
    if stores := read(folder):
        write(folder, {key: entry._replace(is_current=False) for key, entry in stores.items()})


def await_store(folder: Path, uri: str) -> None:
    """After a failure: if it is in other stores only, `sync` must still bring it to this one."""
    if store_key(uri, folder) not in read(folder):
        outdate(folder)
