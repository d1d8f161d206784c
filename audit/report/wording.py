"""The verdict in plain words, for the terminal and the page alike."""

import json
import shlex

from audit.checks.hull.check import HULL
from audit.checks.nli_study.reliance import Reliance
from audit.data.task import TASKS
from audit.errors import some_of
from audit.findings.causes import Cause
from audit.findings.comparison import Side
from audit.findings.finding import Finding
from audit.findings.gate import Waived
from audit.report.document import Document, Ladder
from audit.report.tested import StressedModel, Tested

_EXPLAINED = 12  # findings that a cause names

HEADLINES = {
    "shortcut": "The labels can be predicted for the wrong reason",
    "suspect": "Something here needs a person's judgement",
    "inconclusive": "This audit cannot tell",
    "none_found": "These checks found no shortcut",
}
SKIPS = {
    "does_not_apply": "Does not apply.",
    "turned_off": "Turned off.",
    "could_not_run": "Could not run.",
}


def headline(document: Document) -> str:
    return document.causes[0].headline if document.causes else f"{HEADLINES[document.verdict]}."


def explanation(document: Document) -> str:
    """Of a verdict that has no cause."""
    findings = document.findings
    if unrun := _named(document, [one for one in findings if one.could_not_run]):
        return f"Nothing was found, but these checks could not run: {', '.join(unrun)}."
    if undecided := [one.name for one in document.labels if one.verdict == "inconclusive"]:
        return (
            f"Nothing was found, but for {some_of(undecided)} either no model clearly beat chance "
            "or a check could not be decided. Add rows that have those labels."
        )
    unlearned = document.reference is None
    if unlearned and not document.dataset.has_parts:
        remedy = "add rows" if document.search else "add rows, or run --suite small"
        return (
            "No model of the full input clearly beat chance, so finding no shortcut means "
            f"nothing. Check the labels, or {remedy}."
        )
    if document.verdict == "inconclusive":
        undecided_ones = [one for one in findings if one.status == "inconclusive"]
        named = ", ".join(one.id for one in undecided_ones) or "the task itself"
        needs = {one.id: one.rows_needed for one in undecided_ones if one.rows_needed}
        which = "that" if len(needs) == len(undecided_ones) else ", ".join(needs)
        more = f" About {max(needs.values()):,} more rows would decide {which}." if needs else ""
        return f"Nothing was found, but these checks could not be decided: {named}.{more}"
    sentences = [f"Checked: {', '.join(ids_with(document, 'clear'))}.", _power(document)]
    if document.dataset.about_images:
        sentences.append("No model read the image and the text together.")
    elif unlearned:
        sentences.append(
            "No part of the input alone gives the answer. The audit's models did not learn the "
            "task from the whole input either, so this says nothing about the labels."
        )
    return " ".join([*filter(None, sentences), "Other kinds of shortcut may remain."])


def _power(document: Document) -> str:
    seen: dict[str, float] = {}
    for one in document.findings:
        if one.smallest_cue:
            seen[one.own_id] = max(one.smallest_cue, seen.get(one.own_id, 0))
    chance = next((one.chance for one in document.findings if one.smallest_cue), None)
    rates = ", ".join(f"{name} {seen[name]:.0%}" for name in sorted(seen, key=seen.__getitem__))
    return (
        "Four times in five, each check would have seen a cue of its kind that gives the right "
        f"answer in this share of the rows, where chance is {percent(chance, 0)}: {rates}."
    ) * bool(seen)


def repair_command(cause: Cause, run: str) -> str:
    if not cause.repairable:
        return ""
    run, finding = f"{run}/{cause.folder}".rstrip("/"), cause.finding
    finding = finding.partition("@")[0] if cause.folder else finding
    return shlex.join(["shortcut-audit", "repair", run, "--finding", finding, "--out", "repaired"])


def serve_command(run: str) -> str:
    return shlex.join(["shortcut-audit", "report", run, "--serve"])


def waiver_setting(cause: Cause) -> str:
    """The gate refuses it until someone gives the reason."""
    return f'[[gate.waivers]]\nid = {json.dumps(cause.finding, ensure_ascii=False)}\nreason = ""'


def ids_with(document: Document, status: str) -> list[str]:
    return _named(document, [one for one in document.findings if one.status == status])


def _named(document: Document, findings: list[Finding]) -> list[str]:
    """Where there are several labels, a check that is among these for all is named once."""
    ids: dict[str, list[str]] = {}
    for one in findings:
        ids.setdefault(one.own_id, []).append(one.id)
    count = sum(one.verdict is not None for one in document.labels)
    return [
        name if len(own) >= count else own[0] if len(own) == 1 else f"{name} ({len(own)} labels)"
        for name, own in ids.items()
    ]


def also_explained(cause: Cause) -> str:
    more = f" and {len(rest):,} more" if (rest := cause.explains[_EXPLAINED:]) else ""
    return f"It also explains {', '.join(cause.explains[:_EXPLAINED])}{more}." * bool(
        cause.explains
    )


def accuracy_name(document: Document) -> str:
    return "accuracy" if TASKS[document.dataset.kind].has_options else "balanced accuracy"


def alone(document: Document) -> str:
    name = document.dataset.called("examined").removeprefix("the ")
    return f"{name[0].upper()}{name[1:]} alone"


