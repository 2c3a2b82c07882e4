"""Logs folders as they finish, and never lets a failure to log cost a result."""

import gc
import queue
import threading
import time
from collections import deque
from collections.abc import Callable
from contextlib import suppress
from dataclasses import dataclass, field
from multiprocessing.connection import Connection
from pathlib import Path
from typing import TYPE_CHECKING, Any

from bayesrun.errors import BayesrunError
from bayesrun.processes import Child, collect_seldom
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

    def open(self, experiment: str, *, is_heavy: bool = False) -> None:
        """`is_heavy` says that logging will outlast the runs, and that there is a core for it."""
        self._attempt(lambda logbook: logbook.experiment_id(experiment))

    def log(self, folder: Path, sweep: str | None = None, is_new: bool = False) -> None:
        if page := self._attempt(lambda logbook: logbook.log(folder, sweep, is_new)):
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


class BackgroundRecorder(Recorder):
    """Logs in a child process, so that MLflow's second of start-up overlaps with the work."""

    def __init__(self, uri: str, on_error: Callable[[str], None] | None = None) -> None:
        super().__init__(uri, on_error)
        self._writers = deque([Child(_serve, uri, on_error)])

    def _send(self, writer: Child, *message: Any) -> None:
        with suppress(OSError):  # finish() reports a writer that has died.
            writer.connection.send(message)

    def open(self, experiment: str, *, is_heavy: bool = False) -> None:
        self._send(self._writers[0], "open", experiment)
        if is_heavy:
            self._writers.append(Child(_serve, self._uri, self._on_error))

    def log(self, folder: Path, sweep: str | None = None, is_new: bool = False) -> None:
        self._writers.rotate()
        self._send(self._writers[-1], "log", folder, sweep, is_new)

    def finish(self, *, hurry: bool = False) -> Receipt:
        for writer in self._writers:
            self._send(writer, "hurry" if hurry else "finish")
        while self._writers:
            writer = self._writers[0]
            try:
                if writer.connection.poll(2 * _SECONDS_TO_FINISH if hurry else None):
                    self._merge(writer.receive())
            except EOFError:
                self._report(f"The process that logs to MLflow died ({writer.end()}).")
            self._writers.popleft().end()
        return self._receipt

    def _merge(self, receipt: Receipt) -> None:
        self._receipt.logged += receipt.logged
        self._receipt.page = receipt.page
        self._receipt.errors += [e for e in receipt.errors if e not in self._receipt.errors]

    def close(self) -> None:
        for writer in self._writers:
            writer.end()


def _serve(connection: Connection, uri: str, on_error: Callable[[str], None] | None) -> None:
    inbox: queue.SimpleQueue[tuple[Any, ...]] = queue.SimpleQueue()
    deadline = [float("inf")]

    def listen() -> None:
        try:
            while True:
                inbox.put(message := connection.recv())
                if message == ("hurry",):
                    deadline[0] = time.monotonic() + _SECONDS_TO_FINISH
        except (EOFError, OSError):
            deadline[0] = 0

    threading.Thread(target=listen, daemon=True).start()
    # Collecting garbage while MLflow is imported and opened would double the time that takes.
    gc.disable()
    with address.impatient():
        import bayesrun.tracking.logbook  # noqa: F401

    recorder = Recorder(uri, on_error)
    while (message := inbox.get())[0] in ("open", "log") and time.monotonic() < deadline[0]:
        getattr(recorder, message[0])(*message[1:])
        if not gc.isenabled():
            collect_seldom()
    connection.send(recorder.finish())
    threading.Event().wait()
