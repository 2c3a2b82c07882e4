"""The entry point. It imports late, so that help, errors and answers come quickly."""

import gc
import io
import os
import signal
import sys
from argparse import Namespace
from contextlib import ExitStack
from typing import NoReturn

from bayesrun.cli import arguments, terminal
from bayesrun.command_request import Request
from bayesrun.errors import BayesrunError


def main() -> NoReturn:
    gc.disable()  # Imports make no garbage, and collecting during them costs a fifth of their time.
    os.environ.setdefault("OPENBLAS_NUM_THREADS", "1")
    terminal.replace_closed_streams()
    for stream in (sys.stdout, sys.stderr):
        if isinstance(stream, io.TextIOWrapper):
            stream.reconfigure(errors="backslashreplace", line_buffering=True)
    signal.signal(signal.SIGTERM, _interrupt)
    try:
        status = _dispatch(sys.argv[1:])
    except BayesrunError as error:
        terminal.error(str(error))
        status = 1
    except KeyboardInterrupt as interruption:
        status = terminal.interrupted_status(interruption)
    except BrokenPipeError:
        terminal.discard(1)
        status = 1
    except OSError as error:
        terminal.error(f"Cannot use {str(error.filename or 'a file')[:200]}: {error.strerror}.")
        status = 1
    gc.freeze()
    sys.exit(status or int(terminal.has_lost_output()))


def _interrupt(number: int, _: object) -> None:
    raise KeyboardInterrupt(number)


def _dispatch(words: list[str]) -> int:
    if not words:
        arguments.parser().print_help()
        return 2
    request, flags = arguments.parse_run(words)
    if flags.command:
        from bayesrun.cli import commands

        return commands.run(request, flags)
    if flags.cfg or flags.info or flags.shell_completion:
        from bayesrun.compose import inspection

        inspection.show(request, flags)
        return 0
    return _run(request, flags)


def _run(request: Request, flags: Namespace) -> int:
    from bayesrun.child_processes import collect_seldom
    from bayesrun.tracking.recorder import BackgroundRecorder, Recorder

    answers = sys.stdout
    if flags.json:
        # Whatever a plugin or library prints must not land among the results.
        answers = os.fdopen(os.dup(1), "w", encoding="utf-8")
        os.dup2(2, 1)
    recorder = Recorder(request.uri, is_off=True)
    if request.tracked:
        recorder = BackgroundRecorder(request.uri, terminal.error, terminal.note)
    with ExitStack() as cleanup:
        cleanup.callback(recorder.close)
        from bayesrun.cli.screen import Screen
        from bayesrun.execution.command import run_command

        collect_seldom()
        screen = Screen(request, answers, as_json=flags.json)
        cleanup.callback(screen.clear)
        return screen.concluded(run_command(request, recorder, screen))
