"""Seeded random problems over up to ten axes, whose answers are known exactly.

`PYTHONPATH=tests uv run python -m engine.exact 0 600` reports on a range of seeds.
"""

import sys
import time
from dataclasses import dataclass, field

import numpy as np
from scipy import optimize, special, stats

from engine.support import columns, run, steps, warnings_of

LEVELS = np.array([0.05, 0.5, 0.95])


@dataclass
class Exact:
    """One quantity. A moment that does not exist is None."""

    mean: float | None
    sd: float | None
    quantiles: np.ndarray
    step: float = 0
    has_both_signs: bool = True

    @classmethod
    def of(cls, distribution, moments=np.inf):
        """It has the moments of orders below `moments`."""
        mean = distribution.mean() if moments > 1 else None
        sd = distribution.std() if moments > 2 else None
        return cls(mean, sd, distribution.ppf(LEVELS), has_both_signs=distribution.support()[0] < 0)

    @classmethod
    def mixed(cls, weights, parts):
        """`parts` is a scipy distribution with an array of parameters."""
        mean = weights @ parts.mean()
        sd = np.sqrt(weights @ (parts.var() + (parts.mean() - mean) ** 2))

        def quantile(level):
            ends = mean - 20 * sd, mean + 20 * sd
            return optimize.brentq(lambda x: weights @ parts.cdf(x) - level, *ends, xtol=1e-9 * sd)

        return cls(mean, sd, np.array([quantile(level) for level in LEVELS]))

    @classmethod
    def listed(cls, values, mass):
        mean, below = mass @ values, np.cumsum(mass)
        sd = np.sqrt(mass @ (values - mean) ** 2)
        return cls(mean, sd, values[np.searchsorted(below, LEVELS)], step=1)

    def misses(self, found):
        """Each as a multiple of its tolerance."""
        quantiles = np.array([found["interval"][0], found["median"], found["interval"][1]])
        width = np.ptp(self.quantiles)
        ruler = self.sd
        if self.sd is None or self.sd > 1.5 * width:
            ruler = np.maximum(np.abs(self.quantiles), width / 10 * self.has_both_signs)
        yield "quantile", np.max((np.abs(quantiles - self.quantiles) - self.step) / ruler) / 0.02
        for key, exact in (("mean", self.mean), ("sd", self.sd)):
            if exact is None or found[key] is None:
                yield key, 0 if exact is None and found[key] is None else np.inf
            else:
                yield key, abs(found[key] - exact) / (self.sd or width / 3) / 0.01


@dataclass
class Problem:
    experiment: dict
    quantities: dict
    chances: dict = field(default_factory=dict)
    """Of a condition, or a list of those of a label axis."""
    log_evidence: float | None = None

    def worst_miss(self, result):
        """As a multiple of the tolerance, and what it is in."""
        found = result["posterior"]
        misses = [
            (miss, f"{key} of {name}")
            for name, exact in self.quantities.items()
            for key, miss in exact.misses(found[name])
        ]
        for name, exact in self.chances.items():
            got = found[name]["mean" if np.isscalar(exact) else "probabilities"]
            misses.append((np.max(np.abs(np.subtract(got, exact))) / 0.002, name))
        if self.log_evidence is not None:
            misses.append((abs(result["log_evidence"] - self.log_evidence) / 0.02, "evidence"))
        return max(misses)


def _size(rng, low, high, count=None):
    return np.exp(rng.uniform(np.log(low), np.log(high), count))


def _design(rng, rows, size):
    """Covariates that are correlated, far from 0, and on scales from 0.001 to 100,000."""
    shared = rng.normal(size=(rows, 1)) * _size(rng, 0.1, 30)
    raw = rng.normal(size=(rows, size)) + shared + rng.normal(size=size) * _size(rng, 0.1, 300)
    design = raw * _size(rng, 1e-3, 1e5, size)
    design[:, 0] = 1
    return design


def _linear(design, y, coefficient="b{}"):
    mean = " + ".join(f"{coefficient.format(i)} * x{i}" for i in range(design.shape[1]))
    return mean, columns(y=y, **{f"x{i}": column for i, column in enumerate(design.T)})


def _least_squares(design, y):
    units = np.abs(design).max(0)
    inverse = np.linalg.pinv(design / units, rcond=1e-15) / units[:, None]
    best = inverse @ y
    return best, inverse @ inverse.T, np.sum((y - design @ best) ** 2)


