"""From a model's answers on plain and edited rows to: relies, does not, or cannot tell."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace

import numpy as np

from audit.checks.handles import DISPLACED, OWN_CLASS, Handle, Sentence, Variant
from audit.findings.finding import Finding
from audit.model_tests import rates
from audit.model_tests.cases import NO_DONOR, Pairing
from audit.report.tested import Answer, Condition, Control, Rate, Tested
from audit.stats.intervals import count_interval

MARGIN = 0.05  # the least effect of an edit that counts
# Rows where a cue misleads tend to be hard for other reasons too, so their bar is higher.
LARGE_GAP, SMALL_GAP = 0.2, 0.1
MIN_ROWS = 10
_FLAWLESS = 0.99


@dataclass(frozen=True)
class Scored:
    """The rows, and the model's answers on them as they are."""

    labels: np.ndarray
    predicted: np.ndarray
    groups: np.ndarray
    classes: Sequence[str]
    able: bool  # it beats chance, so its indifference to a cue means something
    maybe_seen: bool  # it may have been trained on these rows

    @property
    def hits(self) -> np.ndarray:
        return self.predicted == self.labels


@dataclass(frozen=True)
class Edited:
    handle: Handle
    pairing: Pairing
    donor_labels: np.ndarray
    predicted: dict[Variant, np.ndarray]


@dataclass(frozen=True)
class _Effect:
    size: Rate
    told: str
    shown: bool  # significant, large enough, and in the cue's direction
    absent: bool


def all_tested(
    findings: Sequence[Finding],
    scored: Scored,
    sides: Mapping[str, np.ndarray],
    edited: Mapping[str, Edited],
) -> list[Tested]:
    """`sides` are 1 where a cue agrees with the label, -1 where it misleads, and else 0."""
    results, effects = {}, {}
    for one in findings:
        result = results[one.id] = _unanswered(one, scored, sides.get(one.id))
        if edits := edited.get(one.id):
            result.edited, result.words = edits.handle.cue, list(edits.handle.words)
            result.conditions, effects[one.id] = _conditions(scored, edits)
    shown = {name for name, effect in effects.items() if effect and effect.shown}

    def firmness(one: Finding) -> tuple[bool, bool, float]:
        gap = results[one.id].gap
        return one.id in shown, one.status == "shortcut", gap.value if gap else 0

    relied_on: dict[str, np.ndarray] = {}
    for one in sorted(findings, key=firmness, reverse=True):
        result, effect = results[one.id], effects.get(one.id)
        handle = edited[one.id].handle if one.id in edited else None
        result.answer, why = _answer(result, scored, effect, handle)
        by_gap_alone = result.answer == "relies" and one.id not in shown
        if by_gap_alone and (rival := _explained_by(one, scored, sides[one.id], relied_on)):
            result.answer = "cannot_tell"
            why = f"But its reliance on {rival} could explain that."
        if result.answer == "relies" and one.id in sides:
            relied_on[one.id] = sides[one.id]
        result.summary = _summary(one, result, effect, why)
    return list(results.values())


def _unanswered(finding: Finding, scored: Scored, sides: np.ndarray | None) -> Tested:
    result = Tested(id=finding.id, status=finding.status, answer="cannot_tell", summary="")
    if sides is not None:
        _compare_sides(result, scored, sides)
    return result


def _explained_by(
    finding: Finding, scored: Scored, sides: np.ndarray, rivals: Mapping[str, np.ndarray]
) -> str | None:
    """A bright mark also shows in brightness and sharpness, so all three mislead on the same
    rows. A gap counts only if it stays among the rows on which the rival does not mislead."""
    for name, rival in rivals.items():
        rest = _unanswered(finding, scored, np.where(rival == -1, 0, sides))
        if rest.gap is None or rest.gap.interval[0] < _telling_gap(rest):
            return name
    return None


def _telling_gap(result: Tested) -> float:
    """A suspect cue may be part of the subject. It then misleads on the rows that look least
    like their class, which any model gets wrong."""
    return LARGE_GAP if result.status == "shortcut" else 2 * LARGE_GAP


