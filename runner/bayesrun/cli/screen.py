"""What the terminal shows of a run or a sweep."""

import json
import sys
import time
from typing import TYPE_CHECKING, Any, TextIO

from bayesrun import result_text
from bayesrun.cli import terminal
from bayesrun.cli.terminal import YELLOW, say
from bayesrun.command_request import Request
from bayesrun.execution.command import CommandResult, Display
from bayesrun.storage.record import read_result
from bayesrun.text import show
from bayesrun.tracking import address

if TYPE_CHECKING:
    from rich.progress import Progress

    from bayesrun.comparison.compare import Comparison

_PATIENCE = 1.5
"""Seconds before a progress bar appears."""
_MOST_RANKED = 5


class Screen(Display):
    def __init__(self, request: Request, answers: TextIO, *, as_json: bool) -> None:
        self._request, self._answers, self._as_json = request, answers, as_json
        self._began = time.monotonic()
        self._bar: Progress | None = None
        self._drawn = 0.0

    def progressed(self, what: str, done: int, total: int) -> None:
        now = time.monotonic()
        is_due = now - self._drawn > 0.1 or done == total
        if now - self._began < _PATIENCE or not is_due or not sys.stderr.isatty():
            return
        if self._bar is None:
            from rich.console import Console
            from rich.progress import Progress

            # No refresh thread: a worker forked while it held a lock would hang.
            self._bar = Progress(
                console=Console(stderr=True),
                transient=True,
                auto_refresh=False,
                redirect_stdout=False,
                redirect_stderr=False,
            )
            self._bar.add_task(what, total=total or None)
            self._bar.start()
        (task,) = self._bar.task_ids
        self._bar.update(task, description=what, completed=done, total=total or None, refresh=True)
        self._drawn = now

    def clear(self) -> None:
        """Takes the progress bar away."""
        if self._bar:
            self._bar.stop()
            self._bar = None

    def answered(self, result: dict[str, Any]) -> None:
        self.clear()
        if self._as_json:
            return
        say(f" ({result_text.caption(result)})\n", result["name"])
        for rows in result_text.tables(result):
            terminal.table(rows)
        for note in (notes := result_text.notes(result)):
            say(note)
        for warning in (warnings := result_text.warnings(result)):
            say(warning["message"], f"{warning['code']}: ", YELLOW)
        if notes or warnings:
            say()

    def compared(self, comparison: "Comparison") -> None:
        self.clear()
        if self._as_json:
            return
        terminal.table(comparison.table)
        if comparison.verdict:
            say("".join(f"\n  {line}" for line in comparison.verdict) + "\n", "Verdict")
        for ranking in comparison.rankings[:2]:
            rows = [[name, show(log), factor] for name, log, factor in ranking.rows[:_MOST_RANKED]]
            count = len(ranking.rows)
            best = f"best {_MOST_RANKED} of {count} " if count > _MOST_RANKED else ""
            header = [f"{best}by evidence", "log evidence", "Bayes factor against it"]
            terminal.table([header, *rows])
            if ranking.caveat:
                say(f"{ranking.caveat}\n", "Caveat: ", YELLOW)
        for code, (count, message) in comparison.warnings.items():
            say(f"{message}\n", f"{code} in {count} of {len(comparison.table) - 1} runs. ", YELLOW)

    def concluded(self, command: CommandResult) -> int:
        """Returns the exit status."""
        self.clear()
        request, receipt, total = self._request, command.receipt, len(command.jobs)
        finished = [job for job in command.jobs if job.is_done and not job.error]
        if self._as_json:
            for job in finished:
                result = read_result(job.folder) | {"overrides": job.overrides}
                terminal.write(json.dumps(result), self._answers)
        elif finished and not command.interruption:
            self._point_onwards(command)
        for job in command.failed:
            origin = job.record.name if request.multirun else "".join(request.files)
            terminal.error(f"{origin}: {job.error}" if origin else str(job.error))
        if command.failed and request.multirun:
            terminal.error(f"{len(command.failed)} of {total} runs failed.")
        for message in command.unsaved:
            say(message, "warning: ", YELLOW, sys.stderr)
        if receipt.errors and finished:
            say(f"The results are safe in {command.folder}. {receipt.cures}", stream=sys.stderr)
        if command.interruption:
            kept = f"Stopped with {len(finished)} of {total} runs finished"
            if request.tracked:
                kept += f" and {min(len(receipt.logged), len(finished))} logged"
            say(f"{kept}. To carry on, add --resume.", stream=sys.stderr)
            return terminal.interrupted_status(command.interruption)
        return 1 if command.failed or receipt.errors else 0

    def _point_onwards(self, command: CommandResult) -> None:
        uri, receipt = self._request.uri, command.receipt
        if self._request.resume:
            say(f"{command.reused} of {len(command.jobs)} runs had already finished.", "Resumed: ")
        if (report := command.folder / "report.html").exists():
            say(str(report), "Report:  ")
        else:
            say(str(command.folder), "Results: ")
        if receipt.page and not receipt.errors:
            link = address.ui_address(uri) + receipt.page
            store = address.as_argument(uri)
            start = "" if address.is_server(uri) else f"run `bayesrun ui{store}`, then open "
            say(start + link, "MLflow:  ")
