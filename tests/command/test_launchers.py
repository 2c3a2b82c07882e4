"""Every way of running a sweep gives the same results."""

import os
from pathlib import Path

import pytest

from project import logged_runs

SWEEP = "-m", "experiment=candy", "observations.simulate.seed=range(5)", "plots=false"


def numbers(results):
    return [result | {"folder": ""} for result in results]


@pytest.fixture
def serial(stored):
    return numbers(stored.results(*SWEEP, "jobs=1", "tracking.enabled=false"))


@pytest.mark.parametrize(
    "how", ["jobs=3", "hydra/launcher=joblib", "hydra/launcher=submitit_local jobs=2"]
)
def test_parallel_results_equal_serial_ones(stored, serial, how):
    assert numbers(stored.results(*SWEEP, *how.split())) == serial
    assert [run.info.status for run in logged_runs(stored.uri)] == ["FINISHED"] * 5


@pytest.mark.linux
def test_resume_makes_good_a_worker_that_joblib_lost(stored):
    arguments = (
        *stored.troubled(),
        "-m",
        "likelihood.act=a,die,b",
        "hydra/launcher=joblib",
        "hydra.launcher.n_jobs=2",
    )
    assert "--resume" in stored.run(*arguments, fails=True).stderr
    stored.write("spare", "")
    stored.run(*arguments, "--resume")
    assert [run.info.status for run in logged_runs(stored.uri)] == ["FINISHED"] * 3


@pytest.mark.linux
def test_a_sweep_on_a_real_slurm_cluster(needs, stored, serial, tmp_path):
    needs("slurmctld", "slurmd", "munged", "ip", "unshare")
    if os.geteuid() and not os.environ.get("CI"):
        pytest.skip("needs root")
    script = Path(__file__).with_name("one_node_slurm.sh")
    (state := tmp_path / "slurm").mkdir()
    cluster = ["unshare", "--net", "bash", str(script), str(state)]
    launcher = "hydra/launcher=submitit_slurm", "hydra.launcher.timeout_min=5", "jobs=2"
    assert numbers(stored.results(*SWEEP, *launcher, prefix=cluster)) == serial
    assert (state / "jobs.log").read_text().count("JobState=COMPLETED") == 2
    assert [run.info.status for run in logged_runs(stored.uri)] == ["FINISHED"] * 5
