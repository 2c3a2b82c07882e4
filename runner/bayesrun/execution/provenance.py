"""Who ran an experiment, from which file and at which commit: noted at the run, not at sync."""

import getpass
import os
import subprocess
from contextlib import suppress
from pathlib import Path

from bayesrun.compose.library import SHIPPED
from bayesrun.text import readable


def provenance(experiment: Path | None) -> dict[str, str]:
    if experiment is None or experiment.is_relative_to(SHIPPED):
        source, folder = f"bayesrun {experiment.stem if experiment else ''}".strip(), Path()
    else:
        source, folder = str(experiment), experiment.parent
    found = {"user": _user(), "source": source, "commit": _commit(folder)}
    return {key: readable(value) for key, value in found.items() if value}


def _user() -> str:
    with suppress(KeyError, OSError):  # A container's user may have no name.
        return os.environ.get("MLFLOW_TRACKING_USERNAME") or getpass.getuser()
    return ""


def _commit(folder: Path) -> str:
    command = ["git", "-C", str(folder), "rev-parse", "--verify", "--quiet", "HEAD"]
    with suppress(OSError):  # Git need not be installed.
        return subprocess.run(command, capture_output=True, text=True, check=False).stdout.strip()
    return ""
