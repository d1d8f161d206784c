"""Other tools' pairs of a test row and a training row. They need the `benchmarks` extra."""

import io
import itertools
import re
from contextlib import redirect_stderr, redirect_stdout

import numpy as np

from benchmarks.copies.cases import Rows

Pairs = set[tuple[str, str]]


def _splits(rows: Rows) -> list[Rows]:
    return [[one for one in rows if one["split"] == name] for name in ("test", "train")]


def phash(rows: Rows, most_bits: int = 10) -> Pairs:
    import imagehash

    test, training = _splits(rows)
    own, others = (
        np.array([imagehash.phash(row["image"]).hash.ravel() for row in one])
        for one in (test, training)
    )
    near = np.argwhere((own[:, None] != others).sum(axis=2) <= most_bits)
    return {(test[first]["id"], training[second]["id"]) for first, second in near}


def datalab(rows: Rows) -> Pairs:
    """Its check on the embeddings of the audit's own photo encoder, at its default threshold."""
    from cleanlab import Datalab

    from audit.images.encoder import Encoder
    from audit.images.patches import squared
    from audit.settings import PhotoSettings

    encoder = Encoder(PhotoSettings().encoder)
    batches = (rows[at : at + 32] for at in range(0, len(rows), 32))
    vectors = [encoder(np.array([squared(row["image"]) for row in one])).whole for one in batches]
    with redirect_stdout(io.StringIO()), redirect_stderr(io.StringIO()):
        lab = Datalab({"id": [one["id"] for one in rows]})
        lab.find_issues(features=np.vstack(vectors), issue_types={"near_duplicate": {}})
    sets = lab.get_issues("near_duplicate")["near_duplicate_sets"]
    return {
        (row["id"], rows[other]["id"])
        for row, others in zip(rows, sets, strict=True)
        for other in others
        if (row["split"], rows[other]["split"]) == ("test", "train")
    }


def minhash(rows: Rows, threshold: float) -> Pairs:
    """datasketch on word pairs. Its candidates are checked by their estimated Jaccard index."""
    from datasketch import MinHash, MinHashLSH

    words = (re.findall(r"\w+", one["text"].lower()) for one in rows)
    shingles = [[" ".join(pair).encode() for pair in itertools.pairwise(one)] for one in words]
    hashes = dict(zip([one["id"] for one in rows], MinHash.bulk(shingles), strict=True))
    (test, training), index = _splits(rows), MinHashLSH(threshold)
    for row in training:
        index.insert(row["id"], hashes[row["id"]])
    return {
        (name, other)
        for name in (row["id"] for row in test)
        for other in index.query(hashes[name])
        if hashes[name].jaccard(hashes[other]) >= threshold
    }
