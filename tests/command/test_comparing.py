"""The verdict and the ranking by evidence."""

import math

from project import QUIET, logged_runs

COUNTS = """\
space:
  m: {start: 0.05, stop: 30, points: 600}
prior: {kind: exponential, rate: 0.3}
likelihood: {kind: poisson, rate: m}
observations: [0, 1, 2, 3, 8]
"""


def test_runs_on_the_same_data_are_ranked_with_bayes_factors(project):
    project.write("counts.yaml", COUNTS)
    models = "likelihood={kind: poisson},{kind: geometric, p: 1 / (1 + m)},{kind: normal, sd: 3}"
    poisson, geometric, _ = project.results("-m", "counts.yaml", models, *QUIET)
    ranking = (
        project.run("-m", "counts.yaml", models, *QUIET)
        .stdout.partition("by evidence")[2]
        .partition("\n\n")[0]
    )
    factor = math.exp(geometric["log_evidence"] - poisson["log_evidence"])
    _, best, second = ranking.splitlines()
    assert "geometric" in best
    assert second.split()[-1] == f"{factor:.3g}"
    assert "normal" not in ranking  # A density is not comparable with a mass.


def test_runs_on_other_data_are_not_ranked(project):
    out = project.run("-m", "experiment=candy", *QUIET).stdout
    assert "truth.bag matters: the probability that bag is" in out
    assert "by evidence" not in out


def test_evidence_up_to_an_arbitrary_constant_is_not_ranked_against_the_rest(project):
    out = project.run("-m", "experiment=locomotive", "likelihood.first=1,unknown", *QUIET).stdout
    assert "by evidence" not in out


def test_paired_settings_are_judged_together(project):
    pairs = "sweep: [{prior.rate: 0.3, level: 0.5}, {prior.rate: 5, level: 0.8}]"
    out = project.run("-m", project.write("counts.yaml", COUNTS + pairs), *QUIET).stdout
    assert "prior.rate with level (changed together) matters" in out
    assert "drives these Bayes factors" not in out


def test_a_sweep_over_experiments_logs_each_under_its_own_name(stored):
    stored.run("-m", "experiment=locomotive,candy,coin-bias")
    runs = logged_runs(stored.uri)
    assert len({run.info.experiment_id for run in runs}) == 3
    assert len({run.data.tags["bayesrun.sweep"] for run in runs}) == 1


def test_data_files_of_one_name_are_told_apart(project):
    files = project.write("data/a/seen.csv", "60\n30"), project.write("data/b/seen.csv", "300\n400")
    sweep = f"observations={','.join(files)}", "prior=uniform,power-law"
    out = project.run("-m", "experiment=locomotive", *sweep, *QUIET).stdout
    assert "observations matters in all 2 comparisons" in out
    assert " a/seen.csv" in out
    assert "data/a" not in out.partition("Verdict")[0]
