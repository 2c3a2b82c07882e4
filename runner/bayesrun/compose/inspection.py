"""Hydra's options that describe a configuration without running it."""

from argparse import ArgumentParser, Namespace
from typing import Any

from omegaconf import OmegaConf

from bayesrun import yaml_text
from bayesrun.command_request import Request
from bayesrun.compose.hydra_app import PRIMARY
from bayesrun.compose.library import GROUPS
from bayesrun.compose.runs import Composer
from bayesrun.errors import BayesrunError, suggest


def show(request: Request, flags: Namespace) -> None:
    if flags.shell_completion:
        # Completion builds Hydra's own parser, whose lazy help text Python 3.14 rejects.
        ArgumentParser._check_help = lambda *_: None  # type: ignore[attr-defined, unused-ignore]
        try:
            Composer([], [], request.conf_folders).app.hydra.shell_completion(PRIMARY, flags.words)
        except ValueError as error:
            raise BayesrunError(str(error)) from None
        return
    composer = Composer(request.files, request.overrides, request.conf_folders)
    choices = composer.choices(request.multirun)
    if flags.info:
        names = {k: v for k, v in choices[0].values.items() if k in GROUPS and isinstance(v, str)}
        chosen = composer.app.group_overrides(names)
        composer.app.hydra.show_info(flags.info, PRIMARY, chosen + request.hydra_overrides)
        return
    documents = []
    for choice in choices:
        config: Any = {} if flags.cfg == "hydra" else composer.mapping(choice)
        if flags.cfg != "job":
            config["hydra"] = OmegaConf.to_container(
                composer.app.config(request.hydra_overrides).hydra
            )
        for key in flags.package.split(".") if flags.package else ():
            if not isinstance(config, dict) or key not in config:
                hint = suggest(key, config if isinstance(config, dict) else ())
                raise BayesrunError(f"--package: there is no {key!r}. {hint}")
            config = config[key]
        documents.append(yaml_text.dumps(config if isinstance(config, dict) else {key: config}))
    print("---\n".join(documents), end="")
