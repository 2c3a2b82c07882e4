"""A saved view of MLflow's runs page that shows one sweep as a comparison.

MLflow does not document the format, so a test opens it in a browser.
"""

import json
from collections.abc import Sequence
from typing import Any
from urllib.parse import quote

from bayesrun.storage.record import Record
from bayesrun.tracking.entries import curve_keys, member_tag, safe_key

TAG_PREFIX = "mlflow.sharedViewState."
_WORKFLOW = "workflowType=machine_learning"
_MOST_CHARTS, _MOST_COLUMNS = 8, 12
_SHORT_TAG = 5000
"""The most characters that MLflow 2.22 allows an experiment's tag."""


def runs_page(experiment_id: str) -> str:
    return f"/#/experiments/{experiment_id}/runs?{_WORKFLOW}"


def run_page(experiment_id: str, run_id: str) -> str:
    return f"/#/experiments/{experiment_id}/runs/{run_id}?{_WORKFLOW}"


def sweep_page(experiment_ids: Sequence[str], sweep: str) -> str:
    if len(experiment_ids) == 1:
        return f"{runs_page(experiment_ids[0])}&viewStateShareKey={sweep}"
    listed = quote(json.dumps(list(experiment_ids), separators=(",", ":")))
    return f"/#/compare-experiments/s?experiments={listed}&{_WORKFLOW}&viewStateShareKey={sweep}"


def saved_view(summary: Record) -> str:
    """Older servers read the state's keys from the top level, and newer ones from `state`."""
    state = _state(summary, _MOST_CHARTS, _MOST_COLUMNS)
    named = {"name": summary.name, "createdAt": summary.started, "state": _compact(state)}
    return _compact(state | named)


def short_view(summary: Record) -> str:
    """For a server that refuses a long tag: no name, and as many charts and columns as fit."""
    views = (
        _compact(_state(summary, min(n, _MOST_CHARTS), n)) for n in range(_MOST_COLUMNS, -1, -1)
    )
    return next(view for view in views if len(view) <= _SHORT_TAG)


def _compact(value: dict[str, Any]) -> str:
    return json.dumps(value, separators=(",", ":"))


def _state(summary: Record, most_charts: int, most_columns: int) -> dict[str, Any]:
    shown = summary.comparison
    lines = [curve_keys(name, curve) for name, curve in shown["curves"]]
    lines += [(safe_key(f"trace/{name}"), None) for name in shown["series"]]
    charts = [
        _chart(i, *keys, shown["runs"])
        for i, keys in enumerate(list(dict.fromkeys(lines))[:most_charts])
    ]
    return {
        "searchFilter": f"tags.`{member_tag(summary.command)}` = 'run'",
        "selectedColumns": [
            *(f"params.`{safe_key(key)}`" for key in shown["swept"][:most_columns]),
            *(f"metrics.`{safe_key(key)}`" for key in shown["metrics"][:most_columns]),
            "tags.`bayesrun.warnings`",
        ],
        "orderByKey": "tags.`bayesrun.run`",
        "orderByAsc": True,
        "runsHiddenMode": "SHOW_ALL",
        # MLflow 2.22 fills in no defaults, and its page crashes without these.
        "runsPinned": [],
        "runsHidden": [],
        "runsExpanded": {},
        "groupsExpanded": {},
        "isAccordionReordered": True,
        "compareRunSections": [
            {
                "uuid": "sweep",
                "name": "Posteriors",
                "display": True,
                "isReordered": True,
                "columns": min(max(len(charts), 1), 2),
            }
        ],
        "compareRunCharts": charts,
    }


def _chart(index: int, heights: str, positions: str | None, runs: int) -> dict[str, Any]:
    return {
        "uuid": f"sweep-{index}",
        "type": "LINE",
        "metricSectionId": "sweep",
        "metricKey": heights,
        "xAxisKey": "metric" if positions else "step",
        "selectedXAxisMetricKey": positions or "",
        "useGlobalXaxisKey": False,
        "runsCountToCompare": runs,
        "scaleType": "linear",
        "xAxisScaleType": "linear",
        "lineSmoothness": 0,
        "range": {},
        "deleted": False,
        "isGenerated": False,
    }
