"""A text cut into pieces for highlighting."""

from collections.abc import Sequence

import numpy as np

from audit.text.words import spans


def shaded(text: str, scores: Sequence[float] | np.ndarray) -> list[tuple[str, float]]:
    """Pieces that join up to the text, each with its score as a share of the largest."""
    scores = np.ravel(scores).astype(float)
    largest = np.abs(scores).max(initial=0) or 1
    pieces, reached = [], 0
    for (start, end), score in zip(spans(text), scores, strict=False):
        pieces += [(text[reached:start], 0.0), (text[start:end], score / largest)]
        reached = end
    return [*pieces, (text[reached:], 0.0)]
