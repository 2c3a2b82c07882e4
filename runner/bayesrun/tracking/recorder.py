"""Logs folders as they finish, and never lets a failure to log cost a result."""

import gc
import queue
import threading
import time
from collections.abc import Callable
from contextlib import suppress
from dataclasses import dataclass, field
from enum import Enum, auto
from multiprocessing.connection import Connection
from typing import TYPE_CHECKING, TypeAlias

from bayesrun.errors import BayesrunError
from bayesrun.processes import Child, collect_seldom
from bayesrun.results.record import Entry
from bayesrun.tracking import address

if TYPE_CHECKING:
    from bayesrun.tracking.logbook import Logbook

_SECONDS_TO_FINISH = 2.0


@dataclass
class Receipt:
    logged: int = 0
    page: str | None = None
    """In MLflow's UI, of what was logged last."""
    errors: list[str] = field(default_factory=list)


class Recorder:
    """Logs in this process. `on_error` hears of a failure at once."""

    def __init__(self, uri: str, on_error: Callable[[str], None] | None = None) -> None:
        self._uri, self._on_error = uri, on_error
        self._receipt = Receipt()
        self._logbook: Logbook | None = None
        self._is_down = False

    def add_writer(self) -> None:
        """Where there are writer processes, start another."""

    def open(self, experiment: str) -> None:
        self._attempt(lambda logbook: logbook.experiment_id(experiment))

    def log(self, entry: Entry) -> None:
        if page := self._attempt(lambda logbook: logbook.log(entry)):
            self._receipt.logged += 1
            self._receipt.page = page

    def _attempt(self, action: Callable[["Logbook"], str]) -> str | None:
        if self._is_down:
            return None
        try:
            with address.impatient():
                from bayesrun.tracking.logbook import Logbook

                self._logbook = self._logbook or Logbook(self._uri)
                return action(self._logbook)
        except Exception as error:
            # The product's own errors concern one folder or experiment; the rest, the whole store.
            self._is_down = not isinstance(error, BayesrunError)
            self._report(explain(error, self._uri))
            return None

    def _report(self, message: str) -> None:
        if message not in self._receipt.errors:
            self._receipt.errors.append(message)
            if self._on_error:
                self._on_error(message)

    def finish(self, *, hurry: bool = False) -> Receipt:
        return self._receipt

    def close(self) -> None:
        pass


def explain(error: Exception, uri: str) -> str:
    cause = str(error).strip().split("\n")[0][:2000] or repr(error)
    if address.is_server(uri) and any(
        word in cause for word in ("onnection", "imed out", "timeout")
    ):
        cause = "the server is down or does not answer"
    return address.redact(
        f"Cannot log to MLflow at {address.shown(uri)}: {cause.rstrip('.')}.", uri
    )


class _Signal(Enum):
    FINISH = auto()
    HURRY = auto()


_Message: TypeAlias = str | Entry | _Signal
"""An experiment to open, a folder to log, or the end."""


class BackgroundRecorder(Recorder):
    """Logs in a child process, so that MLflow's second of start-up overlaps with the work."""

    def __init__(self, uri: str, on_error: Callable[[str], None] | None = None) -> None:
        super().__init__(uri, on_error)
        self._writers = [Child(_serve, uri, on_error)]
        self._sent = 0

    def _send(self, writer: Child, message: _Message) -> None:
        with suppress(OSError):  # finish() reports a writer that has died.
            writer.connection.send(message)

    def add_writer(self) -> None:
        self._writers.append(Child(_serve, self._uri, None))

    def open(self, experiment: str) -> None:
        self._send(self._writers[0], experiment)

    def log(self, entry: Entry) -> None:
        self._sent += 1
        self._send(self._writers[self._sent % len(self._writers)], entry)

    def finish(self, *, hurry: bool = False) -> Receipt:
        for writer in self._writers:
            self._send(writer, _Signal.HURRY if hurry else _Signal.FINISH)
        for index, writer in enumerate(self._writers):
            try:
                if not writer.connection.closed and writer.connection.poll(
                    2 * _SECONDS_TO_FINISH if hurry else None
                ):
                    self._merge(writer.receive(), index)
            except EOFError:
                self._report(f"The process that logs to MLflow died ({writer.end()}).")
            writer.end()
        return self._receipt

    def _merge(self, receipt: Receipt, index: int) -> None:
        self._receipt.logged += receipt.logged
        if index == self._sent % len(self._writers):
            self._receipt.page = receipt.page
        if index == 0:  # The first writer reports its errors itself, at once.
            self._receipt.errors += receipt.errors
        for message in receipt.errors:
            self._report(message)

    def close(self) -> None:
        for writer in self._writers:
            writer.end()


def _serve(connection: Connection, uri: str, on_error: Callable[[str], None] | None) -> None:
    inbox: queue.SimpleQueue[_Message] = queue.SimpleQueue()
    out_of_time = threading.Event()

    def listen() -> None:
        with suppress(EOFError, OSError):
            while (message := connection.recv()) is not _Signal.HURRY:
                inbox.put(message)
            inbox.put(message)
            time.sleep(_SECONDS_TO_FINISH)
        out_of_time.set()

    threading.Thread(target=listen, daemon=True).start()
    # Collecting garbage while MLflow is imported and opened would double the time that takes.
    gc.disable()
    with address.impatient():
        import bayesrun.tracking.logbook  # noqa: F401

    recorder = Recorder(uri, on_error)
    while not isinstance(message := inbox.get(), _Signal) and not out_of_time.is_set():
        if isinstance(message, Entry):
            recorder.log(message)
        else:
            recorder.open(message)
        if not gc.isenabled():
            collect_seldom()
    connection.send(recorder.finish())
    threading.Event().wait()