def regression(rng, freedom=None):
    """Flat in the coefficients and in sigma or its log. Few rows make Student's tails heavy."""
    size, alpha = int(rng.integers(1, 10)), int(rng.integers(2))
    df = freedom or int(_size(rng, 8, 3000))
    design, noise = _design(rng, df + size + 1 - alpha, size), _size(rng, 1e-3, 1e4)
    truth = rng.normal(size=size) * noise / np.abs(design).max(0) * _size(rng, 1, 100)
    y = rng.normal(design @ truth, noise)
    best, covariance, squares = _least_squares(design, y)
    sds = np.sqrt(np.diag(covariance) * squares / df)
    found = {f"b{i}": Exact.of(stats.t(df, best[i], sds[i]), df) for i in range(size)}
    found["sigma"] = Exact.of(stats.gengamma(df / 2, -2, scale=np.sqrt(squares / 2)), df)
    mean, observations = _linear(design, y)
    sigma = {"range": "positive", "prior": {"kind": "power-law", "alpha": alpha}}
    experiment = {
        "space": {f"b{i}": "real" for i in range(size)} | {"sigma": sigma},
        "likelihood": {"kind": "normal", "observed": "y", "mean": mean, "sd": "sigma"},
        "observations": observations,
        "derived": {"rises": f"b{size - 1} > 0"},
    }
    return Problem(experiment, found, {"rises": stats.t.cdf(best[-1] / sds[-1], df)})


def heavy_tailed_regression(rng):
    return regression(rng, int(rng.integers(1, 7)))


def _conjugate_normal(design, y, noise, centres, spreads):
    """The posterior's means and sds, and the log evidence, under independent normal priors."""
    stacked = np.vstack([design / noise, np.diag(1 / spreads)])
    best, covariance, squares = _least_squares(stacked, np.append(y / noise, centres / spreads))
    sds = np.sqrt(np.diag(covariance))
    log_volume = (
        np.linalg.slogdet(covariance / np.outer(sds, sds))[1] / 2 + np.log(sds / spreads).sum()
    )
    return best, sds, log_volume - squares / 2 - len(y) * np.log(noise * np.sqrt(2 * np.pi))


def _normal_priors(centres, spreads):
    priors = ({"kind": "normal", "mean": m, "sd": s} for m, s in zip(centres, spreads, strict=True))
    return {f"b{i}": {"prior": prior} for i, prior in enumerate(priors)}


def _mixture_of_fits(fits):
    """From each case's means, sds and log evidence."""
    means, sds, logs = map(np.array, zip(*fits, strict=True))
    weights = special.softmax(logs)
    parts = (stats.norm(*own) for own in zip(means.T, sds.T, strict=True))
    found = {f"b{i}": Exact.mixed(weights, part) for i, part in enumerate(parts)}
    return found, weights, special.logsumexp(logs)


def shifted_by_a_label(rng, is_integer=False):
    """Each value of an axis moves the intercept by many sds, and a label rescales it too."""
    size, count = int(rng.integers(1, 7)), int(rng.integers(2, 40 if is_integer else 6))
    design, noise = _design(rng, 40, size), _size(rng, 0.01, 100)
    spreads = noise / np.abs(design).max(0) * _size(rng, 10, 1e4)
    y = rng.normal(design @ rng.normal(0, spreads), noise)
    unit = spreads[0] / count * _size(rng, 0.1, 3)
    shifts = unit * (np.arange(count) if is_integer else rng.normal(size=count))
    scales = np.ones(count) if is_integer else _size(rng, 0.3, 30, count)
    cases = zip(shifts, scales, strict=True)
    fits = [
        _conjugate_normal(design * k, y - shift, noise, 0 * spreads, spreads) for shift, k in cases
    ]
    found, weights, total = _mixture_of_fits(fits)
    mean, observations = _linear(design, y)
    if is_integer:
        axis, mean = steps(0, count - 1, bounded=True), f"{mean} + {unit} * case"
    else:
        axis = [f"c{i}" for i in range(count)]
        shift, scale = (
            " + ".join(f"{v} * (case == 'c{i}')" for i, v in enumerate(own))
            for own in (shifts, scales)
        )
        mean = f"({mean}) * ({scale}) + {shift}"
    experiment = {
        "space": {"case": axis} | _normal_priors(0 * spreads, spreads),
        "likelihood": {"kind": "normal", "observed": "y", "mean": mean, "sd": noise},
        "observations": observations,
    }
    return Problem(experiment, found, {"case": weights}, total - np.log(count))


