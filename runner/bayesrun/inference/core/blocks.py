"""Works through a grid in blocks that fit the processor's cache, on several threads."""

import itertools
import math
import os
from collections import deque
from collections.abc import Callable, Iterable, Iterator, Sequence
from concurrent.futures import Future, ThreadPoolExecutor
from contextvars import ContextVar
from functools import cache, reduce
from typing import TypeAlias, TypeVar

import numpy as np

from bayesrun.arrays import Array

_Task = TypeVar("_Task")
_Result = TypeVar("_Result")
Tile: TypeAlias = tuple[slice, ...]
BLOCK = 2**16
"""The most cells in a block. With their rows they may be four times that, which measured best."""
_BLOCK_WITH_ROWS = 4 * BLOCK
_ROWS_A_BLOCK = 16
_BLOCKS_A_TASK = 4
_TASKS_AHEAD = 16
_WORTH_THREADS = 6 * BLOCK


@cache
def _keep_freed_blocks() -> None:
    """Until glibc has seen a large array freed, it returns each block's temporaries to the kernel.

    Faulting them in again doubles the time. The pages of this array are never touched.
    """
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
    results = _on_threads(work, tasks, count) if count > 1 else map(work, tasks)
    for done, result in enumerate(results, 1):
        if report:
            report(done, len(tasks))
        yield result


def _on_threads(
    work: Callable[[_Task], _Result], tasks: Sequence[_Task], count: int
) -> Iterator[_Result]:
    """Only a few tasks run ahead of the reader, or their results would pile up in memory."""
    ahead: deque[Future[_Result]] = deque()
    # A task that has blocks of its own works through them alone, or threads would multiply.
    pool = ThreadPoolExecutor(count, initializer=threads.set, initargs=(1,))
    try:
        for task in tasks:
            ahead.append(pool.submit(np.errstate(all="ignore")(work), task))
            if len(ahead) > _TASKS_AHEAD * count:
                yield ahead.popleft().result()
        yield from (future.result() for future in ahead)
    finally:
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


def map_tiles(work: Callable[[Tile], _Result], shape: Sequence[int]) -> list[_Result]:
    if math.prod(shape) <= _BLOCK_WITH_ROWS:
        return [work(())]
    return list(in_parallel(work, list(tiles(shape, BLOCK))))


def cut(tile: Tile) -> Callable[[Array], Array]:
    """A function that takes this tile of any array on the grid."""

    def part_of(array: Array) -> Array:
        parts = zip(tile, array.shape, strict=False)
        return array[tuple(part if size > 1 else slice(None) for part, size in parts)]

    return part_of


def sum_in_blocks(
    evaluate: Callable[[Tile, slice], Array],
    shape: tuple[int, ...],
    rows: int = 1,
    total: Array | None = None,
) -> Array:
    """Adds to `total` what `evaluate` gives for each tile and run of rows.

    Rows x cells is never held whole. The order of adding is fixed, whatever the number of threads.
    """
    _keep_freed_blocks()
    cells = math.prod(shape)
    tile_cells = min(cells, BLOCK, _BLOCK_WITH_ROWS // min(rows, _ROWS_A_BLOCK))
    rows_a_block = _BLOCK_WITH_ROWS // tile_cells
    rows_a_task = rows_a_block * _BLOCKS_A_TASK

    def work(task: tuple[Tile, int]) -> Array:
        tile, first = task
        starts = range(first, min(first + rows_a_task, rows), rows_a_block)
        return reduce(np.add, (evaluate(tile, slice(i, i + rows_a_block)) for i in starts))

    tasks = list(itertools.product(tiles(shape, tile_cells), range(0, rows, rows_a_task)))
    partials = in_parallel(work, tasks) if rows * cells > _WORTH_THREADS else map(work, tasks)
    result = np.empty(shape) if total is None else total
    for (tile, first), partial in zip(tasks, partials, strict=True):
        if total is None and first == 0:
            result[tile] = partial
        else:
            result[tile] += partial
    return result
