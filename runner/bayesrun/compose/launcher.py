"""Hands pieces of work to one of Hydra's own launchers, such as joblib or submitit."""

import shutil
import subprocess
from collections.abc import Callable, Sequence
from functools import partial
from pathlib import Path

from hydra.core.hydra_config import HydraConfig
from hydra.core.plugins import Plugins
from hydra.types import RunMode
from omegaconf import DictConfig

from bayesrun.compose.hydra_app import HydraApp
from bayesrun.compose.library import Library


def check_launcher(overrides: Sequence[str]) -> None:
    HydraApp(Library()).config(overrides, RunMode.MULTIRUN)


def launch(overrides: Sequence[str], pieces: Sequence[Callable[[], None]], folder: Path) -> None:
    """Returns when every piece has run. The launcher keeps its own files in `folder`."""
    app = HydraApp(Library())
    config = app.config([*overrides, f"hydra.sweep.dir='{_escaped(folder)}'"], RunMode.MULTIRUN)
    HydraConfig.instance().set_config(config)
    launcher = Plugins.instance().instantiate_launcher(
        hydra_context=app.context(config),
        task_function=partial(_run_piece, pieces),
        config=config,
    )
    for outcome in launcher.launch([[f"+piece={i}"] for i in range(len(pieces))], 0):
        _ = outcome.return_value  # Raises what the piece raised.


def _run_piece(pieces: Sequence[Callable[[], None]], config: DictConfig) -> None:
    pieces[config.piece]()


def _escaped(folder: Path) -> str:
    return str(folder.absolute()).replace("'", r"\'")


def cancel_cluster_jobs(folder: Path) -> None:
    """submitit leaves its jobs queued when it is stopped. It names a script after each."""
    scripts = folder.glob(".submitit/*/*_submission.sh")
    ids = sorted({script.name.partition("_")[0] for script in scripts})
    if ids and shutil.which("scancel"):
        subprocess.run(["scancel", *ids], capture_output=True, timeout=20, check=False)
