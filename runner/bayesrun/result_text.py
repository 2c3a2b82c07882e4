"""A result's main numbers, worded once for the terminal, notebooks, MLflow and reports."""

from collections.abc import Iterator, Mapping
from typing import Any, TypeAlias

from bayesrun.text import show

ResultJson: TypeAlias = Mapping[str, Any]
"""The contents of result.json."""
RULE_NAMES = {"bayes": "Bayes", "map": "MAP", "ml": "maximum likelihood"}
_MOST_LABELS = 12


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
    interval, posterior = f"{show(100 * result['level'])}% interval", result["posterior"]
    numbers = [
        [
            name,
            show(q["mean"], 7),
            show(q["sd"], 4),
            show(q["median"]),
            show(q.get("mode", "")),
            interval_text(q["interval"]),
        ]
        for name, q in posterior.items()
        if not is_label(q) and not is_condition(result, name)
    ]
    if numbers:
        yield [["posterior", "mean", "sd", "median", "mode", interval], *numbers]
    chances = []
    for name, quantity in posterior.items():
        if is_condition(result, name):
            chances.append([name, show(quantity["mean"], 4)])
        elif is_label(quantity):
            chances += [[f"{name} = {label}", show(p, 4)] for label, p in label_chances(quantity)]
    if chances:
        yield [["posterior", "probability"], *chances]
    if prediction := result.get("prediction"):
        keys = list(prediction["bayes"])[:_MOST_LABELS]
        is_interval = {key: isinstance(prediction["bayes"][key], list) for key in keys}
        yield [
            ["next observation", *(interval if is_interval[key] else key for key in keys)],
            *(
                [
                    RULE_NAMES[rule],
                    *(
                        interval_text(its[k], 5) if is_interval[k] else show(its[k], 5)
                        for k in keys
                    ),
                ]
                for rule, its in prediction.items()
            ),
        ]
    if scores := result.get("scores"):
        keys = sorted(scores["bayes"])
        rows = [
            [RULE_NAMES[rule], *(show(its[k], 4) for k in keys)] for rule, its in scores.items()
        ]
        yield [["score (lower is better)", *keys], *rows]
        shares = [[name, show(share, 4)] for name, share in result["coverage"].items()]
        yield [[f"{interval} holds the truth", "share of histories"], *shares]


def caption(result: ResultJson) -> str:
    rows, evidence = result["rows"], result["log_evidence"]
    said = (
        "no evidence (the prior is improper)"
        if evidence is None
        else f"log evidence {show(evidence)}"
    )
    return f"{rows:,} observation{'s' * (rows != 1)}, {said}"


def answer(result: ResultJson, name: str) -> str:
    """One quantity in a few words."""
    quantity = result["posterior"][name]
    if is_condition(result, name):
        return f"probability {show(quantity['mean'], 4)}"
    if is_label(quantity):
        chance = max(quantity.get("probabilities", ()), default=None)
        return f"{quantity['mode']}" + (
            "" if chance is None else f" (probability {show(chance, 4)})"
        )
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
    found["log_evidence"] = result["log_evidence"]
    for rule, expected in result.get("prediction", {}).items():
        add(f"predict/{rule}", expected)
    for rule, scores in result.get("scores", {}).items():
        add(f"scores/{rule}", scores)
    add("coverage", result.get("coverage", {}))
    return {name: value for name, value in found.items() if isinstance(value, int | float)}