def _summary(finding: Finding, result: Tested, effect: _Effect | None, why: str) -> str:
    start = {"relies": "It relies on", "does_not": "It does not rely on"}
    cue = result.edited or finding.view or "this"
    opening = start.get(result.answer, "These tests cannot tell whether it relies on")
    sides = _gap_sentence(result, "With the same mix of classes, it")
    sentences = [f"{opening} {cue}.", effect.told if effect else "", sides, why]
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


def _answer(
    result: Tested, scored: Scored, effect: _Effect | None, handle: Handle | None
) -> tuple[Answer, str]:
    low, high = result.gap.interval if result.gap else (-1.0, 1.0)
    if effect and effect.shown:
        if handle and handle.may_change_meaning and result.gap and low <= 0:
            return "cannot_tell", "So the edits may only have changed what the texts mean."
        return "relies", ""
    unmoved = effect is not None and effect.absent
    if low >= _telling_gap(result) and not unmoved:
        return "relies", ""
    if not scored.able:
        return "cannot_tell", "It is close to chance, so it has little to lose."
    if unmoved and handle is not None and handle.complete:
        if low < (MARGIN if isinstance(handle, Sentence) else LARGE_GAP):
            return "does_not", ""
        return "cannot_tell", "The edits and the unedited rows disagree."
    if high < SMALL_GAP and (unmoved or not effect):
        if (
            scored.maybe_seen
            and not effect
            and result.misleads
            and result.misleads.value >= _FLAWLESS
        ):
            return "cannot_tell", "It may have learned these rows by heart. Audit with --test."
        return "does_not", "That holds for the way in which the cue goes with the label here."
    if low > 0:
        return "cannot_tell", "Those rows may be harder for other reasons."
    if not effect and result.gap is None:
        return "cannot_tell", "The cue was not edited, and too few rows are known to contradict it."
    return "cannot_tell", "The effect is neither clearly there nor clearly absent."


def _compare_sides(result: Tested, scored: Scored, sides: np.ndarray) -> None:
    labels, hits, groups = scored.labels, scored.hits, scored.groups
    counts = {
        side: np.bincount(labels[sides == side], minlength=len(scored.classes)) for side in (1, -1)
    }
    cells = [
        (rates.rate(hits[at], groups[at]), f"{scored.classes[label]}, where the cue {word}")
        for side, word in ((1, "agrees"), (-1, "misleads"))
        for label in np.flatnonzero(counts[side] >= MIN_ROWS).tolist()
        for at in [(sides == side) & (labels == label)]
    ]
    if cells:
        result.worst, result.worst_group = min(cells, key=lambda cell: cell[0].value)
    # Both sides get the misleading rows' mix of classes, or a hard class would pass for a gap.
    misled = (sides == -1) & (counts[1][labels] >= 3)
    if misled.sum() >= MIN_ROWS:
        agreed = (sides == 1) & np.isin(labels, labels[misled])
        weights = (counts[-1] / np.maximum(counts[1], 1))[labels[agreed]]
        result.agrees = rates.rate(hits[agreed], groups[agreed], weights)
        result.misleads = rates.rate(hits[misled], groups[misled])
        result.gap = rates.difference(result.agrees, result.misleads)
    elif (agreed := sides == 1).any():
        result.agrees = rates.rate(hits[agreed], groups[agreed])


def _conditions(scored: Scored, edited: Edited) -> tuple[list[Condition], _Effect | None]:
    conditions, effect, told = [], None, ""
    for edit in dict.fromkeys(edit for edit, _ in edited.predicted):
        at = edited.pairing.applies((edit, None))
        if at.sum() < MIN_ROWS:
            continue
        labels, groups = scored.labels[at], scored.groups[at]
        weights = rates.even_weights(labels) if np.bincount(labels)[labels].min() >= 5 else None
        hits = {
            control: (answers[at] == labels).astype(float)
            for (own, control), answers in edited.predicted.items()
            if own == edit
        }
        controls = {
            name: Control(
                name=name,
                accuracy=rates.rate(hits[name], groups, weights),
                excess=rates.mean(hits[name] - hits[None], groups, weights),
            )
            for name in filter(None, hits)
        }
        condition = Condition(
            edit=edited.handle.title(edit),
            accuracy=rates.rate(hits[None], groups, weights),
            change=rates.mean(hits[None] - scored.hits[at], groups, weights),
            controls=list(controls.values()),
        )
        conditions.append(condition)
        if isinstance(edited.handle, Sentence):
            effect = _alone(edited.predicted[edit, None][at], labels, groups)
        elif edit == "swapped" and (edited.pairing.other != NO_DONOR).any():
            effect = _swap(scored, edited, at, controls[OWN_CLASS].excess)
        elif edit == "removed" and DISPLACED in controls:
            told = _removal(condition, controls[DISPLACED])
    return conditions, effect and replace(effect, told=f"{effect.told} {told}".strip())


