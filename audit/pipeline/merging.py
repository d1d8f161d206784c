"""One report from the audits of several labels."""

import re
from typing import get_args

from audit.data.label_sets import LEAST_ROWS
from audit.data.remarks import Quoting
from audit.findings.causes import Cause
from audit.findings.finding import Finding, Verdict, ranked, verdict_of
from audit.findings.skips import could_not_run, excused, waiving
from audit.pipeline.measuring import Audit
from audit.repairing.choice import OF_THE_SOURCE
from audit.report.document import LABELS_FOLDER, Label
from audit.report.explorer import EXPLORER_FILE, PAGE_ROWS
from audit.settings import Settings
from audit.stats.decide import OPEN

_RARE = "rare_labels"


def merged(whole: Audit, audits: dict[str, Audit], settings: Settings) -> Audit:
    """`whole` has the checks that read no label."""
    document, counts = whole.document, whole.document.dataset.classes
    repeated = {one.id for own in audits.values() for one in own.document.findings}
    findings = [one for one in document.findings if not (one.skip and one.id in repeated)]
    causes, cues, parts, labels = list(document.causes), dict[str, str](), {}, []
    for cause in causes:
        cause.repairable = False
    for number, name in enumerate(counts):
        labels.append(label := Label(name=name, rows=counts[name], verdict=None))
        if own := audits.get(name):
            label.verdict, label.trained = own.document.verdict, bool(own.document.search)
            if label.trained or label.verdict in OPEN:
                label.folder = (
                    f"{LABELS_FOLDER}/{number}-{re.sub(r'[^A-Za-z0-9]+', '_', name)[:40]}"
                )
                parts[label.folder] = own
            findings += [_finding(one, name) for one in own.document.findings]
            causes += [_cause(one, label) for one in own.document.causes]
            cues |= {f"{one.finding}@{name}": _cue(one) for one in own.document.causes}
            notes = own.document.dataset.notes
            document.dataset.notes += [
                f"For {name!r}: {one}" for one in notes if one not in document.dataset.notes
            ]
    if rare := [one.name for one in labels if one.verdict is None]:
        told = Quoting.of(f"{len(rare):,} labels have too few rows to be audited", rare)
        why = told.start if settings.report.private else str(told)
        remedy = f"A label needs {LEAST_ROWS} training rows with it, and as many without."
        findings += excused([could_not_run(why, remedy, waiving(_RARE)).of(_RARE)], settings)
    if settings.report.private:  # a rare label may be a misplaced text
        labels = [one for one in labels if one.verdict]
        document.dataset.classes = {one.name: one.rows for one in labels}
    findings = ranked(_without_repeats(findings, len(audits)))
    order = {one.id: at for at, one in enumerate(findings)}
    first = {one.label: order[one.id] for one in reversed(findings)}
    verdicts = (*get_args(Verdict), None)
    labels.sort(key=lambda one: (verdicts.index(one.verdict), first.get(one.name, 0)))
    references = [one.document.reference for one in audits.values()]
    weakest = min(references, key=lambda one: one.strength if one else -1)
    changed = {
        "verdict": verdict_of(findings, learned=weakest is not None),
        "labels": labels,
        "causes": _one_for_each_cue(sorted(causes, key=lambda one: order[one.finding]), cues),
        "findings": findings,
        "reference": weakest,
        "slices": [],
        "settings": settings.model_dump(mode="json", exclude={"search": {"models"}}),
    }
    # Its rows would have one label each. A label's own report has an explorer.
    files = {
        name: one for name, one in whole.files.items() if name not in (EXPLORER_FILE, PAGE_ROWS)
    }
    return Audit(document.model_copy(update=changed), settings, files, whole.sources, parts)


def _finding(finding: Finding, label: str) -> Finding:
    return finding.model_copy(update={"id": f"{finding.id}@{label}", "label": label})


def _cause(cause: Cause, label: Label) -> Cause:
    own = {
        "finding": f"{cause.finding}@{label.name}",
        "explains": [f"{one}@{label.name}" for one in cause.explains],
        "headline": re.sub(
            "^(The label |)", lambda start: _start(label.name, start[0]), cause.headline
        ),
        "folder": label.folder,
    }
    return cause.model_copy(update=own)


def _cue(cause: Cause) -> str:
    """Empty unless it is surely the same for each label: a fact of the source, or a string."""
    if cause.finding.partition("@")[0].partition(":")[0] in OF_THE_SOURCE:
        return cause.finding
    quoted = re.search('".+"', cause.headline) if cause.finding == "giveaway" else None
    return quoted[0] if quoted else ""


def _one_for_each_cue(causes: list[Cause], cues: dict[str, str]) -> list[Cause]:
    """A cue that goes with one label also goes with those that come with it, or exclude it."""
    first: dict[str, Cause] = {}
    for one in causes:
        leader = first.setdefault(cues.get(one.finding) or one.finding, one)
        if leader is not one:
            leader.explains += [one.finding, *one.explains]
    return list(first.values())


def _start(label: str, usual: str) -> str:
    return f"{usual}{label!r} " if usual else f"For {label!r}: "


def _without_repeats(findings: list[Finding], labels: int) -> list[Finding]:
    """A check that was skipped alike for every label is listed once."""
    skips: dict[str, list[Finding]] = {}
    for one in findings:
        if one.status == "skipped":
            skips.setdefault(one.own_id, []).append(one)
    everywhere = {
        name: own[0]
        for name, own in skips.items()
        if len(own) == labels and len({one.skip for one in own}) == 1
    }
    once = [one.model_copy(update={"id": name, "label": None}) for name, one in everywhere.items()]
    return [one for one in findings if one.own_id not in everywhere] + once