def shifted_by_an_integer(rng):
    return shifted_by_a_label(rng, is_integer=True)


def mirrored_peaks(rng):
    """The data see only the size of some coefficients, and lopsided priors weigh their signs."""
    size = int(rng.integers(1, 8))
    folded, design = min(size, int(rng.integers(1, 4))), _design(rng, 60, size)
    sizes = np.sqrt(np.diag(_least_squares(design, np.zeros(60))[1])) * _size(rng, 15, 1000, size)
    y, centres = rng.normal(design @ sizes), sizes * rng.uniform(-1, 1, size)
    signs = [
        np.append(np.array(own) * 2 - 1, np.ones(size - folded))
        for own in np.ndindex(*[2] * folded)
    ]
    fits = [_conjugate_normal(design * sign, y, 1, centres, sizes) for sign in signs]
    found, _, total = _mixture_of_fits(fits)
    mean, observations = _linear(design, y)
    for i in range(folded):
        mean = mean.replace(f"b{i}", f"abs(b{i})")
    experiment = {
        "space": _normal_priors(centres, sizes),
        "likelihood": {"kind": "normal", "observed": "y", "mean": mean, "sd": 1},
        "observations": observations,
    }
    return Problem(experiment, found, log_evidence=total)


def scattered_peaks(rng):
    """A prior of several bells that no symmetry relates, under data that say little."""
    size, count = int(rng.integers(1, 6)), int(rng.integers(2, 5))
    unit = _size(rng, 0.01, 100)
    centres = (unit * rng.uniform(-10, 10, (count, size))).round(5)
    spreads, shares = (
        (unit * _size(rng, 0.4, 2, count)).round(5),
        rng.uniform(0.2, 1, count).round(2),
    )
    squares = (" + ".join(f"(b{i} - {m}) ** 2" for i, m in enumerate(own)) for own in centres)
    bells = [
        f"{share} * exp(-({square}) / (2 * {sd} ** 2)) / {sd} ** {size}"
        for share, square, sd in zip(shares, squares, spreads, strict=True)
    ]
    y, noise = np.zeros(size), 15 * unit
    fits = [
        _conjugate_normal(np.eye(size), y, noise, m, np.full(size, s))
        for m, s in zip(centres, spreads, strict=True)
    ]
    fits = [
        (*fit[:2], fit[2] + np.log(share / shares.sum()))
        for fit, share in zip(fits, shares, strict=True)
    ]
    found, _, total = _mixture_of_fits(fits)
    mean, observations = _linear(np.eye(size), y)
    experiment = {
        "space": {f"b{i}": "real" for i in range(size)},
        "prior": {"kind": "formula", "weight": " + ".join(bells)},
        "likelihood": {"kind": "normal", "observed": "y", "mean": mean, "sd": noise},
        "observations": observations,
    }
    return Problem(experiment, found, log_evidence=total)


def heavy_tailed_chain(rng):
    """Differences between neighbours are Cauchy or Student's t, so ridges have heavy tails."""
    size, scales = int(rng.integers(1, 5)), _size(rng, 0.01, 100) * _size(rng, 0.3, 3, 4)
    df, x = rng.choice([1, 1.6, 3, 5]), rng.normal(size=4) * scales * 20
    gaps = ["b0", *(f"b{i} - b{i - 1}" for i in range(1, size))]
    terms = [
        {"kind": "student-t", "df": df, "loc": gap, "scale": scales[i], "where": f"row == {i}"}
        for i, gap in enumerate(gaps)
    ]
    experiment = {
        "space": {f"b{i}": "real" for i in range(size)},
        "likelihood": terms,
        "observations": x[:size],
        "derived": {f"gap{i}": gap for i, gap in enumerate(gaps)},
    }
    return Problem(
        experiment, {f"gap{i}": Exact.of(stats.t(df, x[i], scales[i]), df) for i in range(size)}
    )


def simplex(rng):
    """Shares that must add up to less than 1, some of them pressed against that wall or 0."""
    size = int(rng.integers(2, 7))
    counts = rng.multinomial(int(_size(rng, 3, 3000)), rng.dirichlet(np.full(size + 1, 0.7)))
    names = [f"p{i}" for i in range(size)]
    experiment = {
        "space": dict.fromkeys(names, "probability"),
        "prior": {"kind": "formula", "weight": f"{' + '.join(names)} <= 1"},
        "likelihood": {
            "kind": "multinomial",
            "observed": [f"k{i}" for i in range(size + 1)],
            "p": [*names, f"1 - {' - '.join(names)}"],
        },
        "observations": columns(**{f"k{i}": [count] for i, count in enumerate(counts)}),
    }
    total = counts.sum() + size + 1
    found = {
        name: Exact.of(stats.beta(k + 1, total - k - 1))
        for name, k in zip(names, counts, strict=False)
    }
    return Problem(experiment, found, log_evidence=-np.log(special.comb(total - 1, size)))


