"""A large set is scored on a sample first, and on more rows where that cannot decide."""

import numpy as np
import pytest

from audit.findings import views
from tests.datasets import Loaded

ROWS = 20_000


def hinted(agreement, tmp_path):
    """One word of the hypothesis gives the label in just that share of the rows."""
    right = np.arange(ROWS) // 2 % 100 < agreement
    rows = [
        {"premise": f"p{n}", "hypothesis": f"h{n} {('yes', 'no')[n % 2 ^ one]}", "label": n % 2}
        for n, one in enumerate(right.tolist())
    ]
    return Loaded(rows, tmp_path, config={"copies": {"seek": False}}).findings("tokens")["tokens"]


# The margin is an effect of 0.1, which is 56%.
@pytest.mark.parametrize(
    ("agreement", "status", "rows"),
    [(50, "clear", ROWS / 5), (58, "suspect", ROWS), (70, "shortcut", ROWS / 5)],
)
def test_only_an_undecided_cue_is_scored_on_all_rows(tmp_path, agreement, status, rows):
    found = hinted(agreement, tmp_path)
    assert (found.status, found.rows) == (status, rows)
    assert found.accuracy == pytest.approx(agreement / 100, abs=0.02)


def test_no_rows_are_asked_for_that_would_not_be_scored(tmp_path, monkeypatch):
    monkeypatch.setattr(views, "_MOST_SCORED", 200)
    found = hinted(58, tmp_path)
    assert (found.status, found.rows, found.rows_needed) == ("inconclusive", 200, None)
    assert "adding some will not help" in found.next_step
