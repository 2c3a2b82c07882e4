"""Each family of one number beside its counterpart in scipy.stats."""

from collections.abc import Callable
from dataclasses import dataclass

import numpy as np
from scipy import special, stats


@dataclass(frozen=True)
class Family:
    kind: str
    oracle: Callable
    ranges: dict
    """Where to draw each parameter from. Ints give whole numbers. The first is the unknown."""

    def __str__(self):
        return f"{self.kind}-{self.unknown}"

    @property
    def unknown(self):
        return next(iter(self.ranges))

    def draw(self, rng, name, size=None):
        low, high = self.ranges[name]
        values = (rng.integers if isinstance(low, int) else rng.uniform)(low, high, size)
        return np.asarray(values).tolist()

    def parameters(self, rng):
        return {name: self.draw(rng, name) for name in self.ranges}


def log_density(distribution, x):
    return (distribution.logpmf if hasattr(distribution, "pmf") else distribution.logpdf)(x)


CHANCE, REAL, SCALE = (0.05, 0.95), (-2.0, 2.0), (0.5, 3.0)
FAMILIES = [
    Family("bernoulli", stats.bernoulli, {"p": CHANCE}),
    Family("bernoulli", lambda logit: stats.bernoulli(special.expit(logit)), {"logit": REAL}),
    Family("binomial", stats.binom, {"p": CHANCE, "n": (5, 60)}),
    Family("binomial", stats.binom, {"n": (20, 40), "p": (0.2, 0.6)}),
    Family(
        "binomial",
        lambda logit, n: stats.binom(n, special.expit(logit)),
        {"logit": REAL, "n": (5, 60)},
    ),
    Family("poisson", lambda rate: stats.poisson(rate), {"rate": (0.2, 30.0)}),
    Family("exponential", lambda rate: stats.expon(scale=1 / rate), {"rate": SCALE}),
    Family("geometric", lambda p: stats.geom(p, loc=-1), {"p": CHANCE}),
    Family("negative-binomial", lambda p, r: stats.nbinom(r, p), {"p": CHANCE, "r": (0.5, 9.0)}),
    Family(
        "hypergeometric",
        lambda population, marked, draws: stats.hypergeom(population, marked, draws),
        {"population": (40, 90), "marked": (10, 40), "draws": (10, 40)},
    ),
    Family(
        "uniform-serial",
        lambda count, first: stats.randint(first, first + count),
        {"count": (10, 60), "first": (-5, 100)},
    ),
    Family("normal", lambda mean, sd: stats.norm(mean, sd), {"mean": REAL, "sd": SCALE}),
    Family("normal", lambda mean, sd: stats.norm(mean, sd), {"sd": SCALE, "mean": REAL}),
    Family("student-t", stats.t, {"loc": REAL, "scale": SCALE, "df": (1.5, 20.0)}),
    Family("cauchy", stats.cauchy, {"loc": REAL, "scale": SCALE}),
    Family(
        "lognormal",
        lambda mu, sigma: stats.lognorm(sigma, scale=np.exp(mu)),
        {"mu": REAL, "sigma": (0.3, 1.5)},
    ),
    Family(
        "gamma",
        lambda shape, rate: stats.gamma(shape, scale=1 / rate),
        {"shape": (0.6, 8.0), "rate": SCALE},
    ),
    Family(
        "weibull",
        lambda scale, shape: stats.weibull_min(shape, scale=scale),
        {"scale": SCALE, "shape": (0.7, 3.0)},
    ),
    Family("beta", stats.beta, {"a": (0.7, 6.0), "b": (0.7, 6.0)}),
]