def curved_ridge(rng):
    """b follows the square of a, and each further axis follows the one before."""
    size, bend, thickness = int(rng.integers(2, 7)), _size(rng, 0.1, 5), _size(rng, 0.01, 1)
    means = ["b0", f"b1 - {bend} * b0 ** 2", *(f"b{i} - b{i - 1}" for i in range(2, size))]
    terms = [
        {"kind": "normal", "mean": mean, "sd": thickness if i else 1, "where": f"row == {i}"}
        for i, mean in enumerate(means)
    ]
    nodes = np.linspace(-9, 9, 40_001)
    centre, weights = rng.normal(), special.softmax(-(nodes**2) / 2)
    parts = (
        stats.norm(bend * (centre + nodes) ** 2, thickness * np.sqrt(i)) for i in range(1, size)
    )
    found = {f"b{i}": Exact.mixed(weights, part) for i, part in enumerate(parts, 1)}
    experiment = {
        "space": {f"b{i}": "real" for i in range(size)},
        "likelihood": terms,
        "observations": [centre, *[0] * (size - 1)],
    }
    return Problem(experiment, found | {"b0": Exact.of(stats.norm(centre))})


def funnel(rng):
    """Groups' means about a common one, with a spread that may be 0, written the centred way."""
    size, spread = int(rng.integers(2, 9)), _size(rng, 1, 20)
    errors = rng.uniform(5, 18, size)
    y = rng.normal(4, np.hypot(errors, spread * rng.random()))
    taus = (np.arange(4000) + 0.5) / 4000 * 8 * spread
    variances = errors**2 + taus[:, None] ** 2
    precision = (1 / variances).sum(1) + 1 / 100
    mu = (y / variances).sum(1) / precision
    logs = stats.norm.logpdf(y, mu[:, None], np.sqrt(variances)).sum(1) + stats.norm.logpdf(
        mu, 0, 10
    )
    logs += np.log(2 * np.pi / precision) / 2 + stats.halfnorm.logpdf(taus, scale=spread)
    weights, pooling = special.softmax(logs), errors**2 / variances
    centres = pooling * mu[:, None] + (1 - pooling) * y
    sds = np.sqrt((1 - pooling) * errors**2 + pooling**2 / precision[:, None])
    found = {
        f"b{i}": Exact.mixed(weights, stats.norm(centres[:, i], sds[:, i])) for i in range(size)
    }
    found["mu"] = Exact.mixed(weights, stats.norm(mu, precision**-0.5))
    found["tau"] = Exact.mixed(weights, stats.uniform(taus - taus[0], 2 * taus[0]))
    terms = [
        {"kind": "normal", "where": f"row == {i}"} | own
        for i in range(size)
        for own in (
            {"mean": f"b{i}", "sd": errors[i]},
            {"observed": "0 * x", "mean": f"b{i} - mu", "sd": "tau"},
        )
    ]
    space = {f"b{i}": "real" for i in range(size)} | {
        "mu": {"prior": {"kind": "normal", "mean": 0, "sd": 10}},
        "tau": {"range": "positive", "prior": {"kind": "normal", "mean": 0, "sd": spread}},
    }
    return Problem({"space": space, "likelihood": terms, "observations": y}, found)


def unknown_trials(rng):
    """An open integer axis on a ridge with a probability."""
    a, b, mean = _size(rng, 1, 20), _size(rng, 1, 20), _size(rng, 3, 3000)
    seen = rng.binomial(rng.geometric(1 / mean), rng.beta(a, b), int(rng.integers(1, 12)))
    trials = np.arange(seen.max(), seen.max() + 40 * int(mean) + 200)
    firsts, seconds = a + seen.sum(), b + len(seen) * trials - seen.sum()
    logs = stats.binom.logpmf(seen[:, None], trials, 0.5).sum(0) + len(seen) * trials * np.log(2)
    logs += (
        special.betaln(firsts, seconds)
        - special.betaln(a, b)
        + stats.geom.logpmf(trials + 1, 1 / mean)
    )
    weights = special.softmax(logs)
    experiment = {
        "space": {
            "n": {"prior": {"kind": "geometric", "p": 1 / mean}},
            "p": {"prior": {"kind": "beta", "a": a, "b": b}},
        },
        "likelihood": "binomial",
        "observations": seen,
    }
    found = {
        "n": Exact.listed(trials, weights),
        "p": Exact.mixed(weights, stats.beta(firsts, seconds)),
    }
    return Problem(experiment, found, log_evidence=special.logsumexp(logs))


