"""Carries out one command, from its plan to its comparison."""

import contextvars
import uuid
from collections.abc import Generator, Sequence
from contextlib import closing
from dataclasses import dataclass, field
from functools import partial
from pathlib import Path
from typing import TYPE_CHECKING, Any

from bayesrun.command_request import Request
from bayesrun.compose.launcher import check_launcher
from bayesrun.execution import workers
from bayesrun.execution.folders import Command, place
from bayesrun.execution.job import Job, run_job
from bayesrun.execution.plan import plan
from bayesrun.inference.core import blocks
from bayesrun.inference.sequential.trace import MOST_STEPS
from bayesrun.storage.record import RECORD, Entry, Record, read_result
from bayesrun.tracking.recorder import Receipt, Recorder

if TYPE_CHECKING:
    from bayesrun.comparison.compare import Comparison


_HEAVY_STEPS = 2500
"""MLflow takes a millisecond a step of a trace. Past this, a second writer repays its start."""


class Observer:
    """Hears of progress as it happens."""

    def answered(self, result: dict[str, Any]) -> None:
        """A single run's answer, before its files are written."""

    def progressed(self, what: str, done: int, total: int) -> None:
        pass

    def compared(self, comparison: "Comparison") -> None:
        pass


@dataclass
class Outcome:
    jobs: list[Job]
    folder: Path = Path()
    reused: int = 0
    receipt: Receipt = field(default_factory=Receipt)
    interruption: KeyboardInterrupt | None = None

    @property
    def failed(self) -> list[Job]:
        return [job for job in self.jobs if job.error]

    @property
    def unsaved(self) -> list[str]:
        """What went wrong with the files beside the results, each reason once."""
        folders = dict.fromkeys([*(job.folder for job in self.jobs), self.folder])
        records = [Record.read(folder) for folder in folders if (folder / RECORD).exists()]
        reasons = dict.fromkeys(reason for record in records for reason in record.unsaved)
        return [f"{reason} The answer is not affected." for reason in reasons]


def run_command(request: Request, recorder: Recorder | None, observer: Observer) -> Outcome:
    outcome = Outcome(plan(request))
    jobs = outcome.jobs
    if request.hydra_overrides:
        check_launcher(request.hydra_overrides)
    if recorder:
        steps = sum(min(job.rows, MOST_STEPS) for job in jobs)
        recorder.open(request.mlflow_experiment or jobs[0].record.experiment)
        if steps > _HEAVY_STEPS and min(request.jobs or 2, blocks.usable_cores()) > 1:
            recorder.add_writer()
    with place(jobs, is_sweep=request.multirun, resume=request.resume) as command:
        outcome.folder = command.folder or jobs[0].folder
        outcome.reused = sum(job.is_done for job in jobs)
        try:
            _run_and_log(request, jobs, command, recorder, observer)
            if recorder:
                observer.progressed("Logging to MLflow", 0, 0)
                outcome.receipt = recorder.finish()
        except KeyboardInterrupt as interruption:
            outcome.interruption = interruption
            if recorder:
                outcome.receipt = recorder.finish(hurry=True)
        except Exception:
            if recorder:
                recorder.finish()
            raise
    return outcome


def _run_and_log(
    request: Request,
    jobs: list[Job],
    command: Command,
    recorder: Recorder | None,
    observer: Observer,
) -> None:
    sweep = command.id if command.folder else None
    waiting = [job for job in jobs if not job.is_done]
    for job in jobs:
        if job.is_done and recorder:
            adoption = job.adoption if sweep else None
            target = job.record.mlflow_experiment or job.record.experiment
            recorder.log(Entry(job.folder, sweep, experiment=target, adoption=adoption))
        if job.is_done and not sweep:
            observer.answered(read_result(job.folder))
    with closing(_finishing(request, waiting, command, observer)) as finishing:
        done = len(jobs) - len(waiting)
        for ended in finishing:
            if ended:
                ended.is_done, done = True, done + 1
                if recorder and (ended.folder / RECORD).exists():
                    recorder.log(Entry(ended.folder, sweep, not command.is_resumed))
            if sweep:
                observer.progressed("Runs", done, len(jobs))
    if command.folder:
        from bayesrun.comparison.compare import compare

        observer.compared(compare(jobs, command))
        if recorder:
            recorder.log(Entry(command.folder, sweep, not command.is_resumed))


def _finishing(
    request: Request, jobs: Sequence[Job], command: Command, observer: Observer
) -> Generator[Job | None, None, None]:
    if not jobs:
        return
    if request.has_launcher:
        folder = jobs[0].folder.parent / f".launcher-{uuid.uuid4().hex[:8]}"
        pieces = request.jobs or workers.MOST_PIECES
        for job in workers.through_launcher(jobs, request.hydra_overrides, pieces, folder):
            if job and not command.folder and not job.error:
                observer.answered(read_result(job.folder))
            yield job
    elif command.folder:
        yield from workers.on_this_machine(jobs, request.jobs or blocks.usable_cores())
    else:
        context = contextvars.copy_context()
        context.run(blocks.threads.set, request.jobs)
        context.run(blocks.on_progress.set, partial(observer.progressed, "Computing"))
        jobs[0].error = context.run(run_job, jobs[0], observer.answered)
        yield jobs[0]
