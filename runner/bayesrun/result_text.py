"""A result's main numbers, worded once for the terminal, notebooks, MLflow and reports."""

import math
from collections.abc import Collection, Iterator, Mapping
from typing import Any, TypeAlias

from bayesrun.text import show

ResultJson: TypeAlias = Mapping[str, Any]
"""The contents of result.json."""
RULE_NAMES = {"bayes": "Bayes", "map": "MAP", "ml": "maximum likelihood"}
UNCHECKED_NOTE = "No check was made of the grid or the prior (checks=false)."
_MOST_LABELS = 12
_MEASURES = {
    "mean": "mean",
    "sd": "sd",
    "median": "quantile",
    "mode": "quantile",
    "interval": "quantile",
}
_MODE_ERROR = 0.01
_DIGITS = {"mean": 7, "sd": 4, "median": 6, "mode": 6}


def is_label(quantity: ResultJson) -> bool:
    return "mean" not in quantity


def is_condition(result: ResultJson, name: str) -> bool:
    return name in result.get("conditions", ())


def label_chances(quantity: ResultJson) -> list[tuple[str, float]]:
    """The likeliest labels, in their declared order."""
    pairs = list(zip(quantity.get("values", ()), quantity.get("probabilities", ()), strict=True))
    kept = sorted(pairs, key=lambda pair: -pair[1])[:_MOST_LABELS]
    return [pair for pair in pairs if pair in kept]


def interval_text(ends: list[Any] | None, digits: int = 6) -> str:
    return " to ".join(show(end, digits) for end in ends) if ends else ""


def tables(result: ResultJson) -> Iterator[list[list[str]]]:
    """Small tables of text, each with a header row."""
    interval = f"{show(100 * result['level'])}% interval"
    numbers, chances = [], []
    for name, quantity in result["posterior"].items():
        if is_condition(result, name):
            chances.append([name, show_chance(result, quantity["mean"])])
        elif is_label(quantity):
            chances += [
                [f"{name} = {label}", show_chance(result, p)]
                for label, p in label_chances(quantity)
            ]
        else:
            cells = [supported(result, name, key, digits) for key, digits in _DIGITS.items()]
            numbers.append([name, *cells, supported(result, name, "interval", 6)])
    if numbers:
        yield [["posterior", *_DIGITS, interval], *numbers]
    if chances:
        yield [["posterior", "probability"], *chances]
    if prediction := result.get("prediction"):
        shown = dict(list(prediction["bayes"].items())[:_MOST_LABELS])
        header = [interval if isinstance(value, list) else key for key, value in shown.items()]
        yield [
            ["next observation", *header],
            *_rule_rows(prediction, shown, _predicted_digits(result)),
        ]
    if scores := result.get("scores"):
        keys = sorted(scores["bayes"])
        shown = {
            r: {k: math.inf if v is None else v for k, v in s.items()} for r, s in scores.items()
        }
        yield [["score (lower is better)", *keys], *_rule_rows(shown, keys, 4)]
        shares = [[name, show(share, 4)] for name, share in result["coverage"].items()]
        yield [[f"{interval} holds the truth", "share of histories"], *shares]


def _predicted_digits(result: ResultJson) -> int:
    error = _error(result, "quantile")
    return min(5, max(3, 1 - math.floor(math.log10(error)))) if error else 5


def _rule_rows(by_rule: ResultJson, keys: Collection[str], digits: int) -> list[list[str]]:
    def cell(value: Any) -> str:
        return interval_text(value, digits) if isinstance(value, list) else show(value, digits)

    return [[RULE_NAMES[rule], *(cell(its[key]) for key in keys)] for rule, its in by_rule.items()]


def warnings(result: ResultJson) -> list[ResultJson]:
    """A result stored by 0.1.0 has the checks that could not be made only in a list of their own."""
    unchecked = ({"code": "unchecked", "message": text} for text in result["checks_not_made"])
    return [*result["warnings"], *(each for each in unchecked if each not in result["warnings"])]


def warning_codes(result: ResultJson) -> str:
    return " ".join(dict.fromkeys(warning["code"] for warning in warnings(result)))


