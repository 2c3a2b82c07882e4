"""Config groups, overrides, inheritance and sweeps, as far as the planned runs."""

import pytest

from bayesrun import BayesrunError, infer
from bayesrun.cli.arguments import parse_run
from bayesrun.execution.plan import plan
from project import LOCOMOTIVE


def planned(*arguments):
    return plan(parse_run(arguments)[0])


def mapping(*arguments):
    (job,) = planned(*arguments)
    return job.mapping


def mean(*arguments):
    return infer(mapping(*arguments)).to_dict()["posterior"]["fleet"]["mean"]


def refusal(*arguments):
    with pytest.raises(BayesrunError) as caught:
        planned(*arguments)
    return str(caught.value)


@pytest.fixture(autouse=True)
def study(project):
    return project.write("study.yaml", LOCOMOTIVE + "prior: {kind: power-law, alpha: 2}\n")


def test_a_name_replaces_an_inline_section_whole():
    assert mapping("study.yaml", "prior=uniform")["prior"] == {"kind": "uniform"}


@pytest.mark.parametrize("order", [1, -1])
def test_a_key_tunes_the_chosen_option_in_any_order(order):
    arguments = ["experiment=locomotive", "prior=power-law", "prior.alpha=0"][::order]
    assert mean(*arguments) == pytest.approx(164.3056, abs=5e-5)


def test_the_single_sighting_is_shipped():
    assert mean("experiment=locomotive", "observations=one-train") == pytest.approx(
        333.4199, abs=5e-5
    )


def test_groups_alone_make_an_experiment():
    groups = "space=fleet", "likelihood=uniform-serial", "observations=three-trains"
    assert mean(*groups) == pytest.approx(164.3056, abs=5e-5)


@pytest.mark.parametrize(
    ("override", "section", "expected"),
    [
        ("observations.values=[060,1e2]", "observations", {"values": [60, 100]}),
        ("observations={values:{x:[5]}}", "observations", {"values": {"x": [5]}}),
        ("space.fleet.stop=1_000", "space", {"fleet": {"start": 1, "stop": 1000, "step": 1}}),
        ("space.fleet.points=9", "space", {"fleet": {"start": 1, "stop": 1000, "points": 9}}),
        ("space.fleet.values=[95,99]", "space", {"fleet": {"values": [95, 99]}}),
        ("derived.big=where(fleet > 99, 1, 0)", "derived", {"big": "where(fleet > 99, 1, 0)"}),
        ("derived.top=fleet==90", "derived", {"top": "fleet==90"}),
        ("description='Größe, ~roughly'", "description", "Größe, ~roughly"),
        ("name=Züge", "name", "Züge"),
        ("description=costs ${ each", "description", "costs ${ each"),
        ("derived.mass[kg]=fleet", "derived", {"mass[kg]": "fleet"}),
        ("+level=0.8", "level", 0.8),
        ("name=up-to-${space.fleet.stop}", "name", "up-to-1000"),
        ("~prior.alpha", "prior", {"kind": "power-law"}),
    ],
)
def test_overrides(override, section, expected):
    assert mapping("study.yaml", override)[section] == expected


def test_the_users_conf_comes_before_the_shipped_one(project):
    project.write("conf/prior/power-law.yml", "kind: power-law\nalpha: 3\n")
    project.write("conf/experiment/größe.yaml", LOCOMOTIVE)
    assert mapping("experiment=größe", "prior=power-law")["prior"]["alpha"] == 3


def test_an_axis_prior_is_swept_by_name(project):
    project.write("conf/prior/wide.yaml", "{kind: normal, mean: 100, sd: 500}")
    jobs = planned("-m", "study.yaml", "~prior", "space.fleet.prior=uniform,wide")
    assert [job.mapping["space"]["fleet"]["prior"]["kind"] for job in jobs] == ["uniform", "normal"]


def test_inheritance_merges_keys_but_not_name_or_sweep(project):
    project.write(
        "child.yaml", "defaults: [locomotive]\nspace: {fleet: {stop: 2000}}\nprior: power-law"
    )
    (job,) = planned("-m", "child.yaml")
    assert job.record.experiment == "child"
    assert mean("child.yaml") == pytest.approx(133.9975, abs=5e-5)


def test_inheritance_never_mixes_kinds_or_forms_of_data(project):
    project.write("seen.csv", "60\n")
    project.write(
        "child.yaml", "defaults: [study]\nprior: {kind: uniform}\nobservations: {file: seen.csv}"
    )
    assert mean("child.yaml") == pytest.approx(333.4199, abs=5e-5)


