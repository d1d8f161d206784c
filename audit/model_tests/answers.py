"""One rule from a model's answers to: relies, does not, or cannot tell."""

from collections.abc import Mapping, Sequence

import numpy as np

from audit.findings.finding import Finding
from audit.model_tests import rates
from audit.model_tests.effects import Edited, Effect, conditions_of
from audit.model_tests.gaps import Scored, rates_by_side, sharing_the_gap, worst_group
from audit.model_tests.rates import percent
from audit.report.tested import Answer, Tested

MARGIN = 0.05  # the least share of its answers that counts
# Rows where a cue misleads tend to be hard for other reasons too, so their bars are higher.
_LARGE_GAP, _SMALL_GAP = 0.2, 0.1
_FLAWLESS = 0.99
_OPENINGS = {
    "relies": "It relies on",
    "does_not": "It does not rely on",
    "cannot_tell": "These tests cannot tell whether it relies on",
}


def answer_to(effect: Effect) -> Answer:
    if effect.low > MARGIN / 2:
        return "relies"
    return "does_not" if effect.high < MARGIN else "cannot_tell"


def all_tested(
    findings: Sequence[Finding],
    causes: Mapping[str, str],
    scored: Scored,
    sides: Mapping[str, np.ndarray],
    edited: Mapping[str, Edited],
) -> list[Tested]:
    """`causes` gives the finding that leads each one's cause."""
    leading = {name: own for name, own in sides.items() if causes[name] == name}
    results = []
    for one in findings:
        result = Tested(id=one.id, status=one.status, answer="cannot_tell", summary="")
        result.cause, own, edits = causes[one.id], sides.get(one.id), edited.get(one.id)
        if own is not None:
            result = result.model_copy(update=rates_by_side(scored, own))
            result.worst, result.worst_group = worst_group(scored, own)
        if own is not None and result.gap and result.gap.interval[0] > 0:
            others = {name: other for name, other in leading.items() if name != result.cause}
            result.gap_causes = [causes[one.id], *sharing_the_gap(scored, own, result.gap, others)]
        effect = None
        if edits:
            result.edited, result.words = edits.handle.cue, list(edits.handle.words)
            result.conditions, effect = conditions_of(scored, edits)
        bounds = _bounds(result, scored, effect, edits)
        result.answer = answer_to(bounds)
        result.summary = _summary(one, result, effect, bounds)
        results.append(result)
    return results


def _bounds(result: Tested, scored: Scored, effect: Effect | None, edits: Edited | None) -> Effect:
    """Only an edit raises the lower bound. Its `told` says what kept the bounds apart."""
    gap_low, gap_high = result.gap.interval if result.gap else (0.0, 1.0)
    low, high = (effect.low, effect.high) if effect else (0.0, 0.0)
    meant = bool(edits and edits.handle.may_change_meaning and result.gap and gap_low <= 0)
    whole = bool(effect and edits and edits.handle.complete)
    by_heart = scored.maybe_seen and bool(result.misleads and result.misleads.value >= _FLAWLESS)
    unexplained = gap_low >= _LARGE_GAP and len(result.gap_causes) == 1
    doubts = {
        "It is close to chance, so it has little to lose.": not scored.able,
        "The edits may only have changed what the texts mean.": meant and low > 0,
        "The edits and the unedited rows disagree.": whole and unexplained and high < MARGIN,
        "It may have learned these rows by heart. Audit with --test.": by_heart and not effect,
        "The cue was not edited.": not effect and gap_high >= _SMALL_GAP,
        "The edits reach only a part of the cue.": not whole and gap_high >= _SMALL_GAP,
    }
    doubt = next((told for told, holds in doubts.items() if holds), "")
    unclear = "The effect is neither clearly there nor clearly absent."
    return Effect(0 if meant else low, 1 if doubt else high, doubt or unclear)


def _summary(finding: Finding, result: Tested, effect: Effect | None, bounds: Effect) -> str:
    sentences = [
        f"{_OPENINGS[result.answer]} {result.edited or finding.view or 'this'}.",
        effect.told if effect else "",
        _gap_sentence(result, "With the same mix of classes, it"),
    ]
    if result.answer == "cannot_tell":
        sentences.append(bounds.told)
    if result.answer != "relies" and result.gap_causes:
        named = result.gap_causes[result.answer == "does_not" and result.cause == result.id :]
        sentences.append(
            f"That gap could come from {''.join(f'{one}, or from ' for one in named)}rows that "
            "are harder for other reasons."
        )
    if result.answer == "relies" and finding.status == "suspect":
        sentences.append("The finding is only suspect, so this may be a fair part of the task.")
    return " ".join(filter(None, sentences))


def _gap_sentence(result: Tested, subject: str = "It") -> str:
    if not (result.agrees and result.misleads):
        return ""
    return (
        f"{subject} is right on {percent(result.agrees)} of rows where the cue agrees with the "
        f"label, and on {percent(result.misleads)} of the {result.misleads.rows:,} where it "
        "misleads."
    )


def on_overlap(name: str, entailed: np.ndarray, hits: np.ndarray, groups: np.ndarray) -> Tested:
    """HANS was written as an edit: its pairs keep the overlap and change the label."""
    result = Tested(id=name, status="suspect", answer="cannot_tell", summary="")
    result.agrees, result.misleads = (
        rates.rate(hits[at], groups[at]) for at in (entailed, ~entailed)
    )
    result.gap = rates.difference(result.agrees, result.misleads)
    opening = "These rows cannot tell whether it takes"
    if result.gap.interval[0] >= _LARGE_GAP:
        result.answer, opening = "relies", "It takes"
    elif result.gap.interval[1] < _SMALL_GAP and result.agrees.interval[0] > 0.5:
        result.answer, opening = "does_not", "It does not take"
    result.summary = f"{opening} overlap for entailment. {_gap_sentence(result)}"
    return result
