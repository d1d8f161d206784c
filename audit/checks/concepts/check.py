"""Concepts as a check."""

from collections.abc import Sequence
from functools import partial

import numpy as np

from audit.checks.base import BY_WEIGHT, Cue, Earlier, Pending, Raised, Result, Section
from audit.checks.concepts.backbones import backbones_of, with_peers
from audit.checks.concepts.ceiling import ceiling_for, is_too_small_for_the_task, own_ceiling
from audit.checks.concepts.cue import concept_cue
from audit.checks.concepts.stage import LEAST_ROWS, REGIONS, Concept, Found, seek_concepts
from audit.checks.photos.check import PhotoCheck
from audit.checks.photos.encoding import Photos, download_of, halves, photos_at, photos_of
from audit.checks.photos.naming import fits, guesses
from audit.checks.regions import read_regions, regions_file
from audit.data.samples import Samples
from audit.data.task import Task
from audit.downloads import Download
from audit.errors import some_of
from audit.findings.finding import Figure, Finding, scored, what_is_scarce
from audit.findings.pointers import Pointers
from audit.findings.skips import Skip, allowing, could_not_run, turned_off, without_model
from audit.findings.traits import Trait, class_trait
from audit.images.patches import PATCH, SIDE
from audit.learning.run import Run
from audit.settings import Settings
from audit.stats.decide import (
    OPEN,
    Bars,
    Decided,
    Decisions,
    Estimate,
    bars_of,
    ceiling_of,
)
from audit.storage import Location

_FILE = regions_file("concepts")
_CROP = 5 * PATCH
_SWITCH = "set photos.peers = []"
CONCEPTS = Section[list[Concept]](
    "concepts", list[Concept], "checks/concepts/concepts.html", (_FILE,), "See it.", True
)


class Concepts(PhotoCheck):
    name, section, methods = "concepts", CONCEPTS, BY_WEIGHT
    breadth, repair_rank = 1, 1

    def downloads(self, task: Task, settings: Settings) -> list[Download]:
        peers = [download_of(one, _SWITCH) for one in settings.photos.peers]
        return super().downloads(task, settings) + peers * bool(settings.photos.encoder)

    def measure(self, run: Run) -> Pending:
        layers = layers_of(run)
        return self.without_photos(run, layers) if isinstance(layers, Skip) else layers

    def pointers(self, found: Raised) -> Pointers | None:
        return found.run.executor.call(_pointers, *_located(found))

    def trait(self, found: Raised, pointers: Pointers | None) -> Trait | None:
        one: Concept = next(one for one in found.result.detail if one.id == found.finding.id)
        cue = "a thing beside the subject" + "".join(f", perhaps {x}" for x in one.guesses[:1])
        return found.run.executor.call(_trait, cue, *_located(found))

    def cue(self, finding: Finding, run: Run, earlier: Earlier) -> Cue:
        if isinstance(sampled := readable(run), Skip):
            return Cue()
        told = next((one for one in CONCEPTS.of(earlier.document) if one.id == finding.id), None)
        for one in seek_concepts(sampled).result().found:
            if told and _is_the_same(one.concept, told):
                photos = self.photos_for(run, earlier) or sampled
                given = (backbones_of(sampled.run), with_peers(photos.run), run.samples)
                return run.executor.call(concept_cue, one.heads, one.concept.foreign, *given)
        return Cue()


def _is_the_same(found: Concept, told: Concept) -> bool:
    """A search that is made again, as by a later release, may give the id to another thing."""
    steps = (found.share - told.share, found.share_elsewhere - told.share_elsewhere)
    return found.id == told.id and found.foreign == told.foreign and max(map(abs, steps)) < 0.2


def layers_of(run: Run) -> Pending | Skip:
    return run.shared("layers", partial(_measured, run))


def readable(run: Run) -> Photos | Skip:
    """The photos, if all of the suite can read them."""
    if isinstance(photos := photos_of(run), Skip):
        return photos
    if not run.settings.photos.peers:
        return turned_off("A hull takes two models.", "Name a second one in photos.peers.")
    for download in (download_of(one, _SWITCH) for one in run.settings.photos.peers):
        if problem := run.executor.call(download.problem):
            return without_model(download, problem)
    return photos


def _measured(run: Run) -> Pending | Skip:
    if isinstance(photos := readable(run), Skip):
        return photos
    sought, settings = (stage := seek_concepts(photos)).result(), run.settings
    if len(sought.lacking) == len(run.samples.classes):
        why = f"No class has the {2 * LEAST_ROWS} encoded photos that a search takes."
        return could_not_run(why, "Add photos, or raise photos.rows.", allowing("concepts"))
    estimates = [Estimate.of(one.held_out, _bars(one.concept, settings)) for one in sought.found]
    # A search that finds nothing bounds only the classes that it covered.
    unfound = Estimate(0, (0, float(bool(sought.lacking))), 1, None, _bars(None, settings))

    def describe(decisions: Decisions) -> Result:
        decided = zip(sought.found, map(decisions.__getitem__, estimates), strict=True)
        shown = [one for one in decided if one[1].uncapped != "clear"]
        judged = [one for one in shown if own_ceiling(one[0].concept, settings) != "clear"]
        _name(photos.run, [one for one, _ in judged], stage.key)
        findings = [_finding(*one, settings) for one in judged]
        if not any(one.status in OPEN for one in findings):
            findings.append(_nothing(decisions[unfound], sought.lacking, bool(judged)))
        files = {_FILE: stage.folder / REGIONS} if sought.found else {}
        return Result(findings, [one.concept for one, _ in shown], files)

    return Pending([*estimates, unfound], describe)


