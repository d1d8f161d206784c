"""The verdict in plain words, for the terminal and the page alike."""

import re

from audit.checks.hull.check import HULL
from audit.checks.nli_study.reliance import Reliance
from audit.data.task import TASKS
from audit.findings.comparison import Side
from audit.findings.gate import Waived
from audit.report.document import Document, Ladder
from audit.report.tested import StressedModel

HEADLINES = {
    "shortcut": "The labels can be predicted for the wrong reason",
    "suspect": "Something here needs a person's judgement",
    "inconclusive": "This audit cannot tell",
    "none_found": "These checks found no shortcut",
}


def explanation(document: Document) -> str:
    def named(status: str) -> str:
        return ", ".join(one.id for one in document.findings if one.status == status)

    if document.verdict == "shortcut":
        return (
            f"{_first_sentence(document)} Found by: {named('shortcut')}. A model can score well "
            "here without learning the task, so accuracy on this data may overstate what it has "
            "learned."
        )
    if document.verdict == "suspect":
        return (
            f"{_first_sentence(document)} Look at: {named('suspect')}. Each effect is modest, or "
            "may belong to the task."
        )
    if document.reference is None:
        remedy = "add rows" if document.search else "add rows, or run --suite small"
        return (
            "No model of the full input clearly beat chance, so finding no shortcut means "
            f"nothing. Check the labels, or {remedy}."
        )
    if document.verdict == "inconclusive":
        return f"Nothing was found, but these checks could not be decided: {named('inconclusive')}."
    floor = (
        document.settings["thresholds"].get("statistics")
        if document.dataset.kind == "image"
        else None
    )
    statistics = f" ({floor:g} for statistics such as brightness)" if floor else ""
    return (
        f"Checked: {named('clear')}. A view with a strength of "
        f"{document.settings['thresholds']['suspect']:g} or more{statistics}, where 0 is chance "
        "and 1 is perfect, would have been seen. Other kinds of shortcut may remain."
    )


def _first_sentence(document: Document) -> str:
    """Of the leading finding. A full stop inside quotes ends none."""
    sentence = re.match(
        r"""(?:"[^"]*"|(?<!\w)'[^']*'|.)*?\.(?= |$)""", document.findings[0].summary
    )
    return sentence[0] if sentence else document.findings[0].summary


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
    line = f"{dataset.rows:,} {noun} in {len(dataset.classes):,} classes"
    if TASKS[dataset.kind].has_options:
        line = f"{dataset.rows:,} items with up to {len(dataset.classes):,} options"
    reasons = [f"{count:,} skipped ({why})" for why, count in dataset.skipped_by_reason.items()]
    if dataset.other_files:
        reasons.append(f"{dataset.other_files:,} other files passed over")
    return "; ".join([line, *reasons]) + "."


def warnings(document: Document) -> list[str]:
    confounded = [one for slicing in document.slices for one in slicing.confounded[:5]]
    compared = document.baseline.notes if document.baseline else []
    return [*confounded, *document.dataset.notes, *compared, *_budget(document)]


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


def stress_line(model: StressedModel) -> str:
    starts = {
        "relies": "It relies on",
        "does_not": "It does not rely on",
        "cannot_tell": "These tests cannot tell for",
    }
    sentences = [
        f"{start} {', '.join(named)}."
        for answer, start in starts.items()
        if (named := [one.id for one in model.findings if one.answer == answer])
    ]
    return " ".join(sentences) or "The audit has no open finding to test it against."


def percent(value: float | None, digits: int = 1) -> str:
    return "n/a" if value is None else f"{value:.{digits}%}"


def fixed(value: float | None, digits: int = 2) -> str:
    return "n/a" if value is None else f"{round(value, digits) + 0:,.{digits}f}"
