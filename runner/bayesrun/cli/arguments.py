"""The command line's arguments."""

import argparse
import re
from collections.abc import Sequence
from pathlib import Path
from typing import Any, NoReturn

from bayesrun import __version__
from bayesrun.command_request import Request
from bayesrun.errors import BayesrunError, suggest

COMMANDS = ("ui", "list", "init", "schema", "sync")
_USAGE = """bayesrun [FILE.yaml | experiment=NAME] [KEY=VALUE ...] [-m] [options]
       bayesrun ui [--port N] | list | init NAME | schema | sync [FOLDER]"""
_EPILOG = """commands:
  ui          open MLflow's UI on 127.0.0.1, at the latest comparison
  list        show the experiments, priors and likelihoods
  init NAME   write a commented starter NAME.yaml, or with experiment=OTHER a copy of that
  schema      print the JSON Schema of an experiment file
  sync        log the runs whose logging failed, or refill a deleted store

keys, beside those of an experiment file:
  tracking.enabled=false   keep result folders only
  tracking.uri=URI         default: $MLFLOW_TRACKING_URI, else outputs/mlflow.db
  jobs=N                   runs at once (default: all usable cores)
  hydra/launcher=NAME      joblib, submitit_slurm, or another of Hydra's launchers

examples:
  bayesrun -m experiment=locomotive
  bayesrun experiment=locomotive observations=serials.csv space.fleet.stop=auto
  bayesrun -m study.yaml prior=uniform,power-law space.fleet.stop=500,1000"""
_INFO = ["all", "config", "defaults", "defaults-tree", "plugins", "searchpath"]
_OUR_WAY = {
    **dict.fromkeys(["-cn", "--config-name"], "Give the file itself, or experiment=NAME."),
    **dict.fromkeys(["-cp", "--config-path"], "Use --config-dir for a folder of config groups."),
}


class _Parser(argparse.ArgumentParser):
    def error(self, message: str) -> NoReturn:
        raise BayesrunError(f"{message}. See bayesrun --help.")


def parser() -> argparse.ArgumentParser:
    found = _Parser(
        "bayesrun",
        usage=_USAGE,
        description="Exact Bayesian inference on a grid, from a YAML file, compared in MLflow.",
        epilog=_EPILOG,
        formatter_class=argparse.RawDescriptionHelpFormatter,
        allow_abbrev=False,
    )
    paths: dict[str, Any] = {"action": "append", "default": [], "type": Path}
    add = found.add_argument
    add("words", nargs="*", help=argparse.SUPPRESS)
    add(
        "-m", "--multirun", action="store_true", help="run each of KEY=A,B, or the file's own sweep"
    )
    add("--json", action="store_true", help="print one result object a line, and nothing else")
    add("--resume", action="store_true", help="skip the runs that have already finished")
    add("--plugin", **paths, metavar="FILE.py", help="load your own likelihoods or priors")
    add("--port", type=int, metavar="N", help="for ui (default: 5000, or else a free one)")
    add("--version", action="version", version=f"bayesrun {__version__}")
    add = found.add_argument_group("Hydra's options").add_argument
    add("-c", "--cfg", choices=["job", "hydra", "all"], help="print the composed config and stop")
    add("-p", "--package", metavar="KEY", help="with --cfg, print only this part")
    add("-cd", "--config-dir", **paths, metavar="DIR", help="look here before ./conf")
    add(
        "-i",
        "--info",
        nargs="?",
        const="all",
        choices=_INFO,
        metavar="TOPIC",
        help="Hydra's set-up",
    )
    add(
        "-sc", "--shell-completion", action="store_true", help='eval "$(bayesrun -sc install=bash)"'
    )
    add("--hydra-help", action="help", help=argparse.SUPPRESS)
    add("--resolve", "-r", "--run", action="store_true", help=argparse.SUPPRESS)
    return found


def parse_run(arguments: Sequence[str]) -> tuple[Request, argparse.Namespace]:
    """The request, and the flags, among which `command` is one of COMMANDS or None."""
    known = parser()
    flags, unknown = known.parse_known_intermixed_args(arguments)
    if unknown:
        flag = unknown[0].partition("=")[0]
        options = re.findall(r"(?<![\w-])--?[a-z][\w-]*", known.format_help())
        raise BayesrunError(
            f"There is no option {flag}. {_OUR_WAY.get(flag) or suggest(flag, options)}"
        )
    request = Request(flags.multirun, flags.resume, flags.plugin, flags.config_dir)
    request.add(flags.words)
    has_command = request.files and request.files[0] in COMMANDS
    flags.command = request.files.pop(0) if has_command else None
    return request, flags
