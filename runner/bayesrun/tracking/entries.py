"""A result folder as MLflow's metrics, params and tags."""

import csv
import re
import zlib
from collections.abc import Iterator
from pathlib import Path
from typing import Any

from bayesrun import result_text
from bayesrun.storage.record import Record
from bayesrun.text import readable

RUN_TAG, COMMAND_TAG = "bayesrun.run", "bayesrun.command"
SWEEP_TAG, SUMMARY_TAG, LINK_TAG = "bayesrun.sweep", "bayesrun.summary", "bayesrun.link"
_TAG_LENGTH = 5000
_PROVENANCE_TAGS = {
    "user": "mlflow.user",
    "source": "mlflow.source.name",
    "commit": "mlflow.source.git.commit",
}


def member_tag(sweep: str) -> str:
    """A resumed run can be in several sweeps, while SWEEP_TAG names only the latest."""
    return f"bayesrun.in.{sweep}"


def membership(record: Record, sweep: str | None) -> dict[str, str]:
    sweep = sweep or (None if record.kind == "single" else record.command)
    role = "summary" if record.kind == "summary" else "run"
    return {SWEEP_TAG: sweep, member_tag(sweep): role} if sweep else {}


def safe_key(key: str) -> str:
    """MLflow rejects a whole batch for one odd key. A checksum keeps changed keys apart."""
    parts = [re.sub(r"[^\w .-]|^\.|^ | $", "_", part) or "_" for part in key.split("/")]
    safe = "/".join(parts)[:200]
    return key if safe == key else f"{safe}-{zlib.crc32(key.encode()) % 0xFFFF:04x}"


def curve_keys(name: str, curve: dict[str, Any]) -> tuple[str, str | None]:
    """The metric for a curve's heights, and for its x unless whole steps can stand for that."""
    is_whole = curve["kind"] == "labels" or all(x % 1 == 0 and abs(x) < 2**53 for x in curve["x"])
    if is_whole and curve["kind"] != "density":
        return safe_key(f"curve/{name}"), None
    return safe_key(f"curve/{name}/{curve['kind']}"), safe_key(f"curve/{name}/x")


def metrics(
    folder: Path, record: Record, result: result_text.ResultJson
) -> Iterator[tuple[str, float, int]]:
    """Each point's key, value and step."""
    yield from ((safe_key(key), value, 0) for key, value in result_text.metrics(result).items())
    if record.series:
        yield from _trace_points(folder, record)
    for name, curve in record.curves.items():
        heights, positions = curve_keys(name, curve)
        for index, (x, y) in reversed(list(enumerate(zip(curve["x"], curve["y"], strict=True)))):
            yield heights, y, index if positions or curve["kind"] == "labels" else int(x)
            if positions:
                yield positions, x, index


def _trace_points(folder: Path, record: Record) -> Iterator[tuple[str, float, int]]:
    with (folder / "trace.csv").open(newline="", encoding="utf-8") as file:
        _, *rows = csv.reader(file)
    # Last step first: MLflow then sets each series' latest value once, and not at every step.
    steps, *columns = zip(*reversed(rows), strict=True)
    for name, column in zip(record.series[1:], columns, strict=True):
        key = safe_key(f"trace/{name}")
        for step, cell in zip(steps, column, strict=True):
            if cell not in ("", "inf", "-inf"):
                yield key, float(cell), int(step)


def _markdown(text: str) -> str:
    """Text that Markdown shows as it is, with no markup, image or link."""
    entities = {"<": "&lt;", ">": "&gt;", "&": "&amp;"}
    return re.sub(
        r"[\\`*_\[\]#|~$<>&]",
        lambda m: entities.get(m[0], f"\\{m[0]}"),
        " ".join(readable(text).split()),
    )


def tags(record: Record, result: result_text.ResultJson | None) -> dict[str, str]:
    found = {RUN_TAG: record.id, COMMAND_TAG: record.command, "bayesrun.version": record.version}
    found |= {_PROVENANCE_TAGS[key]: value for key, value in record.provenance.items()}
    found["mlflow.source.type"] = "LOCAL"
    lines = [f"**Failed:** {_markdown(record.error)}"] if record.error else []
    lines += map(_markdown, record.comparison.get("verdict", ()))
    if result:
        answers = [
            f"**{_markdown(n)}**: {_markdown(result_text.answer(result, n))}"
            for n in result["posterior"]
        ]
        lines.append("; ".join(answers))
        lines += [
            f"**{w['code']}**: {_markdown(w['message'])}" for w in result_text.warnings(result)
        ]
        lines += map(_markdown, result_text.notes(result))
        found["bayesrun.warnings"] = result_text.warning_codes(result)
    lines += map(_markdown, [*record.unsaved, record.description])
    found["mlflow.note.content"] = "  \n".join(lines)[:_TAG_LENGTH]
    if record.colour:
        found["mlflow.runColor"] = record.colour
    if record.kind == "summary":
        found[SUMMARY_TAG] = "true"
    return found
