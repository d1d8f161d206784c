"""Asks whether the label goes with the distinct kinds of image that were found."""

from collections.abc import Sequence
from dataclasses import replace
from functools import partial
from typing import TYPE_CHECKING, NamedTuple

import numpy as np
import pyarrow as pa

from audit.checks.base import Check, Cue, Earlier, Pending, Raised, Result, judging, settled
from audit.checks.image.content import CONTENT, FILTERS, content_base, load_content_encoder
from audit.checks.kinds.looks import LEAST_SIDE, LOOKS
from audit.checks.kinds.search import BY_A_NETWORK, Kind, Sought, gathered, members, seek
from audit.checks.photos.models import with_model
from audit.data.samples import Samples, to_vectors
from audit.findings.finding import Finding
from audit.findings.pointers import Pointers, by_presence
from audit.findings.probing import weigh_views
from audit.findings.skips import Skip, does_not_apply
from audit.findings.tallies import counted_rows, over_rows
from audit.findings.traits import Trait, class_trait
from audit.findings.views import View
from audit.images.pixels import PIXELS, pixels_of
from audit.learning.run import Run

if TYPE_CHECKING:
    from audit.images.content import ContentEncoder

_REMEDY = (
    "Compare the examples to see what the two kinds are. Then make every class in the same way, "
    "or give each class the same share of both."
)
_VIEW = View(
    "kinds", "distinct kinds of image", "suspect", _REMEDY, "forest", (PIXELS,), pixels_of,
    kind="artefact",
)  # fmt: skip
_SAMPLED = replace(_VIEW, columns=(PIXELS, FILTERS), aside=True)
_SEEN = replace(_SAMPLED, name="the kinds of image that a network sees")
# One by one, since together kinds of subject would add up to the label.
_ADDING = [
    replace(_SAMPLED, name=f"the {rank} kind of image", kind="sort", base=lambda x: (x, CONTENT))
    for rank in ("most distinct", "second most distinct", "third most distinct")
]


class _Asked(NamedTuple):
    run: Run  # over all rows, or those that the network has read
    view: View
    kinds: list[Kind]
    unread: list[Skip]  # why the network could not run


class Kinds(Check):
    name, reads, breadth = "kinds", ("image",), 3

    def views(self, run: Run) -> list[View]:
        return [one.view for one in _asked(run)[:1]]

    def measure(self, run: Run) -> Pending:
        if not (asked := _asked(run)):
            why = f"Kinds are sought only in images of {LEAST_SIDE} pixels or more."
            return settled(Result([does_not_apply(why).of(self.name)]))
        weighed = [weigh_views(one.run, [one.view])[0] for one in asked]
        unread = [skip.of(f"{self.name}:base") for skip in asked[0].unread]
        return judging(weighed, partial(_told, asked[0].kinds, unread))

    def trait(self, found: Raised, pointers: Pointers | None) -> Trait | None:
        asked = _shown(found.run, found.finding)
        return _most_telling(asked, found.run.samples)[1] if asked else None

    def cue(self, finding: Finding, run: Run, earlier: Earlier) -> Cue:
        if finding.view == _VIEW.name or not (asked := _shown(run, finding)):
            return super().cue(finding, run, earlier)
        samples, kind = run.samples, _most_telling(asked, run.samples)[0]
        shards = [(kind, samples, number) for number in range(len(samples.shards))]
        parts = with_model(run, load_content_encoder, _of_a_kind, shards, "Telling kinds of image")
        rows, present = map(np.concatenate, zip(*parts, strict=True))
        evidence = run.executor.call(by_presence, samples, present[np.argsort(rows)])
        return Cue(rows=np.sort(rows), evidence=evidence)


def _asked(run: Run) -> list[_Asked]:
    """The first needs no network, and so can read every row."""
    if (run.dataset.image_size or 0) < LEAST_SIDE:
        return []
    own, looks, unread = run, list(LOOKS), []
    if not isinstance(content := content_base(run.base or run), Skip):
        own = run.relabelled(content[0]) if run.base else content[0]
        looks.append(BY_A_NETWORK)
    elif content.kind == "could_not_run":
        unread = [content]
    if not (stage := own.stage("kinds", 3, Sought, looks)).done():
        pieces = [(own.samples, look, run.settings.seed) for look in looks]
        found = run.executor.map(seek, pieces, "Seeking kinds of image")
        stage.commit(gathered([one for each in found for one in each]))
    sought = stage.result()
    seen = [one for one in sought.made if one.look == BY_A_NETWORK]
    each = [(run, _VIEW, [one for one in sought.made if one not in seen]), (own, _SEEN, seen)]
    # A kind of subject adds little to the content, so a kind that adds more needs no exceptions.
    if own is not run:
        each += [(own, view, [kind]) for view, kind in zip(_ADDING, sought.every, strict=False)]
    return [
        _Asked(
            over, replace(view, encode=partial(members, kinds), version=stage.key), kinds, unread
        )
        for over, view, kinds in each
        if kinds or view is _VIEW
    ]


def _shown(run: Run, finding: Finding) -> _Asked | None:
    return next((one for one in _asked(run) if one.view.name == finding.view), None)


def _most_telling(asked: _Asked, whole: Samples) -> tuple[Kind, Trait]:
    given = (asked.kinds, asked.view.columns, asked.run.samples, whole)
    return asked.run.executor.call(_counted, *given)


def _counted(
    kinds: Sequence[Kind], read: Sequence[str], samples: Samples, whole: Samples
) -> tuple[Kind, Trait]:
    rows = counted_rows(samples)
    each = over_rows(samples, rows, read, partial(members, kinds)).T > 0
    cues = [f"a distinct kind of image, set apart by {one.look}" for one in kinds]
    traits = (
        class_trait(cue, "that kind occurs", samples, rows, has)
        for cue, has in zip(cues, each, strict=True)
    )
    kind, trait = max(zip(kinds, traits, strict=True), key=lambda one: one[1].gap)
    return kind, trait if samples == whole else trait.among(samples.rows_in(whole))


def _of_a_kind(
    encoder: "ContentEncoder", kind: Kind, samples: Samples, shard: int
) -> tuple[np.ndarray, np.ndarray]:
    table = samples.take(rows := samples.in_shard(shard), [PIXELS])
    if kind.look == BY_A_NETWORK:
        table = pa.table({FILTERS: to_vectors(encoder.filters(pixels_of(table)))})
    return rows, members([kind], table)[:, 0] > 0


def _told(kinds: Sequence[Kind], unread: list[Finding], findings: Sequence[Finding]) -> Result:
    if not kinds and findings[0].view == _VIEW.name:
        findings[0].summary = "No distinct kind of image was found that goes with the label."
    return Result([*findings, *unread])
