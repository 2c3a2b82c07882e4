"""What a Hydra user types gives the config that plain Hydra composes from the same files."""

import pytest
from hydra import compose, initialize_config_dir
from omegaconf import OmegaConf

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


@pytest.mark.parametrize("experiment", ["base", "own-last", "own-first", "other-prior", "'01'"])
@pytest.mark.parametrize(
    "overrides",
    [
        [],
        ["+likelihood={kind:weibull,observed:hours}"],
        ["likelihood={scale:4}", "+derived={triple:3*shape}"],
        ["space={shape:{stop:7}}", "~likelihood.censored"],
        ["prior=steep", "level=0.9"],
    ],
)
def test_the_same_config(project, experiment, overrides):
    typed = [f"experiment={experiment}", *overrides]
    with initialize_config_dir(str(project.folder / "conf"), version_base="1.3"):
        plain = OmegaConf.to_container(compose("config", typed))
    assert ours(*typed) == plain


def test_a_name_that_looks_like_a_number_stays_as_typed():
    assert ours("experiment=01")["level"] == 0.01


def test_an_override_beats_the_files_listed_after_it(project):
    project.write("conf/experiment/early.yaml", "defaults: [{override /prior: steep}, base]")
    assert ours("experiment=early")["prior"]["kind"] == "power-law"


def test_another_kind_replaces_the_section():
    assert ours("experiment=base", "likelihood={kind:poisson}")["likelihood"] == {"kind": "poisson"}
