"""Copies among images: proposed by like landmarks or spectra, and checked by overlaying them."""

from collections.abc import Iterator, Sequence
from functools import partial

import numpy as np
import pyarrow as pa
from PIL import Image

from audit.checks.near_duplicates.pairs import columns_of, compared, elected
from audit.checks.near_duplicates.voting import Vectors, stored, vote
from audit.data.features import Feature
from audit.data.samples import Samples
from audit.images.drawing import png
from audit.images.modality import Picture
from audit.runs.executor import Executor
from audit.storage import Location

GREY, LANDMARKS = "grey", "landmarks"
LOOKS = Vectors("looks", 64, 64, nearer=0.8)
SPECTRUM = Vectors("spectrum", 105, 1, nearer=0.6, surely_near=0.1)
# Plain shapes can agree closely by chance. The more landmarks agree too, the lower the bar.
_LANDMARKS_AGREEING, _BARS = (6, 30), (0.9, 0.65)
_LEAST_VOTES = 4
# However well a stranger agrees, a pair that is this near to perfect is a copy.
_LEAST_ROOM = 0.05
_PAIRS_AT_ONCE = 1000


def _sketched(items: Sequence[Picture]) -> Iterator[list[bytes]]:
    from audit.checks.near_duplicates.landmarks import Sketch, spectra

    sketches = [Sketch.of(one.given) for one in items]
    yield [png(Image.fromarray(one.grey)) for one in sketches]
    yield [one.landmarks.tobytes() for one in sketches]
    yield [stored(one.searched_looks()) for one in sketches]
    yield list(map(stored, spectra(sketches)))


SKETCHES = Feature("sketches", 1, (GREY, LANDMARKS, LOOKS.column, SPECTRUM.column), _sketched)


def image_pairs(
    executor: Executor, samples: Samples, scratch: Location
) -> tuple[np.ndarray, np.ndarray]:
    """Pairs x 2, and their similarities."""
    wholes = vote(executor, samples, SPECTRUM, scratch / "spectra")
    ballots = [(wholes.votes, 1)]
    if executor.call(_have_landmarks, samples):
        ballots.append((vote(executor, samples, LOOKS, scratch / "looks").votes, _LEAST_VOTES))
    pairs = np.unique(np.vstack([executor.call(elected, samples, *one) for one in ballots]), axis=0)
    compare = partial(compared, executor, partial(_agreements, samples), at_once=_PAIRS_AT_ONCE)
    if not len(pairs):
        return pairs, np.empty(0)
    agreed, landmarks = compare(pairs, title="Comparing images").T
    bars = np.asarray(np.interp(landmarks, _LANDMARKS_AGREEING, _BARS))
    pairs, agreed, bars = (one[agreed >= bars] for one in (pairs, agreed, bars))
    if not len(pairs):
        return pairs, agreed
    # Frames of one camera, or two ones of MNIST, agree a lot. Only the rest counts.
    rows, places = np.unique(pairs, return_inverse=True)
    strangers = executor.call(_strangers, wholes.strangers, rows)
    usual = compare(np.column_stack([rows, strangers]), title="Comparing with other images")
    room = np.maximum(1 - usual[places, 0].mean(axis=1), _LEAST_ROOM)
    similarities = 1 - (1 - agreed) / room
    kept = similarities >= bars
    return pairs[kept], similarities[kept]


def _have_landmarks(samples: Samples) -> bool:
    shards = (samples.in_shard(number) for number in range(len(samples.shards)))
    return any(len(LOOKS.of(samples, rows)) for rows in shards if len(rows))


def _strangers(files: Sequence[Location], rows: np.ndarray) -> np.ndarray:
    known, strangers = columns_of(pa.concat_tables(one.read_table() for one in files))
    known, firsts = np.unique(known, return_index=True)
    return strangers[firsts[np.searchsorted(known, rows)]]


def _agreements(samples: Samples, pairs: np.ndarray) -> np.ndarray:
    from audit.checks.near_duplicates.landmarks import Sketch
    from audit.checks.near_duplicates.overlay import agreement

    # In the order of their content, so that the order of the source does not matter.
    pairs = np.take_along_axis(pairs, samples.digests[pairs].argsort(axis=1), 1)
    rows, places = np.unique(pairs, return_inverse=True)
    columns = (one.to_pylist() for one in samples.take(rows, [GREY, LANDMARKS]).columns)
    sketches = list(map(Sketch.read, *columns))
    return np.array([agreement(sketches[first], sketches[second]) for first, second in places])
