"""One shortcut hides the next: hide the hull, train again, and seek another."""

from collections.abc import Callable, Sequence
from dataclasses import replace

import numpy as np

from audit.checks.hull.stage import HullResult, find_hull
from audit.findings.finding import Finding
from audit.images.modality import Images
from audit.learning.run import Run
from audit.learning.search import search
from audit.settings import with_models


def retrained_hull(run: Run, region: Sequence[int]) -> HullResult | None:
    assert isinstance(run.modality, Images)
    models = [
        one.trial.model.model_copy(update={"learning_rates": (one.trial.learning_rate,)})
        for one in run.suite.admitted
    ]
    run.progress.note("Hiding the hull, to look for another")
    again = replace(
        run,
        modality=replace(run.modality, hidden=tuple(region)),
        settings=with_models(run.settings, models),
        samples_key=f"{run.samples_key} {region}",
    )
    return find_hull(again, search(again, ["examined"]).admitted)[0]


def with_second(
    first: Finding, found: HullResult | None, decided: Callable[..., tuple], side: int
) -> list[Finding]:
    """The second is a finding only if it is a shortcut too."""
    second, region = (decided(found.confirmation)[0], found.region) if found else (None, [])
    if second is None or second.status != "shortcut":
        ending = {"clear": "found no other", "suspect": "found only a weaker one"}
        told = ending.get(
            second.status if second else "", "could not tell whether there is another"
        )
        first.summary += f" Models trained with it hidden {told}."
        return [first]
    where = "It moves about."
    if region:
        down, across = (f"{(one.mean() + 0.5) / side:.0%}" for one in np.divmod(region, side))
        where = f"It lies around {across} from the left and {down} from the top."
    second.id, second.next_step = "hull:second", "Repair the first, and audit again to see it."
    second.summary = f"With the first hull hidden, {second.summary} {where}"
    return [first, second]