def _alone(predicted: np.ndarray, labels: np.ndarray, groups: np.ndarray) -> _Effect:
    weights = rates.even_weights(labels)
    named = np.bincount(predicted, weights, labels.max() + 1) / weights.sum()
    size = rates.mean((predicted == labels) - named[labels], groups, weights)
    told = f"Beside an unrelated sentence, accuracy differs from chance by {_points(size)}."
    # A model that answers all unrelated pairs alike shows nothing on them.
    return _Effect(size, told, _is_real(size), size.interval[1] < MARGIN and named.max() < 0.9)


def _swap(scored: Scored, edited: Edited, at: np.ndarray, size: Rate) -> _Effect:
    labels, swapped = scored.labels[at], edited.predicted["swapped", None][at]
    right = edited.predicted["swapped", OWN_CLASS][at] == labels
    lost, lent = right & (swapped != labels), edited.donor_labels[at]
    followed = (swapped == lent)[lost & (lent != NO_DONOR)]
    # An edit can merely confuse. A cue that is relied on draws the answer to its own class.
    drawn = len(scored.classes) == 2 or (
        len(followed) > 0
        and count_interval(followed.sum(), len(followed))[0] > 1 / (len(scored.classes) - 1)
    )
    net = lost.astype(float) - (~right & (swapped == labels))
    # A cue of one class in many barely moves the mean.
    in_a_class = any(
        rates.mean(net[own], scored.groups[at][own]).interval[0] > 2 * LARGE_GAP
        for members in (labels, lent)
        for label in np.unique(members)
        if (own := members == label).sum() >= MIN_ROWS
    )
    told = (
        "Swapping it in from another class, not the row's own, changes the accuracy by "
        f"{_points(_negated(size))}."
    )
    if _is_real(size) and not drawn:
        told += " But the wrong answers do not follow the cue."
    if in_a_class and not _is_real(size):
        told += " In one class it costs far more."
    shown = drawn and (_is_real(size) or in_a_class)
    return _Effect(size, told, shown, size.interval[1] < MARGIN and not in_a_class)


def _removal(condition: Condition, displaced: Control) -> str:
    """It decides nothing: a blank can confuse a model that never read what was there."""
    other = round(100 * (displaced.excess.value + condition.change.value))
    return (
        f"Removing it changes the accuracy by {_points(condition.change)}, and removing a "
        f"displaced mask by {other:+}."
    )


def _is_real(size: Rate) -> bool:
    return size.value >= MARGIN and size.interval[0] > MARGIN / 2


def percent(one: Rate) -> str:
    return f"{one.value:.0%} ({one.interval[0]:.0%} to {one.interval[1]:.0%})"


def _points(one: Rate) -> str:
    value, low, high = (round(100 * number) for number in (one.value, *one.interval))
    return f"{value:+} point{'s' * (abs(value) != 1)} ({low:+} to {high:+})"


def _negated(one: Rate) -> Rate:
    return Rate(value=-one.value, interval=(-one.interval[1], -one.interval[0]), rows=one.rows)


def on_overlap(name: str, entailed: np.ndarray, hits: np.ndarray, groups: np.ndarray) -> Tested:
    """HANS: every hypothesis overlaps its premise, so overlap misleads on the non-entailed."""
    result = Tested(id=name, status="suspect", answer="cannot_tell", summary="")
    result.agrees, result.misleads = (
        rates.rate(hits[at], groups[at]) for at in (entailed, ~entailed)
    )
    result.gap = rates.difference(result.agrees, result.misleads)
    opening = "These rows cannot tell whether it takes"
    if result.gap.interval[0] >= LARGE_GAP:
        result.answer, opening = "relies", "It takes"
    elif result.gap.interval[1] < SMALL_GAP and result.agrees.interval[0] > 0.5:
        result.answer, opening = "does_not", "It does not take"
    result.summary = f"{opening} overlap for entailment. {_gap_sentence(result)}"
    return result
