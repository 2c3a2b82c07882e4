"""Child processes that never outlive their parent and leave signals to it."""

import gc
import multiprocessing
import os
import signal
import sys
import threading
import time
from collections.abc import Callable
from contextlib import suppress
from multiprocessing.connection import Connection
from typing import Any

# A fork starts in a millisecond with everything imported. It is only safe on Linux.
_CONTEXT: Any = multiprocessing.get_context("fork" if sys.platform == "linux" else "spawn")


def collect_seldom() -> None:
    """Exempt what has been imported from garbage collection, and look at the rest less often."""
    gc.freeze()
    gc.set_threshold(100_000)
    gc.enable()


class Child:
    """Runs `main(connection, *arguments)`. With `group`, its own children are ended with it."""

    def __init__(self, main: Callable[..., None], *arguments: Any, group: bool = False) -> None:
        self._group = group and hasattr(os, "setpgid")
        self.connection: Connection
        self.connection, theirs = _CONTEXT.Pipe()
        self._process = _CONTEXT.Process(
            target=_run, args=(os.getpid(), self._group, main, theirs, *arguments)
        )
        self._process.start()
        theirs.close()

    def receive(self) -> Any:
        """Raises EOFError if the child has died."""
        try:
            return self.connection.recv()
        except OSError as error:
            raise EOFError from error

    def end(self) -> str:
        """Kills it if need be, and says how it ended."""
        if self._group and self._process.exitcode is None:
            with suppress(ProcessLookupError):
                os.killpg(self._process.pid, signal.SIGKILL)
        self._process.kill()
        self._process.join()
        self.connection.close()
        code = self._process.exitcode
        return f"signal {signal.Signals(-code).name}" if code < 0 else f"exit status {code}"


def _run(parent: int, group: bool, main: Callable[..., None], *arguments: Any) -> None:
    collect_seldom()
    if group:
        os.setpgid(0, 0)
    for number in (signal.SIGINT, signal.SIGTERM):
        # A handler, not SIG_IGN, which the programs that it starts would inherit.
        signal.signal(number, lambda *_: None)
    threading.Thread(target=_follow, args=(parent, group), daemon=True).start()
    try:
        main(*arguments)
    except (EOFError, BrokenPipeError, ConnectionResetError):
        _follow(parent, group)


def _follow(parent: int, group: bool) -> None:
    while os.getppid() == parent:
        time.sleep(0.05)
    if group:
        os.killpg(0, signal.SIGKILL)
    os._exit(1)
