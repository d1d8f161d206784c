"""One shortcut hides the next: hide the hull, train again, and seek another."""

from dataclasses import replace

import numpy as np

from audit.checks.hull.file import read_hulls, usual_region
from audit.checks.hull.stage import HullResult, find_hull
from audit.findings.finding import Finding
from audit.images.modality import Images
from audit.learning.run import Run
from audit.learning.search import search
from audit.settings import with_models
from audit.storage import Location


def retrained_hull(run: Run, first: HullResult, folder: Location) -> list[Finding]:
    """The first hull's finding, and a second only if that is a shortcut too."""
    images, settings = run.modality, run.settings
    wanted = settings.hull.second_look and first.finding.status == "shortcut"
    if not (wanted and first.hull and isinstance(images, Images)):
        return [first.finding]
    if (region := usual_region(read_hulls(folder))) is None:
        return [_told(first.finding, "It moves about, so it was not hidden to look for another.")]
    models = [
        one.trial.model.model_copy(update={"learning_rates": (one.trial.learning_rate,)})
        for one in run.suite.admitted
    ]
    hidden = tuple(np.flatnonzero(region).tolist())
    run.progress.note("Hiding the hull, to look for another")
    again = replace(
        run,
        modality=replace(images, hidden=hidden),
        settings=with_models(settings, models),
        samples_key=f"{run.samples_key} {hidden}",
    )
    second, folder = find_hull(again, search(again, ["examined"]).admitted)
    if second.finding.status != "shortcut" or second.hull is None:
        ending = {"clear": "found no other", "suspect": "found only a weaker one"}
        told = ending.get(second.finding.status, "could not tell whether there is another")
        return [_told(first.finding, f"Models trained with it hidden {told}.")]
    where = "It moves about."
    if (region := usual_region(read_hulls(folder))) is not None:
        down, across = (f"{(one.mean() + 0.5) / images.side:.0%}" for one in np.nonzero(region))
        where = f"It lies around {across} from the left and {down} from the top."
    summary = f"With the first hull hidden, {second.finding.summary} {where}"
    update = {
        "id": "hull:second",
        "summary": summary,
        "next_step": "Repair the first, and audit again to see it.",
    }
    return [first.finding, second.finding.model_copy(update=update)]


def _told(finding: Finding, sentence: str) -> Finding:
    return finding.model_copy(update={"summary": f"{finding.summary} {sentence}"})
