"""One run: everything needed to do it anywhere, and the doing."""

import traceback
from collections.abc import Callable, Iterable, Sequence
from contextlib import suppress
from dataclasses import dataclass, replace
from functools import cache
from pathlib import Path
from typing import Any

from bayesrun.errors import BayesrunError
from bayesrun.inference.core import blocks
from bayesrun.plugin import registry
from bayesrun.result import result_json, solve_mapping
from bayesrun.storage.files import partial_folders, whole_or_nothing
from bayesrun.storage.record import RECORD, Adoption, Record, now
from bayesrun.text import expand_home, readable

_load_once = cache(registry.load_file)


@dataclass
class Job:
    mapping: dict[str, Any]
    settings: dict[str, Any]
    """The swept keys' values."""
    overrides: list[str]
    record: Record
    plugins: Sequence[Path]
    rows: int
    folder: Path = Path()
    is_done: bool = False
    error: str | None = None

    @property
    def adoption(self) -> Adoption:
        return Adoption(self.record.name, self.record.colour, self.record.params)


def run_job(job: Job, on_answer: Callable[[dict[str, Any]], None] | None = None) -> str | None:
    """Leaves a whole folder, of a result or of a failure. Returns the cause of a failure."""
    record = replace(job.record, started=now(), unsaved=[])
    try:
        solution = solve_mapping(job.mapping)
        result = result_json(solution, job.overrides, job.folder.as_posix())
        if on_answer:
            on_answer(result)
        from bayesrun.storage.writer import write_extras, write_result

        with whole_or_nothing(job.folder) as folder:
            write_result(solution, result, record, folder)
            replace(record, ended=now()).write(folder)  # From here on, `rescue` can save it.
            write_extras(solution, record, folder)
            replace(record, ended=now()).write(folder)
    except BayesrunError as error:
        return record_failure(job, str(error))
    except MemoryError:
        cause = "Out of memory. Use a smaller grid, or fewer jobs at once (jobs=1)."
        return record_failure(job, cause)
    except (Exception, SystemExit) as error:
        frame, details = traceback.extract_tb(error.__traceback__)[-1], job.folder / "error.txt"
        cause = f"{error!r} in {frame.filename}, line {frame.lineno}. See {details}."
        return record_failure(job, cause, traceback.format_exc())
    return None


def rescue(job: Job, how: str) -> bool:
    """Keeps the result of a run whose process died while it made the tables and figures."""
    for folder in partial_folders(job.folder):
        if (folder / RECORD).exists():
            record = Record.read(folder)
            record.unsaved.append(f"The tables and figures could not be made ({how}).")
            for path in [*folder.glob("*.csv"), *folder.glob("*.png")]:
                path.unlink()  # Any of them may be cut short.
            record.write(folder)
            folder.rename(job.folder)
            return True
    return False


def record_failure(job: Job, cause: str, details: str = "") -> str:
    from bayesrun.storage.writer import write_experiment

    # A full disk is already the cause, and the caller reports that.
    with suppress(BayesrunError), whole_or_nothing(job.folder) as folder:
        write_experiment(_with_absolute_path(job.mapping), folder)
        (folder / "error.txt").write_text(readable(f"{cause}\n{details}"), encoding="utf-8")
        replace(job.record, started=now(), ended=now(), error=cause).write(folder)
    return cause


def _with_absolute_path(mapping: dict[str, Any]) -> dict[str, Any]:
    observations = mapping["observations"]
    if not (isinstance(observations, dict) and "file" in observations):
        return mapping
    written = observations["file"]
    listed = written if isinstance(written, list) else [written]
    paths = [str(expand_home(str(path)).absolute()) for path in listed]
    file = paths if len(paths) > 1 else paths[0]
    return mapping | {"observations": observations | {"file": file}}


def prepare_worker(plugins: Iterable[Path], threads: int | None) -> None:
    blocks.threads.set(threads)
    blocks.on_progress.set(None)
    for path in plugins:
        _load_once(path)


def run_piece(jobs: Sequence[Job], threads: int | None) -> None:
    """A launcher's job. If the cluster requeues it, it carries on where it stopped."""
    prepare_worker(jobs[0].plugins, threads)
    for job in jobs:
        if not (job.folder / RECORD).exists():
            run_job(job)
