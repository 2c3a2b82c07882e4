"""Whatever was read, a run's folder draws it and runs again to the same numbers."""

from pathlib import Path

import pytest

import bayesrun
from bayesrun import yaml_text
from rows.lifetimes import RATES, experiment

CASES = {
    "open ends": (
        "low,high\n2,10\n30,Inf\n7,7\n,5\nNA,NA\n",
        [{"between": ["low", "high"]}, {"between": ["low", None]}],
        {},
    ),
    "dates": (
        "joined,left\n25/01/2026,2026-04-01\n17/02/2026,\n,2026-05-01\n01/03/2026,2026-03-04\n",
        {
            "observed": "days(where(missing(left), '2026-12-31', left) - joined)",
            "censored": "missing(left)",
            "rate": "rate * (1 + days(joined - '2026-01-01') / 100)",
        },
        {},
    ),
    "durations": ("wait\n00:01:30.25\n350 ns\n", {"observed": "seconds(wait)"}, {}),
    "an empty row that would count": (
        "keep,usable\n1,4\n,9\n1,\n0,3\n",
        {"observed": "where(missing(usable), 20, usable)"},
        {"where": "keep == 1"},
    ),
    "covariates that only some rows have": (
        "arm,dose,x\nc,,4\nt,1,9\nt,2,7\n,3,8\nc,,5\nt,4,1\n",
        [
            {"observed": "x", "where": "missing(dose) and arm == 'c'"},
            {"observed": "x", "where": "not missing(dose)", "rate": "rate * dose"},
        ],
        {},
    ),
    "a covariate with gaps": (
        "dose,x\n,4\n1,9\n2,7\n,5\n4,1\n",
        {"observed": "x", "rate": "rate * where(missing(dose), 1, dose)"},
        {},
    ),
    "a sum that is data": (
        "site,x\na,9\nb,3+\nc,8\nAll,20\n",
        {"observed": "x", "censored": "above or site == 'a'"},
        {"totals": [], "marks": {"above": "+"}},
    ),
    "inline marks": ({"values": [9, "13+"]}, {"censored": "above"}, {"marks": {"above": "+"}}),
}


@pytest.mark.filterwarnings("error::UserWarning")
@pytest.mark.parametrize("case", CASES)
def test_a_folder_runs_again_without_its_data_file(case):
    data, term, options = CASES[case]
    written = experiment(data, term, **options) | {"space": {"rate": RATES.tolist()}}
    Path("study.yaml").write_text(yaml_text.dumps(written))
    first = bayesrun.run("study.yaml", "tracking.enabled=false")[0].to_dict()
    Path("data.csv").unlink(missing_ok=True)
    again = bayesrun.run(f"{first['folder']}/experiment.yaml", "tracking.enabled=false")[
        0
    ].to_dict()
    for key in ("rows", "log_evidence", "posterior"):
        assert again[key] == first[key]


def test_a_list_of_files_is_relative_to_the_experiment(project):
    project.write("study/a.csv", "x\n4\n")
    project.write("study/b1.csv", "x\n9\n")
    written = experiment({"file": ["a.csv", "b*.csv"]}) | {"space": {"rate": [1]}}
    study = project.write("study/study.yaml", yaml_text.dumps(written))
    (result,) = project.results(study, "tracking.enabled=false", "plots=false")
    assert result["log_evidence"] == -13
