"""What there is to choose from: as text for people, and as a JSON Schema for editors."""

import inspect
from typing import Any

from pydantic import BaseModel
from pydantic.json_schema import models_json_schema

from bayesrun.cli import terminal
from bayesrun.compose.hydra_app import HydraApp
from bayesrun.compose.library import SECTIONS, Library
from bayesrun.errors import BayesrunError
from bayesrun.model import observations, sections
from bayesrun.model.axis import RANGES, AxisSpec
from bayesrun.plugin import registry
from bayesrun.plugin.contract import Plugin, parameter_fields
from bayesrun.text import show

_ROLES: tuple[registry.Role, ...] = ("prior", "likelihood")


def _parameters(plugin: type[Plugin]) -> str:
    fields = plugin.model_fields
    return ", ".join(
        name if field.is_required() or field.default is None else f"{name}={show(field.default)}"
        for name, field in fields.items()
    )


def show_list(library: Library) -> None:
    rows, app = [["experiment=", "axes", "question"]], HydraApp(library)
    for name in sorted(library.options("experiment")):
        try:
            written = library.experiment(library.experiment_path(name))
            if "defaults" in written:
                written = app.compose({"experiment": name})
            space = library.expand("space", written.get("space"))
            axes = ", ".join(space) if isinstance(space, dict) else ""
            rows.append([name, axes, str(written.get("description", ""))])
        except BayesrunError as error:
            rows.append([name, "", str(error)])
    terminal.table(rows)
    for role in _ROLES:
        rows = [
            [kind, _parameters(plugin), inspect.cleandoc(plugin.__doc__ or "").partition("\n")[0]]
            for kind, plugin in sorted(registry.available(role).items())
        ]
        terminal.table([[f"{role} kind", "parameters", ""], *rows])
    named = [[f"{group}=", ", ".join(sorted(library.options(group)))] for group in SECTIONS]
    terminal.table([["group", "named options in conf/"], *named])


def schema() -> dict[str, Any]:
    plugins = {role: registry.available(role) for role in _ROLES}
    shapes: list[type[BaseModel]] = [
        sections.Outline,
        AxisSpec,
        sections.TermOptions,
        observations.InlineData,
        observations.DataFile,
        sections.Simulation,
        sections.Predict,
        *(plugin for found in plugins.values() for plugin in found.values()),
    ]
    references, document = models_json_schema([(shape, "validation") for shape in shapes])
    definitions = document["$defs"]

    def named(shape: type[BaseModel]) -> Any:
        return references[shape, "validation"]

    def body(shape: type[BaseModel]) -> Any:
        return definitions[named(shape)["$ref"].rpartition("/")[2]]

    def name_or(*options: Any) -> dict[str, Any]:
        return {"anyOf": [{"type": "string"}, *options]}

    for role, found in plugins.items():
        options = []
        for kind, plugin in found.items():
            shared = body(sections.TermOptions)["properties"] if role == "likelihood" else {}
            implied = parameter_fields(plugin) if role == "likelihood" else {}
            needed = [name for name in body(plugin).get("required", []) if name not in implied]
            properties = {"kind": {"const": kind}} | body(plugin)["properties"] | shared
            options.append(body(plugin) | {"properties": properties, "required": ["kind", *needed]})
        definitions[role] = name_or({"enum": list(found)}, *options)
    prior, term = ({"$ref": f"#/$defs/{role}"} for role in _ROLES)
    body(AxisSpec)["properties"]["prior"] = prior
    simulated = {"properties": {"simulate": named(sections.Simulation)}, "required": ["simulate"]}
    axis = {"anyOf": [named(AxisSpec), {"type": "array"}, {"enum": list(RANGES)}]}
    outline: dict[str, Any] = body(sections.Outline)
    outline["properties"] |= {
        "defaults": {"type": "array", "description": "Experiments to inherit from."},
        "space": name_or({"type": "object", "additionalProperties": axis}),
        "prior": prior,
        "likelihood": {"anyOf": [term, {"type": "array", "items": term}]},
        "observations": name_or(
            {"type": "array"},
            named(observations.InlineData),
            named(observations.DataFile),
            simulated | {"type": "object", "additionalProperties": False},
        ),
        "predict": named(sections.Predict),
        "sweep": {"type": ["object", "array"], "description": "The grid that -m runs."},
    }
    complete = {"anyOf": [{"required": outline.pop("required")}, {"required": ["defaults"]}]}
    header = {"$schema": "https://json-schema.org/draft/2020-12/schema"}
    return header | outline | complete | {"title": "bayesrun experiment", "$defs": definitions}
