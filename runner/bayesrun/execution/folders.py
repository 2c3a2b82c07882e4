"""Gives each run a folder under outputs/, or finds the one that it already finished in."""

import hashlib
import json
import shutil
import time
import uuid
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from dataclasses import replace
from pathlib import Path

from bayesrun.command_request import OUTPUTS
from bayesrun.errors import BayesrunError
from bayesrun.execution.job import Job
from bayesrun.figures.drawing.colours import run_colours
from bayesrun.storage.record import RECORD, STORE_FOLDERS, Record
from bayesrun.text import slug

_MARK = 8
"""A folder's name ends in this much of its fingerprint, so that --resume need not open them all."""


def _home(job: Job) -> Path:
    name = slug(job.record.experiment)
    return OUTPUTS / (f"_{name}" if name.lower().startswith(STORE_FOLDERS) else name)


def _new_name(mark: str) -> str:
    return f"{time.strftime('%Y-%m-%d_%H-%M-%S')}_{uuid.uuid4().hex[:12]}_{mark[:_MARK]}"


def assign_folders(jobs: Sequence[Job], *, is_sweep: bool, resume: bool) -> Path | None:
    """Gives each job its folder, id and colour. Returns the sweep's own folder, if any."""
    home, folder = _home(jobs[0]), None
    if is_sweep:
        listed = json.dumps([[job.record.fingerprint, job.settings] for job in jobs])
        mark = hashlib.sha256(listed.encode()).hexdigest()[:_MARK]
        earlier = sorted(home.glob(f"*_{mark}"), key=lambda p: p.stat().st_mtime) if resume else []
        folder = earlier[-1] if earlier else home / _new_name(mark)
    own = folder or home / _new_name(jobs[0].record.fingerprint)
    command = own.name.split("_")[2]
    for index, (job, colour) in enumerate(zip(jobs, run_colours(len(jobs)), strict=True)):
        record = job.record
        record.id, record.command = f"{command}{index:04x}", command
        number = str(index).zfill(len(str(len(jobs) - 1)))
        name = f"{number}_{slug(record.name, 40)}_{record.fingerprint[:_MARK]}"
        job.folder, record.colour = (folder / name, colour) if folder else (own, "")
    return folder


@contextmanager
def locked(folder: Path | None) -> Iterator[None]:
    """Keeps other commands from working in a sweep's folder."""
    if folder is None:
        yield
        return
    from filelock import FileLock, Timeout

    lock = FileLock(folder / ".lock")
    try:
        folder.mkdir(parents=True, exist_ok=True)
        lock.acquire(timeout=1)
    except Timeout:
        raise BayesrunError(f"Another command is still working in {folder}. Wait for it.") from None
    except OSError as error:
        raise BayesrunError(f"Cannot write {folder}: {error.strerror}.") from None
    try:
        yield
    finally:
        lock.release()


def reuse_finished(jobs: Sequence[Job], sweep_folder: Path | None) -> None:
    by_mark: dict[str, list[Path]] = {}
    for home in {_home(job) for job in jobs}:
        for path in sorted([*home.glob("[0-9]*/"), *home.glob("[0-9]*/[0-9]*/")], reverse=True):
            by_mark.setdefault(path.name[-_MARK:], []).append(path)
    for job in jobs:
        candidates = by_mark.get(job.record.fingerprint[:_MARK], [])
        candidates.sort(key=lambda path: path != job.folder)
        if found := next((path for path in candidates if _has_finished(path, job)), None):
            job.folder, job.is_done = found, True
            if job.record.tracked and not (record := Record.read(found)).tracked:
                replace(record, tracked=True).write(found)
        else:
            shutil.rmtree(job.folder, ignore_errors=True)
    for partial in sweep_folder.glob(".partial-*") if sweep_folder else ():
        shutil.rmtree(partial, ignore_errors=True)


def _has_finished(folder: Path, job: Job) -> bool:
    if not all((folder / name).exists() for name in (RECORD, "result.json")):
        return False
    try:
        return Record.read(folder).fingerprint == job.record.fingerprint
    except BayesrunError:
        return False
