"""A model's accuracy on test rows that have a copy in training, and on fresh ones."""

import numpy as np

from audit.findings.finding import Finding
from audit.model_tests import rates
from audit.model_tests.answers import MARGIN
from audit.model_tests.gaps import MIN_ROWS, Scored
from audit.model_tests.rates import percent
from audit.report.tested import Tested

OF_COPIES = ("duplicates", "near_duplicates")


def on_leak(finding: Finding, cause: str, scored: Scored, leaked: np.ndarray) -> Tested:
    result = Tested(id=finding.id, status=finding.status, answer="cannot_tell", summary="")
    result.cause = cause
    if scored.maybe_seen:
        result.summary = "Only rows of a validation or test split can tell what the copies add."
        return result
    result.leaked, result.fresh = (
        rates.rate(scored.hits[at], scored.groups[at]) if at.any() else None
        for at in (leaked, ~leaked)
    )
    figures = [
        f"{percent(one)} of the {one.rows:,} rows that {which}"
        for one, which in (
            (result.leaked, "have a copy in an earlier split"),
            (result.fresh, "have none"),
        )
        if one
    ]
    opening = "These rows cannot tell whether the copies raise its score."
    # Both sides get the same mix of classes, or an easy class would pass for a gain.
    both = np.isin(scored.strata, np.intersect1d(scored.strata[leaked], scored.strata[~leaked]))
    if min((both & leaked).sum(), (both & ~leaked).sum()) >= MIN_ROWS:
        result.gap = rates.difference(
            *(
                rates.rate(
                    scored.hits[at], scored.groups[at], rates.even_weights(scored.strata[at])
                )
                for at in (both & leaked, both & ~leaked)
            )
        )
        if result.gap.value >= MARGIN and result.gap.interval[0] > 0:
            result.gap_causes = [cause]
            opening = "It does better on the copies than on fresh rows, so report the fresh ones."
        elif result.gap.interval[1] < MARGIN and scored.able:
            result.answer, opening = "does_not", "It does about as well on fresh rows."
    result.summary = f"{opening} It is right on {', and on '.join(figures)}."
    return result
