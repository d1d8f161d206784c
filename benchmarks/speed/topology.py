"""Scored candidates beside bare trees, and generation on Ray beside a plain loop."""

import os
from collections.abc import Iterator
from concurrent.futures import ProcessPoolExecutor
from functools import partial
from multiprocessing import get_context
from pathlib import Path

import numpy as np
from numba import njit

from audit.topology.dataset import Topology, best_ranks, merge_ranks
from audit.topology.lattice import draw, join_forest, neighbours, nodes_a_side, restart, wilson
from benchmarks.speed.timing import Row, medians, require


@njit
def _bare_trees(side: int, stream: int, count: int) -> np.ndarray:
    """The last one's joins."""
    table, state, roots = neighbours(side), np.zeros(1, np.uint64), np.array([side * side // 2])
    parent, depth = np.empty((2, side * side), np.int32)
    for number in range(count):
        restart(state, stream, number)
        wilson(state, table, roots, parent, depth)
    joins = np.zeros((side * side, 2), np.bool_)
    join_forest(parent, joins)
    return joins


def candidates(data: Path | None, work: Path) -> Iterator[Row]:
    for level, count in ((0, 300_000), (12, 10_000)):
        topology, side = Topology(level=level), nodes_a_side(level)
        rivals = [partial(best_ranks, topology, label, 0, count) for label in (1, 2)]
        rivals.append(partial(_bare_trees, side, 3 * level, count))
        medians(*rivals, repeats=1)  # compiles them
        (first, second, bare), (*_, joins) = medians(*rivals)
        same = np.array_equal(draw(joins, side), topology.images(0, np.array([count - 1])))
        yield Row(
            f"Scored candidates, level {level}",
            f"{2 * count / (first + second):,.0f}/s",
            f"Bare Wilson trees: {count / bare:,.0f}/s",
            f"{2 * bare / (first + second):.2f}",
            "0.7",
            require(same, "the same tree"),
        )


def generation(data: Path | None, work: Path) -> Iterator[Row]:
    from audit.commands.generate import winners
    from audit.engine import on_ray
    from audit.runs.progress import Progress
    from audit.settings import Settings

    topology, cores, size = Topology(level=0), len(os.sched_getaffinity(0)), 125_000
    pieces = [
        (topology, n, at, at + size) for n in (1, 2) for at in range(0, topology.candidates, size)
    ]

    def plain(mapper) -> list[np.ndarray]:
        found = list(mapper(best_ranks, *zip(*pieces, strict=True)))
        return [merge_ranks(topology, *half) for half in np.split(np.array(found), 2)]

    with (
        ProcessPoolExecutor(cores, get_context("spawn")) as pool,
        on_ray(None, Settings(), Progress(False)) as executor,
    ):
        rivals = [
            partial(winners, topology, executor),
            *(partial(plain, one) for one in (map, pool.map)),
        ]
        medians(*rivals, repeats=1)
        (ours, loop, pooled), (found, expected, _) = medians(*rivals)
    yield Row(
        "Generation through Ray Data, warm",
        f"{ours:.1f} s",
        f"A plain loop: {loop:.1f} s; {cores} plain processes: {pooled:.1f} s",
        f"{loop / cores / ours:.2f}; {pooled / ours:.2f} of the processes",
        "0.9",
        require(np.array_equal(found[1:], expected), "the same winners"),
    )