def ladder_warning(document: Document) -> str:
    if document.verdict == "none_found":
        return ""
    outcome = "failed its audit" if document.verdict == "shortcut" else "did not pass its audit"
    return (
        f"Level 0 {outcome} ({document.verdict}), so a model may climb without the ability that "
        "the levels are meant to test."
    )


def highest_level(ladder: Ladder, model: str) -> str:
    level = ladder.highest[model]
    if level is None:
        return "none"
    return f"{level} (the highest tried)" if level == ladder.top else str(level)


def local_answer(document: Document) -> str:
    if (hull := HULL.of(document)) is None or hull.local is None:
        return "Not known: see the hull's finding."
    limit = f"{hull.min_extent:.0%} of the pixels"
    if hull.local:
        return f"Yes. A confirmed hull within {limit} predicts the label."
    return f"None was found. No hull within {limit} passes its controls."


def additive_answer(document: Document) -> str:
    linear = next(one for one in document.findings if one.check == "linear")
    answers = {"shortcut": "Yes", "suspect": "In part", "clear": "No"}
    return (
        f"{answers.get(linear.status, 'Not known')}. Logistic regression on the pixels has "
        f"{linear.accuracy:.1%} balanced accuracy, where chance is {linear.chance:.1%}."
    )


def reliance_answer(reliance: Reliance) -> str:
    if reliance.rho is None or reliance.rho_p_value is None:
        return "Too few frequent words were attributed to tell."
    follows = reliance.rho > 0 and reliance.rho_p_value < 0.05
    answer = (
        f"{'Attribution rises' if follows else 'Attribution is not shown to rise'} with a word's "
        f"lift: Spearman's rho is {reliance.rho:.2f} over {reliance.types:,} words "
        f"(p = {reliance.rho_p_value:.1g})."
    )
    if reliance.cue_attribution is None:
        return answer
    return (
        f"{answer} Significant cues get {reliance.cue_attribution:.2f} on average, and other "
        f"words of like frequency {reliance.other_attribution:.2f}."
    )


def data_line(document: Document) -> str:
    dataset = document.dataset
    noun = TASKS[dataset.kind].noun.removeprefix("single ")
    about = " about images" * dataset.about_images
    line = f"{dataset.rows:,} {noun}{about} in {len(dataset.classes):,} classes"
    if dataset.measured:
        line = f"{dataset.rows:,} {noun}{about}, each labelled with a number"
    if dataset.multi_label:
        line = f"{dataset.rows:,} {noun} with {len(dataset.classes):,} labels"
    if TASKS[dataset.kind].has_options:
        line = f"{dataset.rows:,} items{about} with up to {len(dataset.classes):,} options"
    reasons = [f"{count:,} skipped ({why})" for why, count in dataset.skipped_by_reason.items()]
    if dataset.other_files:
        reasons.append(f"{dataset.other_files:,} other files passed over")
    return "; ".join([line, *reasons]) + "."


def warnings(document: Document) -> list[str]:
    confounded = [one for slicing in document.slices for one in slicing.confounded[:5]]
    compared = document.baseline.notes if document.baseline else []
    return [*_unrun(document), *confounded, *document.dataset.notes, *compared, *_budget(document)]


def _unrun(document: Document) -> list[str]:
    by_reason: dict[str, list[Finding]] = {}
    for one in document.findings:
        if one.could_not_run:
            by_reason.setdefault(f"{one.summary} {one.next_step}", []).append(one)
    return [
        f"{', '.join(_named(document, own))} could not run. {reason}"
        for reason, own in by_reason.items()
    ]


def _budget(document: Document) -> list[str]:
    if (spent := document.budget) is None:
        return []
    told = f"The audit took {spent.minutes_used:g} of its {spent.minutes:g} minutes."
    return [" ".join([told, *(spent.costs or ["Nothing was given up for that."])])]


def gate_line(document: Document) -> str:
    assert document.gate
    level = "shortcuts" if document.gate.fail_on == "shortcut" else "shortcuts and suspects"
    scope = " that are new or worse" if document.baseline else ""
    return f"Gate {'passed' if document.gate.passed else 'failed'}. It stops {level}{scope}."


def waiver_line(waiver: Waived) -> str:
    unused = "" if waiver.used else " (It matches no open finding.)"
    return f"Waived {waiver.id}: {waiver.reason}{unused}"


def side(one: Side | None) -> str:
    if one is None:
        return "not reported"
    return one.status + ("" if one.strength is None else f", {fixed(one.strength)}")


def stress_outcome(one: Tested) -> str:
    return "gap" if one.answer == "cannot_tell" and one.gap_causes else one.answer


def stress_line(model: StressedModel) -> str:
    starts = {
        "relies": "It relies on",
        "gap": "Its accuracy has a gap, with no proof of reliance, for",
        "does_not": "It does not rely on",
        "cannot_tell": "These tests cannot tell for",
    }
    sentences = [
        f"{start} {', '.join(named)}."
        for outcome, start in starts.items()
        if (named := [one.id for one in model.by_cause() if stress_outcome(one) == outcome])
    ]
    return " ".join(sentences) or "The audit has no open finding to test it against."


def percent(value: float | None, digits: int = 1) -> str:
    return "n/a" if value is None else f"{value:.{digits}%}"


def fixed(value: float | None, digits: int = 2) -> str:
    return "n/a" if value is None else f"{round(value, digits) + 0:,.{digits}f}"
