"""Starts MLflow's UI on the store, with one worker, on this machine's loopback only."""

import os
import socket
import subprocess
import sys
import tempfile
import time
from collections.abc import Callable
from multiprocessing.connection import Connection

from bayesrun.child_processes import Child
from bayesrun.errors import BayesrunError
from bayesrun.tracking import address
from bayesrun.tracking.failures import diagnose


def serve(
    uri: str, port: int | None, on_ready: Callable[[str], None], on_notice: Callable[[str], None]
) -> None:
    """Runs until interrupted. A tracking server is its own UI, so that only gets a link."""
    if (database := address.sqlite_path(uri)) and not database.exists():
        raise BayesrunError(
            f"There is no store at {address.shown(uri)} yet. "
            "Run an experiment first, such as: bayesrun -m experiment=locomotive. "
            "To refill a deleted store from the result folders: bayesrun sync"
        )
    if address.is_server(uri):
        on_ready(address.ui_address(uri) + _latest_page(uri, on_notice))
        return
    port = _free_port(port)
    link = address.ui_address(uri, port) + _latest_page(uri, on_notice)
    server = Child(_run_server, uri, port, group=True)
    try:
        while not server.connection.poll(0.1):
            if _is_listening(port):
                on_ready(link)
                break
        raise BayesrunError(address.redact(f"MLflow's UI stopped: {server.receive()}", uri))
    finally:
        server.end()


def _latest_page(uri: str, on_notice: Callable[[str], None]) -> str:
    try:
        with address.client_settings():
            from bayesrun.tracking.run_logger import RunLogger

            return RunLogger(uri, on_notice).latest_page()
    except Exception as error:
        message = f"Cannot open MLflow at {address.shown(uri)}: {diagnose(error, uri).cause}."
        raise BayesrunError(address.redact(message, uri)) from None


def _is_listening(port: int) -> bool:
    with socket.socket() as probe:
        return probe.connect_ex(("127.0.0.1", port)) == 0


def _free_port(wanted: int | None) -> int:
    for port in [address.DEFAULT_PORT, 0] if wanted is None else [wanted]:
        try:
            with socket.create_server(("127.0.0.1", port)) as probe:
                return int(probe.getsockname()[1])
        except (OSError, OverflowError) as error:
            cause = error
    raise BayesrunError(f"Cannot use port {wanted}: {cause}. Choose another with --port.")


def _run_server(connection: Connection, uri: str, port: int) -> None:
    """Sends the end of the server's output, if that stops."""
    # The URI goes by the environment, as any user of the machine can read a command line.
    lean = {
        "MLFLOW_BACKEND_STORE_URI": uri,
        "MLFLOW_SERVER_ENABLE_JOB_EXECUTION": "false",
        "MLFLOW_ENABLE_AI_GATEWAY": "false",
    }
    options = ["--host", "127.0.0.1", "--port", str(port), "--workers", "1", "--no-serve-artifacts"]
    command = [sys.executable, "-m", "mlflow", "server", *options]
    with tempfile.TemporaryFile("w+") as log:
        subprocess.run(command, env=os.environ | lean, stdout=log, stderr=log, check=False)
        log.seek(0)
        connection.send(log.read()[-500:])
    time.sleep(60)
