"""A result's main numbers, worded once for the terminal, notebooks, MLflow and reports."""

import math
from collections.abc import Collection, Iterator, Mapping
from typing import Any, TypeAlias

from bayesrun.result_digits import supported
from bayesrun.text import show

ResultJson: TypeAlias = Mapping[str, Any]
"""The contents of result.json."""
RULE_NAMES = {"bayes": "Bayes", "map": "MAP", "ml": "maximum likelihood"}
_NOT_CHECKED = "No check was made of the grid or the prior (checks=false)."
_MOST_LABELS = 12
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
    result, interval = supported(result), f"{show(100 * result['level'])}% interval"
    numbers, chances = [], []
    for name, quantity in result["posterior"].items():
        if is_condition(result, name):
            chances.append([name, show(quantity["mean"], 4)])
        elif is_label(quantity):
            chances += [[f"{name} = {label}", show(p, 4)] for label, p in label_chances(quantity)]
        else:
            cells = [show(quantity.get(key, ""), digits) for key, digits in _DIGITS.items()]
            numbers.append([name, *cells, interval_text(quantity["interval"])])
    if numbers:
        yield [["posterior", *_DIGITS, interval], *numbers]
    if chances:
        yield [["posterior", "probability"], *chances]
    if prediction := result.get("prediction"):
        shown = dict(list(prediction["bayes"].items())[:_MOST_LABELS])
        header = [interval if isinstance(value, list) else key for key, value in shown.items()]
        yield [["next observation", *header], *_rule_rows(prediction, shown, 5)]
    if scores := result.get("scores"):
        keys = sorted(scores["bayes"])
        shown = {
            r: {k: math.inf if v is None else v for k, v in s.items()} for r, s in scores.items()
        }
        yield [["score (lower is better)", *keys], *_rule_rows(shown, keys, 4)]
        shares = [[name, show(share, 4)] for name, share in result["coverage"].items()]
        yield [[f"{interval} holds the truth", "share of histories"], *shares]


def _rule_rows(by_rule: ResultJson, keys: Collection[str], digits: int) -> list[list[str]]:
    def cell(value: Any) -> str:
        return interval_text(value, digits) if isinstance(value, list) else show(value, digits)

    return [[RULE_NAMES[rule], *(cell(its[key]) for key in keys)] for rule, its in by_rule.items()]


def warnings(result: ResultJson) -> list[ResultJson]:
    """In a result stored by 0.1.0, checks that could not be made are only in their own list."""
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
    return found if result.get("checked", True) else [*found, _NOT_CHECKED]


def caption(result: ResultJson) -> str:
    rows, evidence = result["rows"], supported(result)["log_evidence"]
    said = f"log evidence {show(evidence)}"
    if evidence is None:
        said = "no evidence (the prior is improper)"
    return f"{rows:,} observation{'s' * (rows != 1)}, {said}"


def answer(result: ResultJson, name: str) -> str:
    """One quantity in a few words."""
    quantity = supported(result)["posterior"][name]
    if is_condition(result, name):
        return f"probability {show(quantity['mean'], 4)}"
    if is_label(quantity):
        if chances := quantity.get("probabilities"):
            return f"{quantity['mode']} (probability {show(max(chances), 4)})"
        return str(quantity["mode"])
    centre = "median" if quantity["mean"] is None else "mean"
    ends = interval_text(quantity["interval"])
    return f"{centre} {show(quantity[centre], 7)}, {show(100 * result['level'])}% interval {ends}"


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