def notes(result: ResultJson) -> list[str]:
    """How exact the numbers are, and whether they were checked."""
    found = []
    if "error" in result:
        error = result["error"]
        size = "under 0.0001" if error is not None and error < 1e-4 else f"up to {show(error, 2)}"
        found.append(f"Estimated error in a mean: {size} sd. Further digits are in result.json.")
    return found if result.get("checked", True) else [*found, UNCHECKED_NOTE]


def supported(result: ResultJson, name: str, key: str, digits: int) -> str:
    """One of a quantity's numbers, or its interval, to no more digits than its error allows."""
    quantity = result["posterior"][name]
    low, high = quantity["interval"]
    error, ruler = _error(result, _MEASURES[key]), quantity["sd"] or math.inf
    if low is not None and high is not None and (key not in ("mean", "sd") or not quantity["sd"]):
        ruler = min(ruler, (high - low) / 3)
    if key == "mode" and error:
        error = max(error, _MODE_ERROR)
    is_positive = key == "sd" or (low or 0) > 0
    values = quantity["interval"] if key == "interval" else [quantity.get(key, "")]
    return " to ".join(
        _rounded(each, digits, error * ruler, is_positive=is_positive) for each in values
    )


def show_chance(result: ResultJson, chance: float | None) -> str:
    return _rounded(chance, 4, _error(result, "probability"), is_positive=True)


def _error(result: ResultJson, measure: str) -> float:
    return float(result.get("errors", {}).get(measure) or 0)


def _rounded(value: Any, digits: int, error: float, *, is_positive: bool = False) -> str:
    """The last digit shown is the first that the error can change.

    A positive quantity keeps two, as the error of a small one is small in proportion.
    """
    if not isinstance(value, float) or not value or not 0 < error < math.inf:
        return show(value, digits)
    decimals, size = -math.floor(math.log10(error)), math.floor(math.log10(abs(value)))
    return show(round(value, max(decimals, 1 - size) if is_positive else decimals) + 0.0, digits)


def caption(result: ResultJson) -> str:
    rows, evidence = result["rows"], result["log_evidence"]
    said = f"log evidence {_rounded(evidence, 6, _error(result, 'log_evidence'))}"
    if evidence is None:
        said = "no evidence (the prior is improper)"
    return f"{rows:,} observation{'s' * (rows != 1)}, {said}"


def answer(result: ResultJson, name: str) -> str:
    """One quantity in a few words."""
    quantity = result["posterior"][name]
    if is_condition(result, name):
        return f"probability {show_chance(result, quantity['mean'])}"
    if is_label(quantity):
        if chances := quantity.get("probabilities"):
            return f"{quantity['mode']} (probability {show_chance(result, max(chances))})"
        return str(quantity["mode"])
    centre = "median" if quantity["mean"] is None else "mean"
    ends = supported(result, name, "interval", 6)
    return f"{centre} {supported(result, name, centre, 7)}, {show(100 * result['level'])}% interval {ends}"


def metrics(result: ResultJson) -> dict[str, float]:
    """Every summary that is a finite number, by names such as fleet/mean."""
    found: dict[str, Any] = {}

    def add(prefix: str, summary: ResultJson) -> None:
        for key, value in summary.items():
            if key == "interval" and isinstance(value, list):
                found[f"{prefix}/low"], found[f"{prefix}/high"] = value
            elif key != "tied_modes":
                found[f"{prefix}/{key}"] = value

    for name, quantity in result["posterior"].items():
        if is_label(quantity):
            found |= {f"{name}/{label}": p for label, p in label_chances(quantity)}
        else:
            add(name, {"mean": quantity["mean"]} if is_condition(result, name) else quantity)
    found["log_evidence"], found["error"] = result["log_evidence"], result.get("error")
    for rule, expected in result.get("prediction", {}).items():
        add(f"predict/{rule}", expected)
    for rule, scores in result.get("scores", {}).items():
        add(f"scores/{rule}", scores)
    add("coverage", result.get("coverage", {}))
    return {name: value for name, value in found.items() if isinstance(value, int | float)}
