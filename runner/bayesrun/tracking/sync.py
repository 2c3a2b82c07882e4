"""Finds the runs whose logging failed or was cut short."""

import os
from collections.abc import Callable, Iterator
from pathlib import Path

from bayesrun.errors import BayesrunError
from bayesrun.results.record import LOGGED, RECORD, Record

# Hidden folders are unfinished, and MLflow's artifacts are copies of run folders.
_NOT_RUNS = (".", "mlflow-artifacts", "mlartifacts", "mlruns")


def unlogged(
    root: Path, on_error: Callable[[str], None]
) -> Iterator[tuple[Path | None, list[Path]]]:
    """For each command: its sweep's folder, if any, and the folders to log, a summary last."""
    if not root.is_dir():
        raise BayesrunError(f"There is no folder {root} to look for runs in.")
    commands: dict[tuple[str, Path | None], list[Path]] = {}
    for name, folders, files in os.walk(root.absolute()):
        folders[:] = sorted(folder for folder in folders if not folder.startswith(_NOT_RUNS))
        if RECORD not in files or LOGGED in files:
            continue
        try:
            record = Record.read(folder := Path(name))
        except BayesrunError as error:
            on_error(str(error))
            continue
        if record.tracked:
            sweep = {"single": None, "swept": folder.parent, "summary": folder}[record.kind]
            commands.setdefault((record.command, sweep), []).append(folder)
    for (_, sweep), paths in commands.items():
        yield sweep, sorted(paths, key=lambda path: path == sweep)
