"""Evenly spread points in the unit cube: randomly shifted copies of a rank-1 lattice.

The copies are independent, so the spread of their answers measures the error of their average.
"""

import itertools
import math
from functools import lru_cache

import numpy as np

from bayesrun.arrays import Array

REPLICATES = 8
_INTERACTION = 0.1
"""The weight of each coordinate in the search. A low one favours evenness in pairs and triples."""


def lattice(count: float, dimensions: int, seed: int = 0) -> Array:
    """At least `count` points, as columns. Point i is in replicate i % REPLICATES.

    The first coordinate rises in equal steps, so in one dimension this is the midpoint rule.
    """
    size = next(filter(_is_prime, itertools.count(max(math.ceil(count / REPLICATES), 5))))
    multiples = np.arange(size) * _generator(size, dimensions)[:, None] % size / size
    shifts = np.random.default_rng(seed).random((dimensions, 1, REPLICATES))
    shifts[0] = (np.arange(REPLICATES) + 0.5) / (REPLICATES * size)
    points: Array = (multiples[..., None] + shifts).reshape(dimensions, -1)
    points -= points >= 1
    return points


def replicates_of(count: int) -> Array:
    return (np.arange(count) % REPLICATES).astype(np.int8)


def _is_prime(number: int) -> bool:
    return all(number % divisor for divisor in range(2, math.isqrt(number) + 1))


@lru_cache(maxsize=256)
def _generator(prime: int, dimensions: int) -> Array:
    """By the fast component-by-component search of Nuyens and Cools (2006).

    Each component minimises the worst-case error for smooth functions, given the earlier ones.
    In the order of a primitive root's powers, trying all of them is one circular correlation.
    """
    components = [1]
    if dimensions > 1:
        powers = _powers_of_a_primitive_root(prime)
        kernel = 2 * np.pi**2 * ((powers / prime - 0.5) ** 2 - 1 / 12)
        spectrum, product = np.fft.rfft(kernel), 1 + _INTERACTION * kernel
        for _ in range(dimensions - 1):
            errors = np.fft.irfft(spectrum * np.fft.rfft(product).conj(), prime - 1)
            # Several tie exactly, and rounding must not choose among them.
            best = int(np.argmax(errors <= errors.min() + 1e-10))
            components.append(powers[best])
            product *= 1 + _INTERACTION * np.roll(kernel, -best)
    return np.array(components)


def _powers_of_a_primitive_root(prime: int) -> Array:
    order = prime - 1
    small = [d for d in range(2, math.isqrt(order) + 1) if order % d == 0]
    divisors = [*small, *(order // d for d in small)]
    root = next(g for g in range(2, prime) if all(pow(g, d, prime) != 1 for d in divisors))
    powers = np.ones(1, dtype=np.int64)
    while len(powers) < order:
        powers = np.append(powers, powers * pow(root, len(powers), prime) % prime)
    return powers[:order]
