"""The commands other than running: ui, list, init, schema and sync."""

import contextlib
import json
import shlex
import sys
from argparse import Namespace
from pathlib import Path

from bayesrun.cli import terminal
from bayesrun.cli.terminal import say
from bayesrun.command_request import DEFAULT_STORE, OUTPUTS, Request
from bayesrun.errors import BayesrunError
from bayesrun.tracking import address


def run(request: Request, flags: Namespace) -> int:
    takes_one = flags.command in ("init", "sync")
    is_init = flags.command == "init"
    originals = [text for text in request.overrides if is_init and text.startswith("experiment=")]
    if extra := request.files[takes_one:] + [o for o in request.overrides if o not in originals]:
        raise BayesrunError(f"bayesrun {flags.command} does not take {extra[0]!r}.")
    if flags.command == "sync":
        return _sync(request)
    if flags.command == "ui":
        _ui(request, flags.port)
    elif is_init:
        _init(request, originals[-1].partition("=")[2] if originals else None)
    else:
        from bayesrun.cli import catalogue
        from bayesrun.compose.library import Library
        from bayesrun.plugin import registry

        for path in request.plugins:
            registry.load_file(path)
        if flags.command == "list":
            catalogue.show_list(Library(request.conf_folders))
        else:
            print(json.dumps(catalogue.schema(), indent=2))
    return 0


def _ui(request: Request, port: int | None) -> None:
    from bayesrun.tracking.ui import serve

    def announce(link: str) -> None:
        say(link, "MLflow: ")
        if not address.is_server(request.uri):
            say("Press Ctrl-C to stop.")

    with contextlib.suppress(KeyboardInterrupt):
        serve(request.uri, port, announce, terminal.note)


def _init(request: Request, experiment: str | None) -> None:
    if not request.files:
        raise BayesrunError("Give a name, as in: bayesrun init study")
    name = request.files[0]
    path = Path(name if name.endswith((".yaml", ".yml")) else f"{name}.yaml")
    source = Path(__file__).with_name("starter.yaml")
    if experiment is not None:
        from bayesrun.compose.library import Library

        library = Library(request.conf_folders)
        library.experiment(source := library.experiment_path(experiment))
    text = source.read_bytes().replace(f"experiment={experiment}".encode(), b"THIS-FILE.yaml")
    try:
        path.parent.mkdir(parents=True, exist_ok=True)
        with path.open("xb") as file:
            file.write(text)
    except OSError as error:
        raise BayesrunError(
            f"Cannot write {path}: {error.strerror}. Choose another name."
        ) from None
    say(f"Wrote {path}. Run it with: bayesrun {shlex.quote(str(path))}")


def _sync(request: Request) -> int:
    from bayesrun.child_processes import collect_seldom
    from bayesrun.execution.folders import locked
    from bayesrun.tracking.recorder import Recorder
    from bayesrun.tracking.sync import unlogged

    collect_seldom()
    recorder = Recorder(request.uri, terminal.error, terminal.note)
    root = Path(request.files[0]) if request.files else OUTPUTS
    skipped: list[str] = []
    if address.sqlite_path(request.uri) == DEFAULT_STORE.absolute() and DEFAULT_STORE.exists():
        recorder.open_store()  # It may have moved, even if there is nothing to log.
    for sweep, entries in unlogged(root, request.uri, request.mlflow_experiment, skipped.append):
        try:
            with locked(sweep):
                for entry in entries:
                    recorder.log(entry)
        except BayesrunError as error:
            skipped.append(str(error))
    for reason in skipped:
        terminal.error(reason)
    receipt, target = recorder.receipt, address.shown(request.uri)
    if receipt.errors:
        say(receipt.cures, stream=sys.stderr)
    count = len(receipt.logged)
    say(f"Logged {count} run{'s' * (count != 1)} from {root} to {target}.")
    return 1 if receipt.errors or skipped else 0
