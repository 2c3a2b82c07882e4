"""A real `mlflow server` as tracking.uri: up, down, and dying part-way."""

import itertools
import os
import socket
import ssl
import subprocess
import sys
from pathlib import Path

import pytest
import trustme

from bayesrun.tracking.address import shown, ui_address
from project import logged_runs, mlflow_client, statuses, wait_for
from servers import Proxy

pytestmark = pytest.mark.linux


def test_results_outlive_the_server_and_sync_logs_each_once(project, server):
    uri = f"tracking.uri=http://ada:s3cr3t-word@127.0.0.1:{server.port}"
    sweep = *project.troubled(), "-m", "likelihood.act=a,wait,b", "jobs=1", uri

    project.run("experiment=coin-bias", "plots=false", "tracking.enabled=false")
    down = project.run("experiment=locomotive", "plots=false", uri, fails=True)
    assert "the server is down" in down.stderr
    assert f"bayesrun sync tracking.uri=http://ada:***@127.0.0.1:{server.port}" in down.stderr
    assert "164.3056" in down.stdout

    server.start()
    project.write("hold", "")
    process = project.start(*sweep)
    wait_for(lambda: any(project.outputs.glob("study/*/*/.logged")))
    server.stop()
    (project.folder / "hold").unlink()
    said = "".join(process.communicate(timeout=120))
    assert process.returncode == 1
    assert "the server is down" in said
    assert len(project.finished_folders()) == 5

    server.start()
    synced = project.run("sync", uri).stdout
    assert f"Logged 4 runs from outputs to http://ada:***@127.0.0.1:{server.port}" in synced
    for marker in project.outputs.rglob(".logged"):
        marker.unlink()
    project.run("sync", uri)
    resumed = project.run(*sweep, "--resume").stdout
    assert f"{server.uri}/#/experiments/" in resumed
    assert "viewStateShareKey" in project.run("ui", uri).stdout

    runs, client = logged_runs(server.uri), mlflow_client(server.uri)
    assert sorted(run.info.run_name for run in runs) == ["a", "b", "locomotive", "wait"]
    assert {run.info.status for run in runs} == {"FINISHED"}
    assert len(logged_runs(server.uri, summaries=True)) == 1
    assert "result.json" in [found.path for found in client.list_artifacts(runs[0].info.run_id)]
    assert not (project.outputs / "mlflow.db").exists()
    written = b"".join(path.read_bytes() for path in project.outputs.rglob("*") if path.is_file())
    assert "s3cr3t" not in down.stdout + down.stderr + said + synced + resumed + repr(
        written
    ) + repr(runs)


def test_a_server_that_never_answers_is_given_up_on(project):
    with socket.create_server(("127.0.0.1", 0)) as silent:
        uri = f"http://127.0.0.1:{silent.getsockname()[1]}"
        done = project.run(
            "experiment=locomotive", "plots=false", env={"MLFLOW_TRACKING_URI": uri}, fails=True
        )
    assert "does not answer" in done.stderr
    assert len(project.finished_folders()) == 1


@pytest.mark.parametrize(
    "uri",
    [
        "postgresql://ada:hunter2@host/db",
        "https://ada:hun%40ter2@host",
        "https://ada:hunter2@x/y@host",
        "ada:hunter2@host:5000",
        "https://hunter2@host",
        "https://host?access_token=hunter2",
        "mysql://host/db?user=ada&password=hunter2",
    ],
)
def test_passwords_are_hidden_in_any_form_of_uri(uri):
    assert "ter2" not in shown(uri) + ui_address(uri)
    assert "host" in shown(uri)


def test_telemetry_is_off_whatever_the_environment_says(project):
    script = """
import bayesrun.tracking.run_logger
from mlflow import telemetry
print(telemetry.get_telemetry_client(), telemetry.utils.is_telemetry_disabled())
"""
    environment = {
        k: v for k, v in os.environ.items() if not k.startswith(("MLFLOW", "PYTEST", "CI"))
    }
    environment["MLFLOW_DISABLE_TELEMETRY"] = "false"
    assert (
        subprocess.check_output([sys.executable, "-c", script], env=environment, text=True)
        == "None True\n"
    )


ONE_RUN = "experiment=locomotive", "plots=false"
SWEEP = "-m", *ONE_RUN, "level=0.5,0.8,0.9"


def test_a_server_that_limits_requests_gets_every_run_once(project, server):
    requests_seen = itertools.count(1)
    with Proxy(server.start(), lambda _: 429 * (next(requests_seen) % 6 == 0)) as proxy:
        assert project.run(*SWEEP, f"tracking.uri={proxy.uri}").stderr == ""
    assert proxy.refused > 4
    assert statuses(server.uri) == ["FINISHED"] * 3
    assert len(logged_runs(server.uri, summaries=True)) == 1
    client = mlflow_client(server.uri)
    for run, folder in zip(logged_runs(server.uri), project.finished_folders(), strict=True):
        for path in folder.glob("[!.]*"):
            copy = client.download_artifacts(run.info.run_id, path.name, str(project.folder))
            assert Path(copy).read_bytes() == path.read_bytes()

    # If it never relents, no run stays RUNNING, and sync completes it.
    with Proxy(server, lambda path: 429 * ("log-batch" in path)) as proxy:
        env = {"MLFLOW_TRACKING_URI": proxy.uri, "MLFLOW_HTTP_REQUEST_MAX_RETRIES": "1"}
        assert "429 Too Many Requests" in project.run(*ONE_RUN, env=env, fails=True).stderr
    assert sorted(statuses(server.uri)) == ["FINISHED"] * 3 + ["KILLED"]
    project.run("sync", f"tracking.uri={server.uri}")
    assert statuses(server.uri) == ["FINISHED"] * 4

    # An experiment whose files lie in someone's project folder gets none of ours.
    theirs = server.folder / "project" / "outputs" / "mlflow-artifacts"
    client.create_experiment("theirs", theirs.as_uri())
    error = project.run(*ONE_RUN, "name=theirs", f"tracking.uri={server.uri}").stderr
    assert "yours were not copied there" in error
    assert not theirs.exists()


def test_an_untrusted_certificate_is_named_and_its_cure_works(project, server):
    signer, context = trustme.CA(), ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER)
    signer.issue_cert("127.0.0.1").configure_cert(context)
    with Proxy(server.start(), tls=context) as proxy:
        error = project.run(*ONE_RUN, f"tracking.uri={proxy.uri}", fails=True).stderr
        assert "certificate is not trusted" in error
        assert "MLFLOW_TRACKING_SERVER_CERT_PATH" in error
        assert "is down" not in error
        path = project.write("signer.pem", signer.cert_pem.bytes())
        env = {"MLFLOW_TRACKING_SERVER_CERT_PATH": path}
        project.run("sync", f"tracking.uri={proxy.uri}", env=env)
    assert statuses(server.uri) == ["FINISHED"]
    without_tls = f"tracking.uri={server.uri.replace('http', 'https')}"
    assert "no secure (TLS) connection" in project.run(*ONE_RUN, without_tls, fails=True).stderr
