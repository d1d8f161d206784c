"""A text cut into pieces for highlighting."""

import numpy as np

from audit.text.words import spans


def highlighted(text: str, mask: np.ndarray) -> list[tuple[str, bool]]:
    """Pieces that join up to the text, each with whether it is marked."""
    pieces, reached = [], 0
    for (start, end), marked in zip(spans(text), mask.ravel(), strict=False):
        if marked:
            pieces += [(text[reached:start], False), (text[start:end], True)]
            reached = end
    return [*pieces, (text[reached:], False)]
