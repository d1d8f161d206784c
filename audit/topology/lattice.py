"""Uniform spanning forests of a square lattice, and their pictures.

Node (r, c) of an n x n lattice is number r * n + c. `joins[node, 0]` joins it to its right-hand
neighbour, and `joins[node, 1]` to the one below.
"""

from typing import Any

import numpy as np
from numba import njit

_GOLDEN = np.uint64(0x9E3779B97F4A7C15)


def nodes_a_side(level: int) -> int:
    return 7 + 2 * level


def image_side(level: int) -> int:
    return 4 * nodes_a_side(level) + 1


@njit(cache=True, inline="always")
def mixed(value: np.uint64) -> np.uint64:
    """SplitMix64's finaliser."""
    value = (value ^ (value >> np.uint64(30))) * np.uint64(0xBF58476D1CE4E5B9)
    value = (value ^ (value >> np.uint64(27))) * np.uint64(0x94D049BB133111EB)
    return value ^ (value >> np.uint64(31))


@njit(cache=True, inline="always")
def next_bits(state: np.ndarray) -> np.uint64:
    state[0] += _GOLDEN
    return mixed(state[0])


@njit(cache=True, inline="always")
def below(state: np.ndarray, limit: int) -> Any:
    return np.int64(((next_bits(state) >> np.uint64(32)) * np.uint64(limit)) >> np.uint64(32))


@njit(cache=True, inline="always")
def restart(state: np.ndarray, stream: int, candidate: int) -> None:
    """Each candidate has its own random numbers, so any worker can draw it, or draw it again."""
    state[0] = mixed(mixed(np.uint64(stream) + _GOLDEN) + np.uint64(candidate))


@njit(cache=True)
def neighbours(side: int) -> np.ndarray:
    """Right, down, left, up. A step off the lattice stays put, which leaves trees uniform."""
    table = np.empty((side * side, 4), np.int32)
    for node in range(side * side):
        row, column = divmod(node, side)
        table[node, 0] = node + 1 if column < side - 1 else node
        table[node, 1] = node + side if row < side - 1 else node
        table[node, 2] = node - 1 if column else node
        table[node, 3] = node - side if row else node
    return table


@njit(cache=True)
def wilson(
    state: np.ndarray, table: np.ndarray, roots: np.ndarray, parent: np.ndarray, depth: np.ndarray
) -> None:
    """Wilson's algorithm: fills in a uniform forest with one tree for each root."""
    depth[:] = -1
    for root in roots:
        parent[root], depth[root] = root, 0
    bits, steps_left = np.uint64(0), 0
    for start in range(len(parent)):
        node = start
        while depth[node] < 0:
            if steps_left == 0:
                bits, steps_left = next_bits(state), 32
            # Overwriting a node's exit when the walk returns to it erases the loop.
            parent[node] = table[node, bits & np.uint64(3)]
            node = parent[node]
            bits >>= np.uint64(2)
            steps_left -= 1
        node, length = start, 0
        while depth[node] < 0:
            node, length = parent[node], length + 1
        reached, node = depth[node], start
        for step in range(length):
            depth[node] = reached + length - step
            node = parent[node]


@njit(cache=True, inline="always")
def path_length(parent: np.ndarray, depth: np.ndarray, first: int, second: int) -> int:
    """Joins between two nodes of one tree."""
    length = 0
    while first != second:
        if depth[first] < depth[second]:
            second = parent[second]
        else:
            first = parent[first]
        length += 1
    return length


@njit(cache=True)
def mark_trees(parent: np.ndarray, tree: np.ndarray) -> None:
    """Gives each node with a negative `tree` the value of its nearest marked ancestor."""
    for start in range(len(parent)):
        node = start
        while tree[node] < 0:
            node = parent[node]
        found, node = tree[node], start
        while tree[node] < 0:
            tree[node] = found
            node = parent[node]


@njit(cache=True, inline="always")
def set_join(joins: np.ndarray, first: int, second: int, joined: bool) -> None:
    joins[min(first, second), 0 if abs(first - second) == 1 else 1] = joined


@njit(cache=True)
def join_forest(parent: np.ndarray, joins: np.ndarray) -> None:
    for node in range(len(parent)):
        if parent[node] != node:
            set_join(joins, node, parent[node], True)


def draw(joins: np.ndarray, side: int) -> np.ndarray:
    """Each node is a white 3x3 ring, and a join turns the block between two centres by 90°."""
    lattice = joins.reshape(-1, side, side, 2)
    right, down = lattice[:, :, :-1, 0], lattice[:, :-1, :, 1]
    images = np.zeros((len(lattice), 4 * side + 1, 4 * side + 1), dtype=bool)
    for row in (1, 2, 3):
        for column in (1, 2, 3):
            images[:, row::4, column::4] = (row, column) != (2, 2)
    for pixels, joined in ((images, right), (images.transpose(0, 2, 1), down.transpose(0, 2, 1))):
        pixels[:, 1::4, 4:-1:4] = pixels[:, 3::4, 4:-1:4] = joined
        pixels[:, 2::4, 3:-2:4] = pixels[:, 2::4, 5::4] = ~joined
    return images
