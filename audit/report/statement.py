"""A quiet audit in plain words, to paste into a paper or a dataset card."""

from audit.findings.finding import Finding
from audit.report import wording
from audit.report.document import Document

_NAMES = {
    "splits": "how the splits differ",
    "concepts": "things that recur with a class",
    "hull": "what different models all rely on",
}


def statement(document: Document) -> str:
    """Empty unless nothing was found."""
    if document.verdict != "none_found":
        return ""
    # A view that the intent allows has no bound, and could have found nothing.
    clear = [
        one
        for one in document.findings
        if one.status == "clear" and (one.margin is None or one.ruled_out is not None)
    ]
    seen = sorted(one.smallest_cue for one in clear if one.smallest_cue)
    sentences = [
        f"We audited {document.dataset.name} ({wording.data_line(document).rstrip('.')}) with "
        f"shortcut-audit {document.versions.get('shortcut-audit', '')}, which found no shortcut.",
        f"It examined {'; '.join(dict.fromkeys(map(_examined, clear)))}.",
    ]
    if seen:
        chance = next(one.chance for one in clear if one.smallest_cue)
        span = " to ".join(dict.fromkeys(wording.percent(one, 0) for one in (seen[0], seen[-1])))
        sentences.append(
            f"Four times in five it would have seen a cue that gives the right answer in {span} "
            f"of the rows, depending on its kind, where chance is {wording.percent(chance, 0)}."
        )
    skipped: dict[str, dict[str, None]] = {}
    for one in (one for one in document.findings if one.status == "skipped"):
        skipped.setdefault(one.summary, {})[one.own_id] = None
    sentences += [f"It did not check {' or '.join(ids)}. {why}" for why, ids in skipped.items()]
    return " ".join([*sentences, "Other kinds of shortcut may remain."])


def _examined(finding: Finding) -> str:
    name = _NAMES.get(finding.check) or finding.view or finding.own_id.replace("_", " ")
    return name.partition(", read by")[0]
