"""Runs jobs in parallel, and yields each as it ends, with None now and then meanwhile."""

import contextlib
import os
import sys
from collections import deque
from collections.abc import Iterator, Sequence
from functools import partial
from multiprocessing.connection import Connection, wait
from pathlib import Path
from typing import Any

from bayesrun import figures
from bayesrun.child_processes import Child
from bayesrun.compose import launcher
from bayesrun.execution.job import Job, prepare_worker, record_failure, rescue, run_job, run_piece
from bayesrun.storage.record import RECORD, Record

_TICK = 0.2
MOST_PIECES = 32
"""A launcher gets this many jobs at most, unless `jobs` says otherwise; runs are shared out."""


def on_this_machine(jobs: Sequence[Job], cores: int) -> Iterator[Job | None]:
    """A worker that dies is replaced, and only the job that it held fails."""
    waiting, count = deque(jobs), min(cores, len(jobs))
    busy: dict[Any, tuple[Child, Job]] = {}

    def assign(worker: Child | None) -> None:
        worker = worker or Child(_work, max(cores // count, 1))
        busy[worker.connection] = worker, waiting.popleft()
        with contextlib.suppress(OSError):
            worker.connection.send(busy[worker.connection][1])

    # What is imported before the workers fork is imported once.
    import bayesrun.storage.writer  # noqa: F401

    if any(job.mapping.get("plots", True) for job in jobs):
        with contextlib.suppress(Exception):  # Each run then reports its own figures' failure.
            figures.warm_up()
    try:
        for _ in range(count):
            assign(None)
        while busy:
            yield None
            for connection in wait(list(busy), _TICK):
                worker, job = busy.pop(connection)
                try:
                    job.error = worker.receive()
                except EOFError:
                    how = worker.end()
                    if not (job.folder / RECORD).exists() and not rescue(job, how):
                        hint = " It may have run out of memory: try jobs=1." * ("KILL" in how)
                        job.error = record_failure(job, f"Its worker process died ({how}).{hint}")
                if waiting:
                    assign(None if worker.connection.closed else worker)
                else:
                    worker.end()
                yield job
    finally:
        for worker, _ in busy.values():
            worker.end()


def _work(connection: Connection, threads: int) -> None:
    if hasattr(os, "nice"):
        os.nice(5)  # Logging to MLflow is the bottleneck, so its writers go first.
    while True:
        job = connection.recv()
        prepare_worker(job.plugins, threads)
        connection.send(run_job(job))


def through_launcher(
    jobs: Sequence[Job], overrides: Sequence[str], pieces: int, folder: Path
) -> Iterator[Job | None]:
    """Results come back as folders, so workers need a shared file system and nothing else."""
    shares = [jobs[i::pieces] for i in range(min(pieces, len(jobs)))]
    child = Child(_launch, overrides, shares, folder, group=True)
    pending, why_it_ended = list(jobs), None
    try:
        while pending and why_it_ended is None:
            yield None
            if child.connection.poll(_TICK):
                try:
                    why_it_ended = child.receive()
                except EOFError:
                    why_it_ended = "its process died"
            arrived = {path.name for path in jobs[0].folder.parent.glob("*")}
            for job in [job for job in pending if job.folder.name in arrived]:
                job.error = Record.read(job.folder).error
                yield job
            pending = [job for job in pending if job.folder.name not in arrived]
        if why_it_ended is None:
            child.connection.poll(10)
    finally:
        child.end()
        if pending:
            launcher.cancel_cluster_jobs(folder)
    for job in pending:
        if not rescue(job, str(why_it_ended)):
            cause = f"The launcher did not run it: {why_it_ended}. Try again with --resume."
            job.error = record_failure(job, cause)
        yield job


def _launch(
    connection: Connection, overrides: Sequence[str], pieces: Sequence[Sequence[Job]], folder: Path
) -> None:
    os.dup2(2, 1)
    # A cluster's job has its own cores. Local workers share this machine's.
    threads = None if any("slurm" in text for text in overrides) else 1
    try:
        work = [partial(run_piece, piece, threads) for piece in pieces]
        launcher.launch(overrides, work, folder)
        connection.send("it ended without a result")
    except Exception as error:
        connection.send(" ".join(f"{type(error).__name__}: {error}".split())[:400].rstrip("."))
    sys.stderr.flush()
    connection.recv()
