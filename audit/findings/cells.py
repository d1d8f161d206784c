"""The cells of a column as terms, whether they hold names, numbers, dates or addresses."""

import re
from itertools import chain

import numpy as np
from scipy import sparse

PIECE = re.compile(r"\d+|[^\W\d_]+(?:[-_][^\W\d_]+)*")  # a slug is one, or it would tell a topic
_FEW_NAMES = 16  # their order means nothing
_ROWS_A_RANGE = 4


def terms_of(cells: np.ndarray, only_values: bool = False) -> sparse.csr_matrix:
    """Rows x terms: a cell's value, the ever narrower ranges that it lies in, and its pieces.

    Dates and serial numbers tell by their order, and an address by its host.
    """
    distinct, codes = np.unique(cells, return_inverse=True)
    ranks, numbers = np.arange(len(distinct)), numbers_in(distinct)
    terms = [sparse.identity(len(distinct))]
    if numbers is not None:
        ranks = np.searchsorted(np.sort(numbers), numbers)
    if not only_values and (numbers is not None or len(distinct) > _FEW_NAMES):
        finest = int(min(len(distinct) - 1, len(cells) // _ROWS_A_RANGE))
        for ranges in 2 ** np.arange(1, finest.bit_length()):
            terms.append(sparse.identity(ranges, format="csr")[ranks * ranges // len(distinct)])
    if not only_values and numbers is None:
        terms.append(pieces_of(distinct)[0])
    found = sparse.hstack(terms, format="csr", dtype=np.float32)[codes]
    return found[:, np.flatnonzero(found.getnnz(axis=0) > 1)]


def pieces_of(cells: np.ndarray) -> tuple[sparse.csr_matrix, np.ndarray]:
    """Cells x pieces, and those pieces."""
    found = [set(PIECE.findall(one)) for one in cells]
    pieces, columns = np.unique(np.array([*chain(*found)], dtype=object), return_inverse=True)
    rows = np.repeat(np.arange(len(cells)), list(map(len, found)))
    shape = len(cells), len(pieces)
    return sparse.csr_matrix((np.ones(len(rows), bool), (rows, columns)), shape), pieces


def numbers_in(cells: np.ndarray) -> np.ndarray | None:
    """None unless each is a number, or empty."""
    try:
        return np.where(cells == "", "nan", cells).astype(float)
    except ValueError:
        return None
