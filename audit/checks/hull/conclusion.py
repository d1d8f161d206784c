"""A decided hull, in words."""

from audit.checks.hull.confirmation import Claim, Confirmation
from audit.findings.finding import MAX_CLASSES_SHOWN, Finding, scored, what_is_scarce
from audit.findings.judge import class_figures, rows_needed
from audit.findings.skips import does_not_apply
from audit.margins import ALPHA
from audit.stats.decide import OPEN, Decisions, Status, worst

ALONE = "the hull alone"
_PICKED = (
    "The models' evidence is spread out, so a few well-picked {units} can tell the class even in "
    "sound data. The hull can therefore neither show a cue here nor rule one out."
)


def no_hull(why: str, remedy: str, status: Status = "inconclusive") -> Finding:
    next_step = remedy * (status != "clear")
    return Finding(id="hull", check="hull", status=status, summary=why, next_step=next_step)


def conclude(
    found: Confirmation, decisions: Decisions, claim: Claim, alpha: float
) -> tuple[Finding, bool]:
    """The finding, and whether the hull passed its controls overall or in some class."""
    overall, score = decisions[found.overall], found.kept.overall
    figures = class_figures(found.kept, found.classes, decisions)
    status = worst(decisions[one].status for one in found.estimates)
    passed = found.overall.p_value < alpha / len(decisions)
    scarce, remedy = what_is_scarce(score)
    if found.picked and status == "inconclusive" and not found.overall.has_few_groups:
        return does_not_apply(_PICKED.format(units=claim.units)).of("hull"), False
    if status in OPEN and status != overall.status:
        meaning = f"It gives away the class {figures[0].name!r} ({figures[0].accuracy:.1%})."
    elif status == "shortcut":
        meaning = (
            "It beats the control masks, and the intent says that so little should not be enough."
        )
    elif status == "suspect":
        meaning = "It beats the control masks, but may be just what the label is about."
    elif claim.ceiling == "clear":
        meaning = "The intent allows this."
    elif status == "clear":
        within = f" within {claim.extent:.0%} of the {claim.units}" if claim.extent else ""
        meaning = f"No hull{within} gives enough to count."
    elif found.overall.has_few_groups:
        meaning = f"There are too few {scarce} to judge it."
    else:
        why = "beats the control masks by too little" if passed else "does not beat its controls"
        why = f"is larger than {claim.extent:.0%} of the {claim.units}" if found.too_large else why
        meaning = f"It {why}, so it shows no shortcut. But a cue is not ruled out either."
        remedy = (
            "Look at the gallery. If the hull keeps to something beside the subject, it is a cue."
        )
    lead = f"A few {claim.units} are enough to point to the label. " * (status in OPEN)
    finding = Finding(
        id="hull",
        check="hull",
        status=status,
        summary=f"{lead}{found.told} {meaning}",
        next_step={"clear": "", "inconclusive": remedy}.get(status, claim.remedy),
        view=ALONE,
        ruled_out=found.overall.interval[1]
        if status == "clear" and claim.ceiling != "clear"
        else None,
        classes=figures[:MAX_CLASSES_SHOWN],
        **scored(score, overall.p_value),
    )
    return finding, passed or status in OPEN


def rows_to_decide(found: Confirmation, decisions: Decisions, rows: int, most: int) -> int | None:
    """How many to add to the source's `rows`. None where more would not help: the effect is
    within its margin, or deciding it would take more than the `most` rows that a hull confirms."""
    growth, estimate = decisions[found.overall].growth, found.overall
    decidable = estimate.effect > estimate.bars.suspect and estimate.p_value < ALPHA
    return (
        rows_needed(rows, growth)
        if decidable and growth * found.kept.overall.rows <= most
        else None
    )