def _located(found: Raised) -> tuple[str, Location, Samples, Samples]:
    photos = photos_of(found.run)
    assert isinstance(photos, Photos)
    return found.finding.id, found.result.files[_FILE], photos.run.samples, found.run.samples


def _present(concept: str, file: Location, photos: Samples) -> np.ndarray:
    stored, ids = read_regions(file), photos.ids(np.arange(len(photos.labels)))
    return np.array([any(stored[concept, name][0]) for name in ids])


def _pointers(concept: str, file: Location, photos: Samples, samples: Samples) -> Pointers:
    return Pointers.of_presence(photos, _present(concept, file, photos)).among(photos, samples)


def _trait(cue: str, concept: str, file: Location, photos: Samples, samples: Samples) -> Trait:
    """Not of the photos that it was fitted to, which would flatter it."""
    rows = np.setdiff1d(np.arange(len(photos.labels)), halves(photos)[0])
    has = _present(concept, file, photos)[rows]
    return class_trait(cue, "it occurs", samples, photos.rows_in(samples)[rows], has)


def _bars(concept: Concept | None, settings: Settings) -> Bars:
    unfound = ceiling_of("concepts", "suspect", settings.intent)
    ceiling = ceiling_for(concept, settings) if concept else unfound
    return bars_of("incidental", ceiling, settings.thresholds).rows


def _name(run: Run, found: Sequence[Found], key: str) -> None:
    def sets() -> list[list[np.ndarray]]:
        return run.executor.call(_crops, run.samples, [one.crops for one in found])

    if found and (fit := fits(run, [key, [one.concept.id for one in found]], sets)) is not None:
        for one, own in zip(found, fit[:-1] - fit[-1] / 2, strict=True):
            one.concept.guesses = guesses(own)


def _crops(samples: Samples, places: list[list[tuple[int, int, int]]]) -> list[list[np.ndarray]]:
    """Around each concept's patches, and last at random: what any crop fits names nothing."""
    random = np.random.default_rng(0)
    anywhere = random.integers([len(samples.labels), SIDE // PATCH, SIDE // PATCH], size=(16, 3))
    crops = []
    for own in map(np.array, [*places, anywhere]):
        corners = (PATCH * own[:, 1:] + (PATCH - _CROP) // 2).clip(0, SIDE - _CROP)
        pairs = zip(photos_at(samples, own[:, 0]), corners, strict=True)
        crops.append([one[y : y + _CROP, x : x + _CROP] for one, (y, x) in pairs])
    return crops


def _finding(found: Found, decided: Decided, settings: Settings) -> Finding:
    one, status = found.concept, decided.status
    what = f"Something that looks like {one.guesses[0]} (a guess)" if one.guesses else "One thing"
    kind = "It has nothing to do with what lies around it"
    meaning = {
        "shortcut": f"{kind}, and is smaller than what the label should need."
        if is_too_small_for_the_task(one, settings)
        else "The intent rules such things out.",
        "suspect": f"{kind}. See in the pictures whether the label is about it.",
        "inconclusive": f"There are too few {what_is_scarce(found.held_out)[0]} to judge it.",
        "clear": "The intent allows this.",
    }
    remove = (
        f"If it belongs to the task, add {one.id!r} to intent.allow. If not, take it out of the "
        "photos, or have it as often in every class."
    )
    steps = {
        "shortcut": remove,
        "suspect": remove,
        "inconclusive": what_is_scarce(found.held_out)[1],
    }
    return Finding(
        id=one.id,
        check="concepts",
        status=status,
        summary=f"{what} is in {one.share:.0%} of the photos of {one.label!r}, and in "
        f"{one.share_elsewhere:.0%} of the others. {meaning[status]}".strip(),
        next_step=steps.get(status, ""),
        view="a thing beside the subject",
        splits=[Figure.of(*split) for split in found.supplied.items()],
        **scored(found.held_out, decided.p_value),
    )


def _nothing(decided: Decided, lacking: dict[str, int], other: bool) -> Finding:
    summary = f"No {'other ' * other}thing that looks added was found to recur with a class."
    if lacking:
        summary += f" But there are too few photos to search {some_of(list(lacking))}."
    remedy = f"Add about {sum(lacking.values()):,} photos there, or raise photos.rows."
    return Finding(
        id="concepts",
        check="concepts",
        status=decided.status,
        summary=summary,
        next_step=remedy * (decided.status != "clear"),
    )
