"""Seeded random problems whose posterior and evidence have closed forms."""

from dataclasses import dataclass
from typing import Any

import numpy as np
from scipy import special, stats

from engine.support import columns, points


@dataclass
class Conjugate:
    experiment: dict
    """Lacks its space, whose one axis is t."""
    whole_range: dict
    prior: Any
    posterior: Any
    log_evidence: float

    def on(self, axis):
        return self.experiment | {"space": {"t": axis}}

    def error(self, result):
        """The larger miss of the mean and the sd, in sds."""
        found, mean, sd = result["posterior"]["t"], self.posterior.mean(), self.posterior.std()
        return max(abs(found["mean"] - mean), abs(found["sd"] - sd)) / sd

    def fixed_axis(self, rng):
        """A range that may be cut short at either end, and may have too few points."""
        mean, sd = self.posterior.mean(), self.posterior.std()
        low, high = self.posterior.support()
        start = max(mean - sd * _scale(rng, 1, 60), low)
        stop = min(mean + sd * _scale(rng, 1, 60), high)
        return points(float(start), float(stop), int(_scale(rng, 5, 2000)))


def _scale(rng, low, high):
    return float(np.exp(rng.uniform(np.log(low), np.log(high))))


def _beta_binomial(rng):
    a, b, n = _scale(rng, 0.2, 50), _scale(rng, 0.2, 50), int(_scale(rng, 1, 1e6))
    k = int(rng.choice([0, n, *rng.binomial(n, rng.beta(a, b), 4)]))
    return Conjugate(
        {
            "prior": {"kind": "beta", "a": a, "b": b},
            "likelihood": {"kind": "binomial", "n": n},
            "observations": [k],
        },
        points(0, 1),
        stats.beta(a, b),
        stats.beta(a + k, b + n - k),
        stats.betabinom.logpmf(k, n, a, b),
    )


def _with_gamma_prior(kind, shape, rate, x, events, exposure, constant):
    def log_normaliser(shape, rate):
        return special.gammaln(shape) - shape * np.log(rate)

    return Conjugate(
        {
            "prior": {"kind": "gamma", "shape": shape, "rate": rate},
            "likelihood": kind,
            "observations": columns(x=x),
        },
        points(0, "auto"),
        stats.gamma(shape, scale=1 / rate),
        stats.gamma(shape + events, scale=1 / (rate + exposure)),
        log_normaliser(shape + events, rate + exposure) - log_normaliser(shape, rate) + constant,
    )


def _gamma_poisson(rng):
    shape, rate = _scale(rng, 0.2, 50), _scale(rng, 1e-4, 1e3)
    x = rng.poisson(rng.gamma(shape, 1 / rate), int(_scale(rng, 1, 2000)))
    constant = -special.gammaln(x + 1).sum()
    return _with_gamma_prior("poisson", shape, rate, x, x.sum(), len(x), constant)


def _gamma_exponential(rng):
    shape, rate = _scale(rng, 0.2, 50), _scale(rng, 1e-6, 1e6)
    x = rng.exponential(rate / rng.gamma(shape), int(_scale(rng, 1, 2000)))
    return _with_gamma_prior("exponential", shape, rate, x, len(x), x.sum(), 0)


def _normal_normal(rng):
    spread = _scale(rng, 1e-4, 1e5)
    centre, sd = spread * rng.normal() * _scale(rng, 0.1, 1e3), spread * _scale(rng, 1e-3, 10)
    x = rng.normal(rng.normal(centre, spread), sd, int(_scale(rng, 1, 2000)))
    precision = spread**-2 + len(x) * sd**-2
    mean = (centre / spread**2 + x.sum() / sd**2) / precision
    prior, posterior = stats.norm(centre, spread), stats.norm(mean, precision**-0.5)
    joint = stats.norm.logpdf(x, mean, sd).sum() + prior.logpdf(mean)
    start = centre - spread * _scale(rng, 10, 1e3)
    return Conjugate(
        {
            "prior": {"kind": "normal", "mean": centre, "sd": spread},
            "likelihood": {"kind": "normal", "sd": sd},
            "observations": columns(x=x),
        },
        points(start, "auto" if rng.random() < 0.5 else centre + spread * _scale(rng, 10, 1e3)),
        prior,
        posterior,
        joint - posterior.logpdf(mean),
    )


def problem(seed):
    makers = (_beta_binomial, _gamma_poisson, _gamma_exponential, _normal_normal)
    return makers[seed % 4](np.random.default_rng(seed))
