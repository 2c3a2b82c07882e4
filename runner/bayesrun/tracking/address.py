"""What a tracking URI means, and how to speak of it without its password."""

import os
import re
import warnings
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from urllib.parse import unquote

from bayesrun.command_request import Request

DEFAULT_PORT = 5000
# Retries would hide a dead server for minutes.
_IMPATIENT = {
    "MLFLOW_HTTP_REQUEST_MAX_RETRIES": "0",
    "MLFLOW_HTTP_REQUEST_TIMEOUT": "6",
    "MLFLOW_ARTIFACT_UPLOAD_DOWNLOAD_TIMEOUT": "8",
    "MLFLOW_ENABLE_ARTIFACTS_PROGRESS_BAR": "false",
    "MLFLOW_LOGGING_LEVEL": "ERROR",
}
# For a server that is there but busy. A request is then retried for about 30 seconds, or as its
# Retry-After header asks, and a write only if the server did not process it.
_PATIENT = {"MLFLOW_HTTP_REQUEST_MAX_RETRIES": "5", "MLFLOW_HTTP_REQUEST_BACKOFF_FACTOR": "1"}
_SECRETS = re.compile(
    r"(?:://|^(?!.*://))(?:[^:/@]*:)?(.+)@|[?&;]\w*(?:password|passwd|pwd|token|secret|key)=([^&;]+)",
    re.IGNORECASE,
)


@contextmanager
def client_settings(*, patient: bool = False) -> Iterator[None]:
    """Settings for our own calls to MLflow, which a caller's program must not inherit."""
    settings = _IMPATIENT | _PATIENT if patient else _IMPATIENT
    added = {name: value for name, value in settings.items() if name not in os.environ}
    os.environ.update(added)
    try:
        with warnings.catch_warnings(action="ignore"):
            yield
    finally:
        for name in added:
            os.environ.pop(name, None)


def is_server(uri: str) -> bool:
    return uri.startswith(("http://", "https://"))


def is_database(uri: str) -> bool:
    return bool(re.match(r"(sqlite|postgresql|mysql|mssql)(\+\w+)?://", uri))


def sqlite_path(uri: str) -> Path | None:
    found = re.match(r"sqlite(?:\+pysqlite)?:///([^?]*)", uri)
    return Path(found[1]).absolute() if found else None


def sqlite_uri(database: Path) -> str:
    """A working folder whose name has % or ? would be misread as part of a URL, so is left out."""
    if re.search("[%?]", str(database)) and database.is_relative_to(Path.cwd()):
        database = database.relative_to(Path.cwd())
    return f"sqlite:///{database}"


def redact(text: str, uri: str) -> str:
    for match in () if "sqlite:" in uri else _SECRETS.finditer(uri):
        secret = match[1] or match[2]
        # A URL parser may quote a password cut at a character that it treats as special.
        pieces = [piece for piece in re.split(r"[/@#?:]", secret) if len(piece) > 3]
        for form in (secret, unquote(secret), *pieces):
            is_short = len(form) <= 3
            text = text.replace(f":{form}@", ":***@") if is_short else text.replace(form, "***")
    return text


def shown(uri: str) -> str:
    if (path := sqlite_path(uri)) and path.is_relative_to(Path.cwd()):
        return f"sqlite:///{path.relative_to(Path.cwd())}"
    return redact(uri, uri)


def as_argument(uri: str) -> str:
    """What a suggested command needs after it to reach this store."""
    return "" if uri == Request().uri else f" tracking.uri={shown(uri)}"


def ui_address(uri: str, port: int = DEFAULT_PORT) -> str:
    if is_server(uri):
        return re.sub(r"://.*@", "://", uri).partition("?")[0].rstrip("/")
    return f"http://127.0.0.1:{port}"
