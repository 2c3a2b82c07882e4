"""What a Hydra user types gives the config that plain Hydra composes from the same files."""

import pytest
from hydra import compose, initialize_config_dir
from omegaconf import OmegaConf

from bayesrun import BayesrunError
from bayesrun.cli.arguments import parse_run
from bayesrun.compose.launcher import check_launcher
from bayesrun.compose.runs import Composer

FILES = {
    "base": """
        defaults: [{/prior: flat}, _self_]
        space: {shape: {start: 1, stop: 5, points: 9}}
        likelihood: {kind: weibull, observed: t, scale: 3, censored: running}
        derived: {double: 2 * shape}
        level: 0.8
        """,
    "own-last": "{defaults: [base, _self_], level: 0.5, derived: {half: shape / 2}}",
    "own-first": "{defaults: [_self_, base], level: 0.5, derived: {half: shape / 2}}",
    "other-prior": "defaults: [base, {override /prior: steep}]",
    "tuned-choice": "{defaults: [base, _self_, {override /prior: steep}], prior: {alpha: 3}}",
    "two-parents": "{defaults: [own-last, extra, _self_], description: 'to ${space.shape.stop}'}",
    "extra": "{level: 0.7, derived: {same: '${.double}', top: 'shape > ${space.shape.start}'}}",
    "axis-prior": "defaults: [base, {/prior@_global_.space.shape.prior: steep}, _self_]",
    "by-path": "defaults: [/experiment/base, _self_]",
    "01": "{defaults: [base, _self_], level: 0.01}",
    "1": "{defaults: [base, _self_], level: 0.1}",
}


@pytest.fixture(autouse=True)
def files(project):
    project.write("conf/config.yaml", "defaults: [{experiment: null}]")
    project.write("conf/prior/flat.yaml", "kind: uniform")
    project.write("conf/prior/steep.yaml", "{kind: power-law, alpha: 2}")
    for name, text in FILES.items():
        project.write(f"conf/experiment/{name}.yaml", f"# @package _global_\n{text}")


def ours(*overrides):
    composer = Composer([], overrides, [])
    (choice,) = composer.choices(multirun=False)
    return {key: value for key, value in composer.mapping(choice).items() if key != "name"}


@pytest.mark.parametrize("experiment", [f"'{name}'" for name in FILES if name != "extra"])
@pytest.mark.parametrize(
    "overrides",
    [
        [],
        ["+likelihood={kind:weibull,observed:hours}"],
        ["likelihood={scale:4}", "+derived={triple:3*shape}"],
        ["space={shape:{stop:7}}", "~likelihood.censored"],
        ["prior=steep", "level=0.9"],
        ["likelihood={scale:4}", "likelihood={observed:hours}"],
        ["space.shape.stop=6", "space={shape:{stop:7}}"],
        ["space={shape:{stop:7}}", "space.shape.stop=6"],
        ["space.shape={start:2,stop:6}", "space={shape:{stop:7}}"],
        ["likelihood.scale=2", "likelihood={kind:weibull,scale:4}"],
        ["++level=0.3", "level=0.4", "++description=${level}"],
        ["+observations=[1,2.5,1e3,inf,null,TRUE,a b,'060',[x],{k:v}]"],
        [r"++description=a\,b\=c", "+derived.quoted='a, b'", '+derived.nested="it\\"s"'],
    ],
)
def test_the_same_config(project, experiment, overrides):
    typed = [f"experiment={experiment}", *overrides]
    with initialize_config_dir(str(project.folder / "conf"), version_base="1.3"):
        plain = OmegaConf.to_container(compose("config", typed), resolve=True)
    found = ours(*typed)
    if "prior=steep" in overrides:  # Our rule: a name replaces the section whole.
        plain["prior"] = {"kind": "power-law", "alpha": 2}
    assert found == plain


def test_a_name_that_looks_like_a_number_stays_as_typed():
    assert ours("experiment=01")["level"] == 0.01
    swept = Composer([], ["experiment=choice(01,1)"], [])
    assert [swept.mapping(each)["level"] for each in swept.choices(multirun=True)] == [0.01, 0.1]


def test_an_override_beats_the_files_listed_after_it(project):
    project.write("conf/experiment/early.yaml", "defaults: [{override /prior: steep}, base]")
    assert ours("experiment=early")["prior"]["kind"] == "power-law"


def test_another_kind_replaces_the_section():
    assert ours("experiment=base", "likelihood={kind:poisson}")["likelihood"] == {"kind": "poisson"}


def test_a_file_may_be_inherited_twice_but_not_by_itself(project):
    project.write("conf/experiment/both.yaml", "defaults: [own-last, other-prior]")
    assert ours("experiment=both")["prior"]["kind"] == "power-law"
    project.write("conf/experiment/extra.yaml", "defaults: [two-parents]")
    with pytest.raises(BayesrunError, match="lead back"):
        ours("experiment=two-parents")


def test_an_option_of_a_data_file_may_be_typed_before_the_file():
    found = ours("experiment=candy", "observations.sheet=2", "observations.file=a.xlsx")
    assert found["observations"] == {"file": "a.xlsx", "sheet": 2}


def test_long_lists_can_still_be_indexed():
    values = f"observations.values={list(range(1000))}"
    found = ours(
        "experiment=base", values, "observations.values.7=70", "level=${observations.values[7]}"
    )
    assert found["level"] == found["observations"]["values"][7] == 70


@pytest.mark.parametrize(
    ("attempt", "our_way"),
    [
        (lambda: parse_run(["--config-name", "study"]), "experiment=NAME"),
        (lambda: parse_run(["--config-path=conf"]), "--config-dir"),
        (lambda: check_launcher(["hydra/launcher=mine"]), "hydra.launcher.KEY=VALUE"),
        (lambda: ours("experiment=base", "prior=steeper"), "prior=NAME prior.KEY=VALUE"),
        (lambda: ours("experiment=base", "prior=moved"), "space.shape.prior=moved"),
    ],
)
def test_what_we_do_not_do_is_refused_with_our_way(project, attempt, our_way):
    project.write("conf/hydra/launcher/mine.yaml", "{defaults: [joblib], n_jobs: 2}")
    project.write("conf/prior/steeper.yaml", "{defaults: [steep], alpha: 3}")
    project.write("conf/prior/moved.yaml", "# @package space.shape.prior\nkind: uniform")
    with pytest.raises(BayesrunError, match=our_way):
        attempt()