def test_a_file_can_inherit_the_shipped_experiment_of_its_name(project):
    project.write("conf/experiment/locomotive.yaml", "defaults: [locomotive]\nlevel: 0.5")
    assert mapping("experiment=locomotive")["level"] == 0.5


def test_data_paths_are_relative_to_whatever_names_them(project):
    project.write("sub dir/seen.csv", "60\n")
    project.write("seen.csv", "60\n30\n90\n")
    project.write("sub dir/étude.yml", "defaults: [locomotive]\nobservations: {file: seen.csv}")
    assert mean("sub dir/étude.yml") == pytest.approx(333.4199, abs=5e-5)
    assert mean("sub dir/étude.yml", "observations=seen.csv") == pytest.approx(164.3056, abs=5e-5)


@pytest.mark.parametrize(
    ("arguments", "count"),
    [
        (["experiment=locomotive"], 8),
        (["experiment=locomotive", "prior=uniform"], 5),
        (["experiment=locomotive", "space.fleet.stop=700"], 2),
        (["experiment=locomotive", "prior=uniform,power-law", "space.fleet.stop=500,600,700"], 6),
        (["experiment=locomotive", "space.fleet.stop=range(100,500,100)"], 4),
        (["experiment=locomotive", "space.fleet.stop=500,500,5e2"], 1),
        (["experiment=locomotive", "observations=glob(*-train*)"], 2),
        (["experiment=locomotive", "observations.values=[60],[60,30]"], 2),
        (["experiment=locomotive,study.yaml", "space.fleet.stop=500"], 2),
        (["experiment=candy"], 5),
        (["experiment=candy", "observations.simulate.seed=3"], 5),
        (["experiment=candy", "observations.simulate.truth=prior"], 1),
        (["experiment=candy", "observations.simulate.truth={bag:h2}"], 1),
        (["experiment=locomotive", "space.fleet={start:1,stop:100,step:1}"], 2),
        (["experiment=candy", "observations=ten-limes"], 1),
    ],
)
def test_sweeps(arguments, count):
    assert len(planned("-m", *arguments)) == count


@pytest.mark.parametrize(
    ("arguments", "words"),
    [
        (["experiment=locomotiv"], ["Did you mean 'locomotive'"]),
        (["missing.yaml"], ["missing.yaml", "No such file"]),
        (["study.yaml", "prior=powerlaw"], ["Did you mean 'power-law'"]),
        (["study.yaml", "observations=three-train"], ["Did you mean 'three-trains'"]),
        (["study.yaml", "space.flete.stop=5"], ["Did you mean 'fleet'"]),
        (["study.yaml", "prior=uniform,power-law"], ["-m"]),
        (["study.yaml", "levle=0.8", "prior.alhpa=1"], ["study.yaml", "'level'", "'alpha'"]),
        (["-m", "study.yaml", "level=0.5,1.5"], ["level=1.5", "No run was started"]),
        (["-m", "study.yaml", "level=range(1e9)"], ["10,000 runs"]),
        (["-m", "study.yaml", "a=range(200)", "b=range(200)"], ["10,000 runs"]),
        (["study.yaml", "name=${space.flete.stop}"], ["Did you mean 'space.fleet.stop'"]),
        (["study.yaml", "name=${description}", "description=${name}"], ["circle"]),
        (["experiment=ab-test", "likelihood.p=a"], ["likelihood.0.p"]),
        (["study.yaml", "tracking.enable=false"], ["'tracking.enabled'"]),
        (["study.yaml", "prior={alpha:'???'}"], ["prior.alpha: '???'"]),
        (["study.yaml", "prior="], ["needs a name"]),
        (["-m", "study.yaml", "sweep={experiment:[candy]}"], ["-m experiment=A,B"]),
        (["-m", "experiment=candy", "observations=7"], ["must be a list"]),
        (["study.yaml", "space=[1]", "space.0.x=1"], ["space"]),
        (["study.yaml", "observations=~nobody-here/x.csv"], ["x.csv"]),
        (["study.yaml", "--config-dir", "cnof"], ["no folder cnof"]),
        (["study.yaml", "hydra.mode=MULTIRN"], ["Did you mean 'MULTIRUN'"]),
        (["study.yaml", "jobs=0"], ["jobs"]),
        (["study.yaml", "--resum"], ["'--resume'"]),
        (["study.yaml", "hydra.run.dir=/tmp"], ["outputs"]),
    ],
)
def test_refusals_name_the_cause(arguments, words):
    message = refusal(*arguments)
    assert [word for word in words if word not in message] == []


