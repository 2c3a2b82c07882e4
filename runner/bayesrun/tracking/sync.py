"""Finds the runs that a store lacks: their logging failed, or the store has been deleted."""

import os
import sqlite3
from collections.abc import Callable, Iterator
from dataclasses import replace
from pathlib import Path

from bayesrun.errors import BayesrunError
from bayesrun.storage.record import RECORD, STORE_FOLDERS, Adoption, Entry, Record
from bayesrun.tracking import address, local_store, marker
from bayesrun.tracking.failures import MOVE_ASIDE


def unlogged(
    root: Path, uri: str, experiment: str, on_error: Callable[[str], None]
) -> Iterator[tuple[Path | None, list[Entry]]]:
    """For each command: its sweep's folder, if any, and what to log, a summary last.

    `experiment`, if not empty, takes the runs that were never logged.
    """
    commands: dict[tuple[str, Path | None], list[Entry]] = {}
    adopted: list[Entry] = []
    for entry in _missing(root, uri, experiment):
        try:
            record = Record.read(folder := entry.folder)
        except BayesrunError as error:
            on_error(str(error))
            continue
        if record.tracked:
            sweep = {"single": None, "swept": folder.parent, "summary": folder}[record.kind]
            commands.setdefault((record.command, sweep), []).append(entry)
            adopted += _adopted(entry, record)
    for (_, sweep), entries in commands.items():
        yield sweep, sorted(entries, key=lambda entry: entry.folder == sweep)
    yield None, adopted


def _missing(root: Path, uri: str, experiment: str) -> Iterator[Entry]:
    """A run that went to one store is never sent to another, which could publish private work."""
    if not root.is_dir():
        raise BayesrunError(f"There is no folder {root} to look for runs in.")
    database = address.sqlite_path(uri)
    try:
        created = local_store.created_at(database) if database else None
    except sqlite3.Error as error:
        raise BayesrunError(f"Cannot read {address.shown(uri)}: {error}. {MOVE_ASIDE}") from None
    for name, folders, files in os.walk(root.absolute()):
        # Hidden folders are unfinished, and MLflow's artifacts are copies of run folders.
        folders[:] = sorted(f for f in folders if not f.startswith((".", *STORE_FOLDERS)))
        if RECORD not in files:
            continue
        stores = marker.read(folder := Path(name))
        logged = stores.get(marker.store_key(uri, folder)) if database else None
        if not any(entry.is_current for entry in stores.values()):
            yield Entry(folder, experiment=experiment)
        elif logged and not logged.is_in_store_created(created):
            yield Entry(folder, experiment=logged.experiment or "")


def _adopted(entry: Entry, summary: Record) -> Iterator[Entry]:
    """The runs of other commands that a resumed sweep took in."""
    for path, adoption in summary.comparison.get("adopted", {}).items():
        if ((folder := entry.folder / path) / RECORD).exists():
            yield replace(
                entry,
                folder=folder.resolve(),
                sweep=summary.command,
                experiment=entry.experiment or summary.mlflow_experiment,
                adoption=Adoption(**adoption),
            )
