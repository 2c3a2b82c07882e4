"""bayesrun.run: the command line, from Python."""

import warnings
from functools import partial
from pathlib import Path

from bayesrun.cli.arguments import parse_run
from bayesrun.compose.runs import Composer
from bayesrun.errors import BayesrunError
from bayesrun.execution.command import Display, run_command
from bayesrun.inference.solution import Solution
from bayesrun.result import Result, solve_mapping
from bayesrun.storage.record import read_result
from bayesrun.tracking.recorder import Recorder


def run(*arguments: str | Path) -> list[Result]:
    """Run, save and log as the command line does with these arguments, printing nothing.

    Raises BayesrunError if any run failed or was not logged. Its `results` are those that finished.
    """
    request, _ = parse_run([str(argument) for argument in arguments])
    command = run_command(request, Recorder(request.uri, is_off=not request.tracked), Display())
    if command.interruption:
        raise command.interruption
    folders = [job.folder for job in command.jobs if not job.error]
    results = [
        Result(read_result(folder), partial(_solve_again, folder.absolute())) for folder in folders
    ]
    for message in [*command.receipt.notices, *command.unsaved]:
        warnings.warn(message, stacklevel=2)
    failures = [f"{job.record.name}: {job.error}" for job in command.failed]
    failures += [f"{message} {cure}" for message, cure in command.receipt.errors.items()]
    if failures:
        error = BayesrunError("\n".join(failures))
        error.results = results
        raise error
    return results


def _solve_again(folder: Path) -> Solution:
    """A folder holds no joint posterior, but its experiment.yaml gives the same one again."""
    composer = Composer([str(folder / "experiment.yaml")], ["checks=false"], [])
    return solve_mapping(composer.mapping(composer.choices(multirun=False)[0]))
