"""Each supplied split as data of its own. A cue may lie in a test split alone."""

from collections.abc import Iterator, Sequence
from dataclasses import replace
from functools import partial

import numpy as np

from audit.checks.common.splits import LEAST_ROWS
from audit.data.samples import Samples
from audit.findings.causes import Cause
from audit.findings.finding import Finding
from audit.findings.meaning import UNSPLIT
from audit.findings.slices import MIN_CLASS_ROWS, beyond_the_whole, sliced_id
from audit.learning.run import Run
from audit.margins import MIN_GROUPS
from audit.settings import without_networks
from audit.storage import Location

SPLIT = "split"
_REMEDY = (
    "Scores on this split can overstate what a model has learned. To see the cue in full and "
    "repair it, audit the split by itself, as SOURCE."
)


def split_runs(run: Run) -> dict[str, Run]:
    """Of those that are large enough."""
    supplied = [one for one in ("validation", "test") if one in run.dataset.roles]
    runs = {name: run.shared(f"{SPLIT} {name}", partial(_alone, run, name)) for name in supplied}
    return {name: one for name, one in runs.items() if one}


def _alone(run: Run, split: str) -> Run | None:
    stage, settings = run.stage(SPLIT, 1, dict[str, int], split), without_networks(run.settings)
    index, samples = stage.folder / "index.parquet", run.samples
    sizes = stage.once(partial(run.executor.call, _write, samples, split, settings.seed, index))
    if not sizes:
        run.warn(f"The {split} split has too few rows or groups to be searched by itself.")
        return None
    rows, data = sum(sizes.values()), settings.data.model_copy(update={"slices": ()})
    own = {"rows": rows, "classes": sizes, "roles": {"fit": rows}, "lopsided": []}
    return replace(
        run,
        settings=settings.model_copy(update={"data": data}),
        samples=replace(samples, index_file=index, classes=tuple(sizes)),
        samples_key=stage.key,
        dataset=run.dataset.model_copy(update=own, deep=True),
        base=split_runs(run.base).get(split) if run.base else None,
        weighed={},
    )


def _write(samples: Samples, split: str, seed: int, file: Location) -> dict[str, int]:
    """The rows of each class that has enough."""
    rows = samples.supplied()[split]
    rows = rows[np.bincount(samples.strata[rows])[samples.strata[rows]] >= MIN_CLASS_ROWS]
    labels, classes = samples.labels[rows], np.arange(len(samples.classes))
    if not samples.has_options:
        classes, labels = np.unique(labels, return_inverse=True)
    groups = [len(np.unique(samples.groups[rows][at])) for at in _by_stratum(samples, rows)]
    if len(rows) < LEAST_ROWS or len(classes) < 2 or sum(groups) < MIN_GROUPS or min(groups) < 2:
        return {}
    samples.write_rows(rows, file, **samples.dealt(rows, labels, seed))
    sizes = np.bincount(labels, None, len(classes)).tolist()
    return {samples.classes[one]: size for one, size in zip(classes, sizes, strict=True)}


def _by_stratum(samples: Samples, rows: np.ndarray) -> Iterator[np.ndarray]:
    return (samples.strata[rows] == one for one in np.unique(samples.strata[rows]))


def of_a_split(split: str, own: Sequence[Finding], whole: Sequence[Finding]) -> list[Finding]:
    """Those that are worse there than in the training rows."""
    return beyond_the_whole(own, whole, SPLIT, split, f"In the {split} split: ")


def add_causes(
    causes: list[Cause], split: str, own: Sequence[Cause], new: Sequence[Finding]
) -> dict[str, Cause]:
    """A new finding joins the cause that leads it there, if the training rows have that too.

    Returns those of `own` that were added, by their new ids.
    """
    ids, added = {one.id for one in new}, {}
    for cause in own:
        names = (sliced_id(one, SPLIT, split) for one in (cause.finding, *cause.explains))
        members = [one for one in names if one in ids]
        known = [one for one in causes if cause.finding in (one.finding, *one.explains)]
        if sliced_id(cause.finding, SPLIT, split) not in ids and known:
            known[0].explains += members
        elif members:
            headline = f"In the {split} split, {cause.headline[0].lower()}{cause.headline[1:]}"
            meaning = cause.meaning.replace(f" {UNSPLIT}", "")
            changed = {"finding": members[0], "explains": members[1:], "repairable": False}
            changed["next_step"], added[members[0]] = _REMEDY, cause
            causes.append(
                cause.model_copy(update=changed | {"headline": headline, "meaning": meaning})
            )
            # A cue in one split also tells the splits apart.
            for apart in [one for one in causes if one.finding == "splits"]:
                causes.remove(apart)
                causes[-1].explains += [apart.finding, *apart.explains]
    return added
