"""The paper's classes: one loop, two side by side, and one inside another.

A spanning tree draws one loop. Cutting a join splits it, and adding one closes a cycle. The
adjacent region is the number of lattice sites at which the two loops face each other.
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

SELECTED = (False, True, True)


@njit(cache=True)
def candidates(
    side: int, label: int, stream: int, numbers: np.ndarray, joins: np.ndarray
) -> np.ndarray:
    """Each numbered candidate's adjacent region. Fills `joins` too, unless that is empty."""
    nodes, table, state = side * side, neighbours(side), np.zeros(1, np.uint64)
    parent, depth, tree = np.empty((3, nodes), np.int32)
    root = nodes // 2  # any root gives a uniform tree; walks find the middle soonest
    roots, scores = np.array([root]), np.zeros(len(numbers), np.int32)
    for at, number in enumerate(numbers):
        restart(state, stream, number)
        wilson(state, table, roots, parent, depth)
        first = second = root
        if label == 1:
            while first == root:
                first = below(state, nodes)
            second = parent[first]
            tree[:] = -1
            tree[root], tree[first] = 0, 1
            mark_trees(parent, tree)
            for node in range(nodes):
                scores[at] += (tree[node] ^ tree[table[node, 0]]) + (
                    tree[node] ^ tree[table[node, 1]]
                )
        elif label == 2:
            while first == second or parent[first] == second or parent[second] == first:
                first = below(state, nodes)
                second = table[first, below(state, 2)]
            scores[at] = path_length(parent, depth, first, second) + 1
        if len(joins):
            join_forest(parent, joins[at])
            if label:
                set_join(joins[at], first, second, label == 2)
    return scores
