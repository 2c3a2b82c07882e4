"""The order in which to sum out axes, and the largest table that this needs."""

import math
from collections.abc import Collection, Iterable, Iterator, Mapping


def elimination_order(
    tables: Iterable[Collection[str]], sizes: Mapping[str, int], keep: Collection[str] = ()
) -> Iterator[tuple[str, set[str]]]:
    """Each name to sum out of these tables, with all the names in the table that it forms.

    The order is greedy: the smallest table first, known as the min-weight heuristic.
    """
    left = [set(table) for table in tables]
    while names := set().union(*left).difference(keep):
        joined = {n: set().union(*(t for t in left if n in t)) for n in sizes if n in names}
        name = min(joined, key=lambda n: math.prod(sizes[other] for other in joined[n]))
        yield name, joined[name]
        left = [table for table in left if name not in table] + [joined[name] - {name}]


def largest_table(
    tables: Iterable[Collection[str]], sizes: Mapping[str, int], keep: Collection[str] = ()
) -> tuple[int, list[str]]:
    """The cells and names of the largest table formed on the way to a marginal over `keep`."""
    steps = elimination_order([*tables, *({name} for name in sizes)], sizes, keep)
    formed = [[n for n in sizes if n in table] for table in (keep, *(table for _, table in steps))]
    return max((math.prod(sizes[name] for name in names), names) for names in formed)


def connected(sets: Iterable[Collection[str]], names: Iterable[str]) -> list[tuple[str, ...]]:
    """The names, in their order, grouped so that any two in one of the sets stand together."""
    groups = {name: {name} for name in names}
    for members in sets:
        joined = set().union(*(groups[name] for name in members if name in groups))
        groups |= dict.fromkeys(joined, joined)
    return list(dict.fromkeys(tuple(n for n in groups if n in group) for group in groups.values()))
