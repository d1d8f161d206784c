"""Traces of processing in a text, as shares of its words, and a length at which it was cut.

Topics differ in these too, but shade into each other. As with images, a probe gets only the side
of each gap that a text lies on.
"""

import re
import zlib
from collections.abc import Iterator, Sequence
from itertools import pairwise

import numpy as np

from audit.data.features import Feature
from audit.findings.views import View, vectors_in
from audit.stats.gaps import COUNTED
from audit.text.modality import Writing

_SHARES = (
    "words with a capital first", "English function words", "words of up to three letters",
    "long words with a usual English ending", "word pairs that it repeats",
    "marks that stand alone", "words with a digit", "words with a character beyond ASCII",
)  # fmt: skip
_STEP, _READ = 0.015, 4000  # of a share; characters
_STEPS = {f"the rough share of {one}": _STEP for one in _SHARES}
_STEPS |= dict.fromkeys(("the number of words", "the number of characters"), COUNTED)
_LETTERS = re.compile(r"\b[^\W\d_]+(?:['\u2019]\w+)?\b")
_ENDINGS = ("s", "e", "y", "ed", "er", "ing", "ion")
_FUNCTION_WORDS = frozenset(
    "a an the of to in on for with as at by from and or but not no is are was were be been do "
    "does did have has had can will would i me my you your we he his she her it its they their "
    "that this what how".split()
)


def shares(text: str) -> np.ndarray:
    """Each is blurred by one word. Or a short text's few possible shares would have gaps."""
    pieces, written = text[:_READ].split(), _LETTERS.findall(text[:_READ])
    words = [one.lower() for one in written]
    long, pairs = [one for one in words if len(one) > 4], list(pairwise(map(str.lower, pieces)))
    counted = [
        (sum(one[0].isupper() for one in written), len(words)),
        (sum(one in _FUNCTION_WORDS for one in words), len(words)),
        (sum(len(one) <= 3 for one in words), len(words)),
        (sum(one.endswith(_ENDINGS) for one in long), len(long)),
        (len(pairs) - len(set(pairs)), len(pairs)),
        (sum(not any(map(str.isalnum, one)) for one in pieces), len(pieces)),
        (sum(any(map(str.isdigit, one)) for one in pieces), len(pieces)),
        (sum(not one.isascii() for one in pieces), len(pieces)),
    ]
    counts, totals = np.array(counted).T
    blur = np.random.default_rng(zlib.crc32(text.encode())).random(len(counts))
    return (counts + blur) / (totals + 1)


def _measures(items: Sequence[Writing]) -> Iterator[np.ndarray]:
    texts = [one.sentences[-1] for one in items]
    yield np.array([[*shares(one), len(one.split()), len(one)] for one in texts], np.float32)


TRACES = Feature("text_traces", 2, ("shares",), _measures)
PROCESSING = View(
    "surface:processing", "the way that the texts were processed", "suspect",
    "Go back to the raw texts, or process every class in the same way.", "forest", TRACES.columns,
    vectors_in("shares"), tuple(_STEPS), kind="manner", aside=True, steps=tuple(_STEPS.values()),
    breadth=1,
)  # fmt: skip
