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
from pathlib import Path
from typing import TYPE_CHECKING, TypeAlias

from bayesrun.child_processes import Child, collect_seldom
from bayesrun.storage.record import Entry
from bayesrun.tracking import address, marker
from bayesrun.tracking.failures import diagnose, sync_later

if TYPE_CHECKING:
    from bayesrun.tracking.run_logger import RunLogger

_SECONDS_TO_FINISH = 2.0
_SECONDS_BEFORE_RETRY = 1.0


@dataclass
class Receipt:
    logged: set[Path] = field(default_factory=set)
    page: str | None = None
    """In MLflow's UI, of what was logged last."""
    errors: dict[str, str] = field(default_factory=dict)
    """Each failure, with how to get the runs logged after all."""
    notices: list[str] = field(default_factory=list)

    @property
    def cures(self) -> str:
        """Each once, on a line of its own."""
        return "\n".join(dict.fromkeys(self.errors.values()))


Listener: TypeAlias = Callable[[str], None]


@dataclass
class Recorder:
    """Logs in this process. The listeners hear of failures and notices at once."""

    uri: str
    on_error: Listener | None = None
    on_notice: Listener | None = None
    is_off: bool = False
    """Nothing is logged: by request, or since the store failed."""

    def __post_init__(self) -> None:
        self.receipt = Receipt()
        self._logger: RunLogger | None = None
        self._is_patient = False

    def add_writer(self) -> None:
        """Where there are writer processes, start another."""

    def open_store(self) -> None:
        self._attempt(lambda _: None)

    def open(self, experiment: str) -> None:
        self._attempt(lambda logger: logger.store.experiment(experiment).name)

    def log(self, entry: Entry) -> None:
        if page := self._attempt(lambda logger: logger.log(entry)):
            self.receipt.logged.add(entry.folder.resolve())
            self.receipt.page = page
        elif self.receipt.errors:
            with suppress(OSError):
                marker.await_store(entry.folder, self.uri)

    def _attempt(
        self, action: Callable[["RunLogger"], str | None], *, is_retry: bool = False
    ) -> str | None:
        if self.is_off:
            return None
        try:
            with address.client_settings(patient=self._is_patient):
                from bayesrun.tracking.run_logger import RunLogger

                self._logger = self._logger or RunLogger(self.uri, self._notify)
                return action(self._logger)
        except Exception as error:
            failure = diagnose(error, self.uri)
        if failure.may_pass and not is_retry:
            self._is_patient = True
            time.sleep(_SECONDS_BEFORE_RETRY)
            return self._attempt(action, is_retry=True)
        if self._logger:
            with address.client_settings():
                self._logger.abandon()
        self.is_off = failure.ends_logging
        message = f"Cannot log to MLflow at {address.shown(self.uri)}: {failure.cause}."
        self._report(address.redact(message, self.uri), failure.cure)
        return None

    def _report(self, message: str, cure: str) -> None:
        if message not in self.receipt.errors:
            self.receipt.errors[message] = cure
            if self.on_error:
                self.on_error(message)

    def _notify(self, message: str) -> None:
        if message not in self.receipt.notices:
            self.receipt.notices.append(message)
            if self.on_notice:
                self.on_notice(message)

    def finish(self, *, hurry: bool = False) -> None:
        """Where there are writer processes, wait for them and complete the receipt."""

    def close(self) -> None:
        """Where there are writer processes, end them."""


class _Signal(Enum):
    FINISH = auto()
    HURRY = auto()


_Message: TypeAlias = str | Entry | _Signal
"""An experiment to open, a folder to log, or the end."""


class BackgroundRecorder(Recorder):
    """Logs in a child process, so that MLflow's second of start-up overlaps with the work."""

    def __init__(self, uri: str, on_error: Listener, on_notice: Listener) -> None:
        super().__init__(uri, on_error, on_notice)
        self._writers = [Child(_serve, uri, on_error)]
        self._sent = 0

    def _send(self, writer: Child, message: _Message) -> None:
        with suppress(OSError):  # finish() reports a writer that has died.
            writer.connection.send(message)

    def add_writer(self) -> None:
        self._writers.append(Child(_serve, self.uri, None))

    def open(self, experiment: str) -> None:
        self._send(self._writers[0], experiment)

    def log(self, entry: Entry) -> None:
        self._sent += 1
        self._send(self._writers[self._sent % len(self._writers)], entry)

    def finish(self, *, hurry: bool = False) -> None:
        for writer in self._writers:
            self._send(writer, _Signal.HURRY if hurry else _Signal.FINISH)
        for index, writer in enumerate(self._writers):
            try:
                if not writer.connection.closed and writer.connection.poll(
                    2 * _SECONDS_TO_FINISH if hurry else None
                ):
                    self._merge(writer.receive(), index)
            except EOFError:
                self._report(
                    f"The process that logs to MLflow died ({writer.end()}).", sync_later(self.uri)
                )
            writer.end()

    def _merge(self, receipt: Receipt, index: int) -> None:
        self.receipt.logged |= receipt.logged
        if index == self._sent % len(self._writers):
            self.receipt.page = receipt.page
        if index == 0:  # The first writer reports its errors itself, at once.
            self.receipt.errors |= receipt.errors
        for message, cure in receipt.errors.items():
            self._report(message, cure)
        for message in receipt.notices:
            self._notify(message)

    def close(self) -> None:
        for writer in self._writers:
            writer.end()


def _serve(connection: Connection, uri: str, on_error: Listener | None) -> None:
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
    with address.client_settings():
        import bayesrun.tracking.run_logger  # noqa: F401

    recorder = Recorder(uri, on_error)
    while not isinstance(message := inbox.get(), _Signal) and not out_of_time.is_set():
        if isinstance(message, Entry):
            recorder.log(message)
        else:
            recorder.open(message)
        if not gc.isenabled():
            collect_seldom()
    connection.send(recorder.receipt)
    threading.Event().wait()
