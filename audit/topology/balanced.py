"""Classes of one, three and five loops that no sum of pixels can tell apart.

Five trees cover the lattice: a hub, and four parts that grow from the rim. Each part has two
sites where it could join the hub, and four of the eight are joined:

    class 0    every part once                      one loop
    class 1    one part twice, one not at all       a nested pair beside a third loop
    class 2    two parts twice, two not at all      a loop around two, beside two more

The trees and sites are drawn alike for all classes, and each site is joined half of the time in
each. So every pixel, and every window that holds at most one site, has the same distribution in
all three.
"""

import numpy as np
from numba import njit

from audit.topology.lattice import (
    below,
    join_forest,
    mark_trees,
    neighbours,
    path_length,
    restart,
    set_join,
    wilson,
)

SELECTED = (True, True, True)

_HUB = 4
# Joins of the four parts, before they are shuffled.
_JOINS = np.array([[1, 1, 1, 1], [2, 0, 1, 1], [2, 0, 2, 0]])


@njit(cache=True)
def candidates(
    side: int, label: int, stream: int, numbers: np.ndarray, joins: np.ndarray
) -> np.ndarray:
    """Each numbered candidate's score, which does not depend on the label: the shortest cycle
    that a part would close. Fills `joins` too, unless that is empty."""
    nodes, table, state = side * side, neighbours(side), np.zeros(1, np.uint64)
    parent, depth, tree = np.empty((3, nodes), np.int32)
    roots = np.full(5, nodes // 2)
    sites, counts = np.empty((4, 4 * nodes, 2), np.int32), np.zeros(4, np.int32)
    scores = np.zeros(len(numbers), np.int32)
    for at, number in enumerate(numbers):
        restart(state, stream, number)
        counts[:] = 0
        while counts.min() < 2:
            # Parts at fixed places would put the sites there too, where boosted trees find them.
            step = below(state, side - 1)
            roots[0], roots[1] = step, step * side + side - 1
            roots[2], roots[3] = nodes - 1 - roots[0], nodes - 1 - roots[1]
            wilson(state, table, roots, parent, depth)
            tree[:] = -1
            for part in range(5):
                tree[roots[part]] = part
            mark_trees(parent, tree)
            _list_sites(table, tree, sites, counts)
        scores[at] = nodes
        for part in range(4):
            own = sites[part]
            for place in range(2):  # two sites at random move to the front
                other = place + below(state, counts[part] - place)
                for end in range(2):
                    own[place, end], own[other, end] = own[other, end], own[place, end]
            cycle = 2
            for end in range(2):
                cycle += path_length(parent, depth, own[0, end], own[1, end])
            # The longest cycles run from rim to rim, and the border alone would show both sites.
            on_rim = _on_rim(side, own[0]) and _on_rim(side, own[1])
            scores[at] = min(scores[at], 0 if on_rim else cycle)
        if len(joins):
            join_forest(parent, joins[at])
            wanted = _JOINS[label].copy()
            for part in range(4):
                other = part + below(state, 4 - part)
                wanted[part], wanted[other] = wanted[other], wanted[part]
                for place in range(wanted[part]):
                    set_join(joins[at], sites[part, place, 0], sites[part, place, 1], True)
    return scores


@njit(cache=True)
def _list_sites(table: np.ndarray, tree: np.ndarray, sites: np.ndarray, counts: np.ndarray) -> None:
    """For each part, its nodes beside the hub, each with that neighbour."""
    counts[:] = 0
    for node in range(len(tree)):
        part = tree[node]
        if part != _HUB:
            for way in range(4):
                if tree[table[node, way]] == _HUB:
                    sites[part, counts[part], 0] = node
                    sites[part, counts[part], 1] = table[node, way]
                    counts[part] += 1


@njit(cache=True, inline="always")
def _on_rim(side: int, site: np.ndarray) -> bool:
    """Whether either end of the site is an outermost node."""
    for node in site:
        row, column = divmod(node, side)
        if min(row, column) == 0 or max(row, column) == side - 1:
            return True
    return False