def many_arms(rng):
    """Independent rates, and the chance that each is the highest."""
    size, trials = int(rng.integers(2, 17)), int(_size(rng, 10, 1e5))
    seen = rng.binomial(
        trials, rng.beta(2, 8) * np.exp(rng.normal(size=size) / np.sqrt(trials)).clip(0, 1.2)
    )
    names, arms = [f"p{i}" for i in range(size)], stats.beta(seen + 1, trials - seen + 1)
    x = np.linspace(arms.ppf(1e-9).min(), arms.isf(1e-9).max(), 20_001)[:, None]
    best = np.trapezoid(
        np.exp(arms.logpdf(x) + arms.logcdf(x).sum(1, keepdims=True) - arms.logcdf(x).clip(-1e5)),
        x,
        axis=0,
    )
    experiment = {
        "space": dict.fromkeys(names, "probability"),
        "likelihood": [
            {"kind": "binomial", "n": trials, "p": name, "where": f"row == {i}"}
            for i, name in enumerate(names)
        ],
        "observations": seen,
        "derived": {f"{name}_best": f"{name} == max({', '.join(names)})" for name in names},
    }
    chances = {f"{name}_best": chance for name, chance in zip(names, best, strict=True)}
    found = {"p0": Exact.of(stats.beta(seen[0] + 1, trials - seen[0] + 1))}
    return Problem(experiment, found, chances, -size * np.log(trials + 1))


def in_order(rng):
    """Exchangeable normals that must rise, so each is an order statistic, pressed against walls."""
    size, unit = int(rng.integers(2, 7)), _size(rng, 0.01, 100)
    names, seen = [f"b{i}" for i in range(size)], unit * rng.normal()
    bell = f"exp(-({' + '.join(f'{name} ** 2' for name in names)}) / (2 * {unit} ** 2))"
    terms = [
        {"kind": "normal", "mean": name, "sd": unit, "where": f"row == {i}"}
        for i, name in enumerate(names)
    ]
    experiment = {
        "space": dict.fromkeys(names, "real"),
        "prior": {"kind": "formula", "weight": f"({' < '.join(names)}) * {bell}"},
        "likelihood": terms,
        "observations": [seen] * size,
    }
    each, found = stats.norm(seen / 2, unit / np.sqrt(2)), {}
    for i, name in enumerate(names):
        rank = stats.beta(i + 1, size - i)
        values = each.ppf(rank.ppf((np.arange(100_000) + 0.5) / 100_000))
        found[name] = Exact(values.mean(), values.std(), each.ppf(rank.ppf(LEVELS)))
    return Problem(
        experiment, found, log_evidence=size * stats.norm.logpdf(seen, 0, unit * np.sqrt(2))
    )


KINDS = (
    regression,
    heavy_tailed_regression,
    shifted_by_a_label,
    shifted_by_an_integer,
    mirrored_peaks,
    scattered_peaks,
    heavy_tailed_chain,
    simplex,
    curved_ridge,
    funnel,
    unknown_trials,
    many_arms,
    in_order,
)


def problem(seed):
    with np.errstate(all="ignore"):
        return KINDS[seed % len(KINDS)](np.random.default_rng(seed))


def judged(seed):
    """The worst miss, what it is in, and the warning that the error is too large, if any."""
    made = problem(seed)
    result = run(made.experiment)
    return *made.worst_miss(result), warnings_of(result).get("grid-coarse")


def report(seeds):
    silent, needless = [], []
    for seed in seeds:
        start = time.perf_counter()
        miss, what, warning = judged(seed)
        silent += [seed] * bool(miss > 1 and not warning)
        needless += [seed] * bool(miss <= 1 and warning)
        name, seconds = KINDS[seed % len(KINDS)].__name__, time.perf_counter() - start
        print(
            f"{seed} {name}: {miss:.2f} of the tolerance in {what}, {seconds:.1f} s", warning or ""
        )
    print(f"Outside the tolerances with no warning: {silent}. Warned needlessly: {needless}.")


if __name__ == "__main__":
    report(range(*map(int, sys.argv[1:])))
