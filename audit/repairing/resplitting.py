"""Deals all rows into splits of the old sizes, with each family of copies in one split."""

import numpy as np
from scipy import sparse

from audit.checks.near_duplicates.listing import splits_of
from audit.checks.near_duplicates.search import PAIRS_FILE, read_pairs
from audit.data.families import NO_PAIRS, joined
from audit.data.groups import NAME_IN_FILE, PATIENT, named_groups
from audit.data.samples import Samples
from audit.data.splits import with_first
from audit.errors import InputError


def dealt_again(samples: Samples, group_pattern: str | None, seed: int) -> np.ndarray:
    """Each row's place in `SPLITS`. Rows whose group lies in one split stay there if they can."""
    rows, old = np.arange(len(samples.labels)), splits_of(samples)
    named = named_groups(
        samples.take(rows, ["group", NAME_IN_FILE, *{PATIENT} & set(samples.derived)]),
        group_pattern,
    )
    found = samples.index_file.parent / PAIRS_FILE
    links = [read_pairs(found)[0] if found.exists() else NO_PAIRS, with_first(samples.digests)]
    links.append(with_first(np.where(named < 0, -1 - rows, named)))
    groups = joined(samples.groups, np.vstack(links), len(rows))
    counts = sparse.csr_matrix((np.ones(len(rows)), (groups, samples.labels)))
    homes = sparse.csr_matrix((np.ones(len(rows)), (groups, old)))
    crossing = homes.getnnz(axis=1) > 1
    wanted = np.zeros((homes.shape[1], len(samples.classes)))
    np.add.at(wanted, (old, samples.labels), 1)
    room = np.zeros_like(wanted)
    np.add.at(room, (old, samples.labels), crossing[groups])
    new = homes.indices[homes.indptr[:-1]]
    used = np.flatnonzero(room.any(axis=1))
    for group in np.random.default_rng(seed).permutation(np.flatnonzero(crossing)):
        span = slice(counts.indptr[group], counts.indptr[group + 1])
        classes, added = counts.indices[span], counts.data[span]
        lacking = (room / np.maximum(wanted, 1))[used][:, classes] @ added
        new[group] = used[lacking.argmax()]
        room[new[group], classes] -= added
    if len(np.unique(new)) < len(np.unique(old)):
        raise InputError(
            "The copies chain so many rows together that a split would be left empty. Use "
            "--method deduplicate, or collect a new test set."
        )
    return new[groups]
