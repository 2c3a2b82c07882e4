"""Why logging failed, how far the failure reaches, and what would help."""

import re
import sqlite3
from collections.abc import Iterator
from dataclasses import dataclass
from http import HTTPStatus

from bayesrun.errors import BayesrunError
from bayesrun.tracking import address

MOVE_ASIDE = "If the file is damaged, move it aside, and `bayesrun sync` fills a new one."
_PASSING = {408, 429, 500, 502, 503, 504}
"""The replies that MLflow's client retries."""
_UNKNOWN_SIGNER = {2, 18, 19, 20, 21}
"""OpenSSL's codes for a certificate whose only fault is who signed it."""


@dataclass(eq=False)
class StoreError(Exception):
    """Why a store, or one folder or experiment in it, could not be logged to."""

    cause: str
    cure: str
    """How to get the runs logged after all."""
    ends_logging: bool = True
    """False if it concerns one folder or experiment, and not the whole store."""
    may_pass: bool = False
    """The server answered, and asked for another try."""


def sync_later(uri: str) -> str:
    return f"To log them later: bayesrun sync{address.as_argument(uri)}"


def diagnose(error: BaseException, uri: str) -> StoreError:
    import requests

    chain, sync = list(_chain(error)), sync_later(uri)
    words = str(error).strip().split("\n")[0][:2000].rstrip(".") or repr(error)
    status = next(filter(None, map(_status, chain)), None) if address.is_server(uri) else None

    def caused_by(*kinds: type[BaseException]) -> bool:
        return any(isinstance(link, kinds) for link in chain)

    if isinstance(error, StoreError):
        return error
    if isinstance(error, BayesrunError):
        return StoreError(words, sync, ends_logging=False)
    if any(type(link) is sqlite3.DatabaseError for link in chain):  # Its subclasses are passing.
        return StoreError(words, MOVE_ASIDE)
    if caused_by(requests.exceptions.SSLError):
        return _tls_failure(chain, sync)
    if caused_by(requests.ConnectionError, requests.Timeout):
        return StoreError("the server is down or does not answer", sync)
    if status == HTTPStatus.UNAUTHORIZED:
        return StoreError(
            "the server did not accept your login (401)",
            "Set MLFLOW_TRACKING_USERNAME and MLFLOW_TRACKING_PASSWORD, or MLFLOW_TRACKING_TOKEN. "
            + sync,
        )
    if status == HTTPStatus.FORBIDDEN:
        return StoreError(
            "permission denied (403). The experiment may belong to someone else",
            "Check your login, ask the owner for permission to edit, or name an experiment of your "
            "own in MLFLOW_EXPERIMENT_NAME (or in name=, if you typed one). Then repeat the "
            "command with --resume.",
            ends_logging=False,
        )
    if status in _PASSING:
        reply = f"{status} {HTTPStatus(status).phrase}"
        return StoreError(f"the server keeps answering {reply}", sync, may_pass=True)
    return StoreError(words, sync)


def _chain(error: BaseException | None) -> Iterator[BaseException]:
    """MLflow wraps the errors of its HTTP library."""
    while error is not None:
        yield error
        error = error.__cause__ or error.__context__


def _status(error: BaseException) -> int | None:
    """The HTTP status of the reply that an error tells of."""
    import requests
    from mlflow.exceptions import MlflowException, RestException

    if isinstance(error, requests.HTTPError) and error.response is not None:
        return error.response.status_code
    if isinstance(error, RestException):
        return int(error.get_http_status_code())
    if isinstance(error, MlflowException):
        # These replies survive only in the words of urllib3 and of MLflow.
        found = re.search(r"too many (\d{3}) error|with error code (\d{3})", str(error))
        return int(found[1] or found[2]) if found else None
    return None


def _tls_failure(chain: list[BaseException], sync: str) -> StoreError:
    import ssl

    for link in chain:
        if isinstance(link, ssl.SSLCertVerificationError):
            cure = "Use the name that is on the certificate, or ask the server's owner to renew it."
            if link.verify_code in _UNKNOWN_SIGNER:
                cure = "Set MLFLOW_TRACKING_SERVER_CERT_PATH to the certificate of its signer."
            why = link.verify_message.rstrip(".")
            return StoreError(f"the server's certificate is not trusted ({why})", f"{cure} {sync}")
    return StoreError(
        "no secure (TLS) connection could be made",
        "Check whether the address starts with http or https, and whether the server wants "
        f"MLFLOW_TRACKING_CLIENT_CERT_PATH. {sync}",
    )