@pytest.mark.parametrize(
    ("extra", "word"),
    [
        ("hydra: {callbacks: {x: {_target_: builtins.open}}}", "hydra"),
        ("hydra: {sweeper: {params: {level: '0.5,0.9'}}}", "sweep:"),
        ("tracking: {uri: elsewhere}", "tracking"),
        ("prior: {_target_: os.system}", "_target_"),
        ("name: ${oc.env:HOME}", "oc.env"),
        ("name: '${${description}:HOME}'", "nested"),
        ("sweep: {tracking.uri: [elsewhere]}", "tracking"),
        ("sweep: [{hydra/launcher: [joblib]}]", "hydra"),
        ("sweep: {name: ['${oc.env:HOME}']}", "oc.env"),
        ("defaults: [{override /hydra/launcher: joblib}]", "hydra"),
        ("name: !!python/object/apply:os.getcwd []", "python/object"),
        ("space.fleet.stop: 5", "nest keys"),
        ("defaults: [shared]", "no experiment"),
        (r"name: \\${oc.env:HOME}", "oc.env"),
        ("defaults: [{'/prior@${oc.env:HOME}': uniform}]", "sections to choose"),
    ],
)
def test_a_file_is_only_data(project, extra, word):
    assert word in refusal("-m", project.write("shared.yaml", LOCOMOTIVE + extra))


def test_a_package_line_moves_nothing(project):
    project.write("conf/prior/sly.yaml", "# @package hydra\nkind: power-law\n")
    assert "remove its @package line" in refusal("study.yaml", "prior=sly")


def test_a_long_list_can_be_quoted_in_text():
    serials = list(range(1, 200))
    found = mapping("study.yaml", f"observations={serials}", "description=saw ${observations}")
    assert found["description"] == f"saw {serials}"


def test_an_axis_keeps_its_prior_when_a_list_is_typed_after_that():
    found = mapping("study.yaml", "~prior", "space.fleet.prior=uniform", "space.fleet=[95,99]")
    assert found["space"]["fleet"] == {"values": [95, 99], "prior": {"kind": "uniform"}}


def test_self_may_be_listed_twice(project):
    project.write("twice.yaml", "{defaults: [_self_, locomotive, _self_], prior: power-law}")
    assert mapping("twice.yaml")["prior"]["kind"] == "power-law"


def test_a_files_name_runs_no_resolver(project):
    assert "oc.env is refused" in refusal(project.write("${oc.env:HOME}.yaml", LOCOMOTIVE))


def test_references_cannot_multiply_without_limit(project):
    lines = [f"  k{i + 1}: '{f'${{derived.k{i}}}' * 9}'" for i in range(12)]
    project.write("big.yaml", LOCOMOTIVE + "derived:\n  k0: '1'\n" + "\n".join(lines))
    assert "repeat too much" in refusal("big.yaml")


@pytest.mark.parametrize(
    "rewrite",
    [
        lambda text: text.encode("utf-8-sig"),
        lambda text: text.encode("utf-16"),
        lambda text: f"{text}derived:\nlevel:\n".encode(),
        lambda text: f"# encoding: cp1252\n{text}".encode(),
        lambda text: text.replace("\n", "\r\n").encode(),
        lambda text: f"---\n{text}...\n".encode(),
        lambda text: text.replace("1000", "1e3").replace("60", "060").encode(),
    ],
)
def test_files_as_people_save_them(project, rewrite):
    project.write("saved.yml", rewrite(LOCOMOTIVE + "description: Züge\n"))
    assert mapping("saved.yml")["description"] == "Züge"
    assert mean("saved.yml") == pytest.approx(164.3056, abs=5e-5)


def test_a_file_in_a_legacy_encoding_is_refused_by_line_and_runs_once_saved_as_utf8(project):
    legacy = (LOCOMOTIVE + "description: Züge\n").encode("cp1252")
    project.write("saved.yml", legacy)
    with pytest.raises(BayesrunError, match=r"line 5: .*Save the file as UTF-8"):
        mapping("saved.yml")
    project.write("saved.yml", legacy.decode("cp1252").encode())
    assert mapping("saved.yml")["description"] == "Züge"
