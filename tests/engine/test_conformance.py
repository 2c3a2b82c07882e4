"""The plugin contract: built-in plugins keep it, and the checks catch those that do not."""

import numpy as np
import pytest

from bayesrun import BayesrunError
from bayesrun.plugin import (
    Likelihood,
    Positive,
    Prior,
    Range,
    check_likelihood,
    check_prior,
    register,
    registry,
)
from bayesrun_plugins.exponential import Exponential
from bayesrun_plugins.poisson import Poisson
from bayesrun_plugins.power_law import PowerLaw
from engine.families import FAMILIES
from engine.support import refusal, run

LIKELIHOODS = [(f.kind, f.parameters(np.random.default_rng(0))) for f in FAMILIES] + [
    ("multinomial", {"p": [0.2, 0.3, 0.5], "n": 9}),
    ("categorical-bag", {"probabilities": {"u": 0.2, "v": 0.8}}),
    ("categorical-bag", {"counts": {"u": 2e6, "v": 5e6}, "replacement": False}),
    ("uniform-serial", {"count": 90_000, "replacement": False}),
]
PRIORS = [
    ("uniform", {}),
    ("power-law", {}),
    ("power-law", {"alpha": 0.5}),
    ("power-law", {"alpha": 2}),
    ("triangular", {}),
    ("formula", {"weight": "1 / x"}),
    ("table", {"weights": [1, 2, 3, 4]}),
    ("gamma", {"shape": 2, "rate": 1}),
]


@pytest.fixture(autouse=True)
def _own_registry(monkeypatch):
    monkeypatch.setattr(registry, "_added", {})


def test_every_built_in_is_listed():
    kinds = {kind for kind, _ in LIKELIHOODS + PRIORS}
    assert kinds == registry.available("likelihood").keys() | registry.available("prior").keys()


@pytest.mark.parametrize(("kind", "parameters"), LIKELIHOODS)
def test_built_in_likelihoods(kind, parameters):
    check_likelihood(registry.find("likelihood", kind)(**parameters))


@pytest.mark.parametrize(("kind", "parameters"), PRIORS)
def test_built_in_priors(kind, parameters):
    check_prior(registry.find("prior", kind)(**parameters), [1, 2, 3, 4])


@pytest.mark.parametrize("base", [Exponential, Poisson])
@pytest.mark.parametrize(
    ("method", "words"),
    [
        ("log_density", "add up to 1"),
        ("expectation", "expectation"),
        ("log_cdf", "log_cdf"),
        ("log_sf", "log_"),
        ("sample", "sample"),
        ("statistics", "log_total"),
    ],
)
def test_a_wrong_method_fails_the_check(base, method, words):
    def wrong(self, *arguments):
        return np.multiply(getattr(base, method)(self, *arguments), 1.3)

    with pytest.raises(AssertionError, match=words):
        check_likelihood(type("Wrong", (base,), {method: wrong, "__module__": __name__})(rate=2))


def test_wrong_priors_fail_the_check():
    class SelfNormalising(Prior):
        def log_weight(self, x):
            return np.log(x / x.sum())

    class WrongMass(PowerLaw):
        def log_mass(self, low, high):
            return np.log(high - low)

    with pytest.raises(AssertionError, match="depends on the other values"):
        check_prior(SelfNormalising(), [1, 2, 3])
    with pytest.raises(AssertionError, match="log_mass"):
        check_prior(WrongMass(alpha=0.5), [1, 2, 3])


class Rayleigh(Likelihood):
    kind = "rayleigh"
    support = Range(0)
    scale: Positive

    def log_density(self, x):
        return np.log(x / self.scale**2) - x**2 / (2 * self.scale**2)


def test_a_density_alone_is_enough():
    check_likelihood(register(Rayleigh)(scale=2))
    experiment = {"space": {"s": [0, 2]}, "likelihood": "rayleigh", "observations": [2]}
    assert run(experiment)["log_evidence"] == pytest.approx(np.log(0.25) - 0.5)
    assert "no tail" in refusal(experiment, likelihood={"kind": "rayleigh", "censored": "x > 1"})
    simulate = {"simulate": {"truth": {"s": 2}, "n": 3}}
    assert "cannot be simulated" in refusal(experiment, observations=simulate)


def test_a_built_in_kind_cannot_be_replaced():
    class Impostor(Rayleigh):
        kind = "normal"

    with pytest.raises(BayesrunError, match="built in"):
        register(Impostor)


def test_plugin_files(tmp_path):
    path = tmp_path / "square.py"
    path.write_text(
        "import numpy as np\nfrom bayesrun.plugin import Prior\n"
        "class Square(Prior):\n    kind = 'square'\n"
        "    def log_weight(self, x): return 2 * np.log(x)\n"
    )
    registry.load_file(path)
    result = run(space={"t": [1, 2]}, prior="square", likelihood="poisson", observations=[])
    assert result["posterior"]["t"]["probabilities"] == pytest.approx([0.2, 0.8])
    for source, words in (("x = (", "SyntaxError"), ("x = 1", "defines no subclass")):
        path.write_text(source)
        with pytest.raises(BayesrunError, match=words):
            registry.load_file(path)


def test_support_and_optional_methods_may_depend_on_the_instance(monkeypatch):
    class Shifted(Likelihood):
        kind = "shifted"
        rate: Positive
        origin: float
        has_mean: bool = True

        @property
        def support(self):
            return Range(self.origin)

        def implements(self, method):
            return super().implements(method) and (self.has_mean or method != "expectation")

        def log_density(self, x):
            return np.log(self.rate) - self.rate * (x - self.origin)

        def expectation(self):
            return self.origin + 1 / self.rate

    monkeypatch.setattr(registry, "_added", {("likelihood", "shifted"): Shifted})
    term, base = {"kind": "shifted", "origin": 5}, {"space": {"rate": [2]}, "observations": [6]}
    assert run(base, likelihood=term)["prediction"]["bayes"]["mean"] == 5.5
    assert "prediction" not in run(base, likelihood=term | {"has_mean": False})
    assert "at least 7" in refusal(base, likelihood=term | {"origin": 7})
