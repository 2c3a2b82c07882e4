"""Drives the installed command as a user would."""

import contextlib
import csv
import json
import os
import re
import socket
import subprocess
import sys
import textwrap
import time
from pathlib import Path

import psutil

ROOT = Path(__file__).parents[1]
COMMAND = str(Path(sys.executable).with_name("bayesrun"))
QUIET = ("tracking.enabled=false", "plots=false")
LOCOMOTIVE = """\
space:
  fleet: {start: 1, stop: 1000, step: 1}
likelihood: uniform-serial
observations: [60, 30, 90]
"""
# A likelihood that misbehaves on request. It waits while a file named `hold` exists.
TROUBLE = """\
import os, pathlib, sys, time
import numpy as np
from bayesrun.plugin import Likelihood, Positive

class Trouble(Likelihood):
    kind = "trouble"
    rate: Positive
    act: str = "fine"

    def log_density(self, x):
        print("chatter from a plugin")
        while self.act == "wait" and pathlib.Path("hold").exists():
            pathlib.Path("waiting").touch()
            time.sleep(0.02)
        if self.act == "die" and not pathlib.Path("spare").exists():
            os.kill(os.getpid(), 9)
        if self.act == "exit":
            sys.exit(0)
        if self.act == "raise":
            raise RuntimeError("the plugin broke")
        return np.log(self.rate) - self.rate * x
"""
TROUBLED = """\
space:
  rate: {start: 0.1, stop: 5, points: 50}
likelihood: trouble
observations: [1, 2]
plots: false
"""


def wait_for(condition, seconds=90):
    deadline = time.monotonic() + seconds
    while not (found := condition()):
        assert time.monotonic() < deadline, "gave up waiting"
        time.sleep(0.01)
    return found


def free_port():
    with socket.create_server(("127.0.0.1", 0)) as probe:
        return probe.getsockname()[1]


def is_listening(port):
    with socket.socket() as probe:
        return probe.connect_ex(("127.0.0.1", port)) == 0


def family(process):
    with contextlib.suppress(psutil.Error):
        parent = psutil.Process(process.pid)
        return [parent, *parent.children(recursive=True)]
    return []


def is_alive(member):
    with contextlib.suppress(psutil.Error):
        return member.is_running() and member.status() != psutil.STATUS_ZOMBIE
    return False


def kill_family(process):
    for member in family(process) if process.poll() is None else ():
        with contextlib.suppress(psutil.Error):
            member.kill()
    process.communicate()


def read_csv(path):
    with Path(path).open(newline="", encoding="utf-8") as file:
        return list(csv.DictReader(file))


def mlflow_client(uri):
    from mlflow import MlflowClient

    return MlflowClient(uri)


def logged_runs(uri, *, summaries=False):
    client = mlflow_client(uri)
    runs = client.search_runs([found.experiment_id for found in client.search_experiments()])
    chosen = [run for run in runs if ("bayesrun.summary" in run.data.tags) == summaries]
    return sorted(chosen, key=lambda run: run.data.tags["bayesrun.run"])


def statuses(uri):
    return [run.info.status for run in logged_runs(uri)]


def artifact_names(uri, run):
    return [found.path for found in mlflow_client(uri).list_artifacts(run.info.run_id)]


class Project:
    def __init__(self, folder):
        self.folder, self.outputs = folder, folder / "outputs"
        self.uri = f"sqlite:///{self.outputs / 'mlflow.db'}"
        self._processes = []

    def write(self, name, text):
        path = self.folder / name
        path.parent.mkdir(parents=True, exist_ok=True)
        path.write_bytes(text if isinstance(text, bytes) else textwrap.dedent(text).encode())
        return name

    def troubled(self):
        return self.write("study.yaml", TROUBLED), "--plugin", self.write("trouble.py", TROUBLE)

    def start(self, *arguments, env=None, prefix=(), **options):
        process = subprocess.Popen(
            [*prefix, COMMAND, *arguments],
            cwd=self.folder,
            env=os.environ | (env or {}),
            stdout=subprocess.PIPE,
            stderr=subprocess.PIPE,
            encoding="utf-8",
            **options,
        )
        self._processes.append(process)
        return process

    def run(self, *arguments, fails=False, may_lack_files=False, **options):
        process = self.start(*arguments, **options)
        out, err = process.communicate(timeout=240)
        assert (process.returncode != 0) == fails, out + err
        assert "Traceback" not in err
        assert may_lack_files or "could not be made" not in err
        return subprocess.CompletedProcess(arguments, process.returncode, out, err)

    def results(self, *arguments, **options):
        out = self.run("--json", *arguments, **options).stdout
        return [json.loads(line) for line in out.splitlines()]

    def finished_folders(self):
        found = self.outputs.glob("[!.]*/[0-9]*/**/result.json")
        return sorted(
            path.parent for path in found if not re.search(r"[.]partial|mlflow-", str(path))
        )

    def end_processes(self):
        for process in self._processes:
            if process.poll() is None:
                kill_family(process)
