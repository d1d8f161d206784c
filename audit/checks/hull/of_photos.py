"""The hull of photos as a whole. Its layers are the concepts, which have findings of their own."""

from audit.checks.base import Cue, Earlier, Pending, Result, settled
from audit.checks.concepts.check import Concepts, layers_of
from audit.findings.finding import Finding, ranked
from audit.findings.skips import Skip, does_not_apply
from audit.learning.run import Run
from audit.stats.decide import OPEN, Decisions, capped, ceiling_of


def hull_of_photos(run: Run) -> Pending:
    if isinstance(layers := layers_of(run), Skip):
        # The concepts' own finding says whether that counts against the audit.
        skip = does_not_apply(f"Its layers were not sought. {layers.why}", layers.remedy)
        return settled(Result([skip.of("hull")]))
    models = 1 + len(run.settings.photos.peers)

    def describe(decisions: Decisions) -> Result:
        worst = ranked(layers.describe(decisions).findings)[0]
        status = capped(worst.status, ceiling_of("hull", "shortcut", run.settings.intent))
        told = f"The hull is what {models} pretrained models agree on."
        told += f" Its plainest layer is {worst.id}." * (worst.status in OPEN)
        own = {"id": "hull", "check": "hull", "status": status}
        own["summary"] = f"{told} {worst.summary}"
        own["next_step"] = worst.next_step * (status != "clear")
        return Result([worst.model_copy(update=own)], repeats=worst.id)

    return Pending((), describe)  # its estimates are those of the concepts, and count once


def cue_of_photos(run: Run, earlier: Earlier) -> Cue:
    """That of its plainest layer."""
    findings: list[Finding] = vars(earlier.document)["findings"]
    layers = [one for one in findings if one.check == Concepts.name and not one.within]
    return Concepts().cue(ranked(layers)[0], run, earlier) if layers else Cue()
