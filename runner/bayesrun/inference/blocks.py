"""Works through a grid in blocks that fit the processor's cache, on several threads."""

import itertools
import math
import os
from collections.abc import Callable, Iterable, Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from contextvars import ContextVar
from typing import TypeAlias, TypeVar

import numpy as np

from bayesrun.arrays import Array, Scope

_Task = TypeVar("_Task")
_Result = TypeVar("_Result")
Tile: TypeAlias = tuple[slice, ...]
BLOCK = 2**16
"""The most cells in a block. With their rows they may be four times that, which measured best."""
_BLOCK_WITH_ROWS = 4 * BLOCK
_ROWS_A_BLOCK = 16
_BLOCKS_A_TASK = 4
ALIKE = "\0alike"
"""In the scope of a block whose rows weigh the same, so that their mean will do in their place."""

# Until glibc has seen a large array freed, it hands each block's temporaries back to the kernel,
# and faulting them in again doubles the time. The pages of this one are never touched.
np.empty(30_000_000, dtype=np.uint8)


def usable_cores() -> int:
    return len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count() or 1


threads: ContextVar[int | None] = ContextVar("threads", default=None)
"""How many threads to use; None for all cores. It never changes a result."""
on_progress: ContextVar[Callable[[int, int], None] | None] = ContextVar("progress", default=None)
"""Told how many tasks of how many are done, during long work."""


def in_parallel(work: Callable[[_Task], _Result], tasks: Sequence[_Task]) -> Iterator[_Result]:
    """The results in order."""
    count, report = min(threads.get() or usable_cores(), len(tasks)), on_progress.get()
    pool = None
    if count > 1:
        # A task that has blocks of its own works through them alone, or threads would multiply.
        pool = ThreadPoolExecutor(count, initializer=threads.set, initargs=(1,))
    try:
        results = pool.map(np.errstate(all="ignore")(work), tasks) if pool else map(work, tasks)
        for done, result in enumerate(results, 1):
            if report:
                report(done, len(tasks))
            yield result
    finally:
        if pool:
            pool.shutdown(cancel_futures=True)


def tiles(shape: Sequence[int], cells: int) -> Iterable[Tile]:
    """Slices that cover `shape`, each of at most `cells` cells."""
    lengths = []
    for size in reversed(shape):
        pieces = math.ceil(size / max(cells, 1))
        lengths.append(math.ceil(size / pieces))
        cells //= size
    return itertools.product(
        *(
            [slice(i, i + length) if size > 1 else slice(None) for i in range(0, size, length)]
            for size, length in zip(shape, reversed(lengths), strict=True)
        )
    )


def cut(array: Array, tile: Tile) -> Array:
    if array.ndim < len(tile):
        return array
    sizes = array.shape[-len(tile) :]
    parts = [part if size > 1 else slice(None) for part, size in zip(tile, sizes, strict=True)]
    return array[(slice(None),) * (array.ndim - len(tile)) + tuple(parts)]


def cut_scope(scope: Scope, tile: Tile) -> dict[str, Array]:
    return {name: cut(values, tile) for name, values in scope.items()}


def sum_over_rows(
    evaluate: Callable[[Scope], Array],
    scope: Scope,
    shape: tuple[int, ...],
    columns: Scope,
    weights: Array,
    total: Array | None = None,
) -> Array:
    """Add to `total` the weighted sum of `evaluate` over rows, without holding rows x cells."""
    rows, cells = len(weights), math.prod(shape)
    is_fresh = total is None and rows > 0
    if total is None:
        total = np.empty(shape) if is_fresh else np.zeros(shape)
    if not rows:
        return total
    tile_cells = min(cells, BLOCK, _BLOCK_WITH_ROWS // min(rows, _ROWS_A_BLOCK))
    rows_a_block = _BLOCK_WITH_ROWS // tile_cells
    rows_a_task = rows_a_block * _BLOCKS_A_TASK
    columns = {name: values.reshape(-1, *[1] * len(shape)) for name, values in columns.items()}
    is_weighted = (weights != 1).any()

    def work(task: tuple[Tile, int]) -> Array:
        tile, first = task
        block_scope = cut_scope(scope, tile)
        partial = None
        for start in range(first, min(first + rows_a_task, rows), rows_a_block):
            part = slice(start, start + rows_a_block)
            block_scope.update({name: values[part] for name, values in columns.items()})
            counts = weights[part]
            block_scope[ALIKE] = np.array(len(counts) > 1 and counts.min() == counts.max())
            logs = np.asarray(evaluate(block_scope))
            if logs.ndim <= len(shape) or len(logs) == 1:
                logs = logs[0] if logs.ndim > len(shape) else logs
                logs = logs if counts.sum() == 1 else logs * counts.sum()
            else:
                logs = np.einsum("r,r...->...", counts, logs) if is_weighted else logs.sum(0)
            partial = logs if partial is None else partial + logs
        assert partial is not None
        return partial

    tasks = list(itertools.product(tiles(shape, tile_cells), range(0, rows, rows_a_task)))
    partials = in_parallel(work, tasks) if rows * cells > 6 * BLOCK else map(work, tasks)
    for (tile, first), partial in zip(tasks, partials, strict=True):
        if is_fresh and first == 0:
            total[tile] = partial
        else:
            total[tile] += partial
    return total
