"""A result with no more digits than its estimated errors support, for showing to people."""

import math
from collections.abc import Mapping
from typing import Any

from bayesrun.text import within_error

_MODE_ERROR = 0.01
"""In sds. A mode is read off the points, or off a smoothed density."""


def supported(result: Mapping[str, Any]) -> Mapping[str, Any]:
    if not (errors := result.get("errors")):
        return result
    errors = {key: size or 0 for key, size in errors.items()}
    posterior = {
        name: _chances(quantity, errors)
        if "mean" not in quantity or name in result["conditions"]
        else _numbers(quantity, errors)
        for name, quantity in result["posterior"].items()
    }
    predicted = {
        rule: _numbers(its, errors) if "interval" in its else _each(its, errors["mean"] / 2)
        for rule, its in result.get("prediction", {}).items()
    }
    evidence = _rounded(result["log_evidence"], errors["log_evidence"], is_positive=False)
    return {**result, "posterior": posterior, "prediction": predicted, "log_evidence": evidence}


def _chances(quantity: Mapping[str, Any], errors: Mapping[str, float]) -> dict[str, Any]:
    chances = {key: quantity[key] for key in ("mean", "probabilities") if key in quantity}
    return {**quantity, **_each(chances, errors["probability"])}


def _numbers(summary: Mapping[str, Any], errors: Mapping[str, float]) -> dict[str, Any]:
    """Errors are in sds. A third of the interval serves where that is less, or there is none."""
    low, high = summary["interval"]
    spread = math.inf if None in (low, high) else (high - low) / 3
    sd = summary.get("sd") or spread
    of_quantiles = errors["quantile"] * min(sd, spread)
    sizes = {"mean": errors["mean"] * sd, "sd": errors["sd"] * sd}
    sizes |= {"median": of_quantiles, "interval": of_quantiles}
    sizes["mode"] = of_quantiles and max(of_quantiles, _MODE_ERROR * min(sd, spread))
    return {
        key: _rounded(value, sizes.get(key, 0), is_positive=key == "sd" or (low or 0) > 0)
        for key, value in summary.items()
    }


def _each(values: Mapping[str, Any], error: float) -> dict[str, Any]:
    return {key: _rounded(value, error, is_positive=True) for key, value in values.items()}


def _rounded(value: Any, error: float, *, is_positive: bool) -> Any:
    if isinstance(value, list):
        return [_rounded(item, error, is_positive=is_positive) for item in value]
    return (
        within_error(value, error, is_positive=is_positive) if isinstance(value, float) else value
    )
