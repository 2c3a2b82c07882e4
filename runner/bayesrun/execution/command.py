"""Carries out one command, from its plan to its comparison."""

import contextvars
import uuid
from collections.abc import Generator, Sequence
from contextlib import closing
from dataclasses import dataclass
from functools import partial
from pathlib import Path
from typing import TYPE_CHECKING, Any

from bayesrun.command_request import Request
from bayesrun.compose.launcher import check_launcher
from bayesrun.execution import workers
from bayesrun.execution.folders import assign_folders, locked, reuse_finished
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


class Display:
    """What the user is shown while a command works. This one shows nothing."""

    def answered(self, result: dict[str, Any]) -> None:
        """A single run's answer, before its files are written."""

    def progressed(self, what: str, done: int, total: int) -> None:
        pass

    def compared(self, comparison: "Comparison") -> None:
        pass


@dataclass
class CommandResult:
    jobs: list[Job]
    folder: Path
    reused: int
    receipt: Receipt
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


def run_command(request: Request, recorder: Recorder, display: Display) -> CommandResult:
    jobs = plan(request)
    if request.hydra_overrides:
        check_launcher(request.hydra_overrides)
    recorder.open(request.mlflow_experiment or jobs[0].record.experiment)
    steps = sum(min(job.rows, MOST_STEPS) for job in jobs)
    if steps > _HEAVY_STEPS and min(request.jobs or 2, blocks.usable_cores()) > 1:
        recorder.add_writer()
    sweep_folder = assign_folders(jobs, is_sweep=request.multirun, resume=request.resume)
    is_new = not (sweep_folder and sweep_folder.exists())
    with locked(sweep_folder):
        if request.resume:
            reuse_finished(jobs, sweep_folder)
        reused = sum(job.is_done for job in jobs)
        result = CommandResult(jobs, sweep_folder or jobs[0].folder, reused, recorder.receipt)
        try:
            with closing(_finished_folders(request, jobs, sweep_folder, is_new, display)) as ready:
                for entry in ready:
                    recorder.log(entry)
            if request.tracked:
                display.progressed("Logging to MLflow", 0, 0)
            recorder.finish()
        except KeyboardInterrupt as interruption:
            result.interruption = interruption
            recorder.finish(hurry=True)
        except Exception:
            recorder.finish()
            raise
    return result


def _finished_folders(
    request: Request, jobs: list[Job], sweep_folder: Path | None, is_new: bool, display: Display
) -> Generator[Entry, None, None]:
    """Does the work, and yields each folder when it is ready to be logged."""
    sweep = jobs[0].record.command if sweep_folder else None
    for job in (job for job in jobs if job.is_done):
        target = job.record.mlflow_experiment or job.record.experiment
        yield Entry(job.folder, sweep, experiment=target, adoption=job.adoption if sweep else None)
        if not sweep:
            display.answered(read_result(job.folder))
    waiting = [job for job in jobs if not job.is_done]
    done = len(jobs) - len(waiting)
    with closing(_run_jobs(request, waiting, display)) as endings:
        for ended in endings:
            if ended:
                ended.is_done, done = True, done + 1
                if (ended.folder / RECORD).exists():
                    yield Entry(ended.folder, sweep, is_new)
            if sweep:
                display.progressed("Runs", done, len(jobs))
    if sweep_folder:
        from bayesrun.comparison.compare import compare

        display.compared(compare(jobs, sweep_folder))
        yield Entry(sweep_folder, sweep, is_new)


def _run_jobs(
    request: Request, jobs: Sequence[Job], display: Display
) -> Generator[Job | None, None, None]:
    if not jobs:
        return
    if request.has_launcher:
        folder = jobs[0].folder.parent / f".launcher-{uuid.uuid4().hex[:8]}"
        pieces = request.jobs or workers.MOST_PIECES
        for job in workers.through_launcher(jobs, request.hydra_overrides, pieces, folder):
            if job and not request.multirun and not job.error:
                display.answered(read_result(job.folder))
            yield job
    elif request.multirun:
        yield from workers.on_this_machine(jobs, request.jobs or blocks.usable_cores())
    else:
        context = contextvars.copy_context()
        context.run(blocks.threads.set, request.jobs)
        context.run(blocks.on_progress.set, partial(display.progressed, "Computing"))
        jobs[0].error = context.run(run_job, jobs[0], display.answered)
        yield jobs[0]
