"""run.json: what a folder says of its run beyond the answer. Reading it needs no NumPy."""

import json
import time
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any, Literal

from bayesrun.errors import BayesrunError
from bayesrun.storage.files import write_whole
from bayesrun.text import readable

FORMAT = 2
RECORD = "run.json"
STORE_FOLDERS = ("mlflow", "mlartifacts", "mlruns")
"""How the names of MLflow's own files start, which no experiment's folder may do."""
LOGGED = ".logged"
"""A file that appears once the run is whole in MLflow."""


@dataclass
class Record:
    id: str
    command: str
    """The id shared by the runs of one command, and by its resumptions."""
    experiment: str
    name: str
    kind: Literal["single", "swept", "summary"]
    tracked: bool
    version: str
    fingerprint: str = ""
    description: str = ""
    colour: str = ""
    started: int = 0
    ended: int = 0
    """Both in milliseconds since 1970."""
    error: str | None = None
    params: dict[str, str] = field(default_factory=dict)
    dataset: dict[str, Any] = field(default_factory=dict)
    evidence_of: str = ""
    """Runs that agree on this give the probability of the same thing, and can be ranked."""
    arbitrary_ranges: dict[str, list[Any]] = field(default_factory=dict)
    """Axes whose prior is spread over whatever range was declared, which scales the evidence."""
    curves: dict[str, dict[str, Any]] = field(default_factory=dict)
    series: list[str] = field(default_factory=list)
    """The columns of trace.csv, before they were made safe for spreadsheets."""
    comparison: dict[str, Any] = field(default_factory=dict)
    mlflow_experiment: str = ""
    """Where it is logged, if not under `experiment`."""
    provenance: dict[str, str] = field(default_factory=dict)
    """The `user` who ran it, its `source` file and the `commit` that was checked out."""
    unsaved: list[str] = field(default_factory=list)
    """What went wrong with the files that should stand beside the result."""
    format: int = FORMAT

    def write(self, folder: Path) -> None:
        write_whole(folder / RECORD, readable(json.dumps(vars(self), ensure_ascii=False)))

    @classmethod
    def read(cls, folder: Path) -> "Record":
        try:
            written = json.loads((folder / RECORD).read_bytes())
            if written["format"] > FORMAT:
                raise BayesrunError(
                    f"{folder} was written by a newer bayesrun. Upgrade to read it."
                )
            return cls(**written)
        except (OSError, ValueError, TypeError, KeyError) as error:
            raise BayesrunError(f"Cannot read {folder / RECORD}: {error}") from None


@dataclass(frozen=True)
class Adoption:
    """How a sweep names, colours and describes a run that another command finished."""

    name: str
    colour: str
    params: dict[str, str]


@dataclass(frozen=True)
class Entry:
    """A folder to be logged."""

    folder: Path
    sweep: str | None = None
    is_new: bool = False
    """True if no earlier try at logging it can have begun."""
    experiment: str = ""
    """The MLflow experiment, if not the one that the folder records."""
    adoption: Adoption | None = None


def now() -> int:
    return int(time.time() * 1000)


def read_result(folder: Path) -> dict[str, Any]:
    """With the folder's present path, as it may have been moved."""
    result: dict[str, Any] = json.loads((folder / "result.json").read_bytes())
    return result | {"folder": folder.as_posix()}
