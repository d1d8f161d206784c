"""summary.md: the verdict and its causes, for a pull request or a dataset card."""

import re
from collections.abc import Sequence

from audit.findings.causes import Cause
from audit.findings.finding import Finding
from audit.report import wording
from audit.report.document import Document
from audit.report.statement import statement
from audit.stats.decide import OPEN

SUMMARY_MD = "summary.md"
_CAUSES_SHOWN, _ROWS_SHOWN = 4, 15


def render_markdown(document: Document) -> str:
    parts = [
        f"### Shortcut audit of {_text(document.dataset.name)}: `{document.verdict}`",
        _text(" ".join(document.dataset.readings)),
        *map(_cause, document.causes[:_CAUSES_SHOWN]),
        ""
        if document.causes
        else _text(f"{wording.headline(document)} {wording.explanation(document)}"),
        _text(statement(document) or wording.data_line(document)),
    ]
    if gate := document.gate:
        parts.append(f"**{wording.gate_line(document)}**")
        parts.append(_list([f"{one.id}: " * bool(one.id) + one.reason for one in gate.failures]))
    parts += [_findings(document), _list(wording.warnings(document))]
    parts.append(_list([wording.waiver_line(one) for one in document.waivers]))
    parts.append(_list([f"{one.name}: {wording.stress_line(one)}" for one in document.stress]))
    if skipped := wording.ids_with(document, "skipped"):
        parts.append(_text(f"Not checked: {', '.join(skipped)}."))
    return "\n\n".join(filter(None, parts)) + "\n"


def _cause(cause: Cause) -> str:
    return f"**{_text(cause.headline)}** {_text(cause.meaning)}\n\nNext: {_text(cause.next_step)}"


def _findings(document: Document) -> str:
    header = [
        "Finding",
        "Status",
        wording.accuracy_name(document).capitalize(),
        "Chance",
        "Strength",
    ]
    rows = {one.id: _cells(one) for one in document.findings}
    shown = [one.id for one in document.findings if one.status in (*OPEN, "inconclusive")]
    if document.baseline:
        header += ["Baseline", "Change"]
        for one in document.baseline.findings:
            rows.setdefault(one.id, [one.id, "not reported", "n/a", "n/a", "n/a"])
            rows[one.id] += [wording.side(one.before), one.trend]
        changed = [one.id for one in document.baseline.findings if one.trend != "same"]
        shown = list(dict.fromkeys(changed + shown))
    lines = [header, ["---"] * len(header), *(map(_text, rows[one]) for one in shown[:_ROWS_SHOWN])]
    table = "\n".join(f"| {' | '.join(line)} |" for line in lines) if shown else ""
    more = len(shown) - _ROWS_SHOWN
    return table + (f"\n\nThe report has {more} more." if more > 0 else "")


def _cells(one: Finding) -> list[str]:
    figures = map(wording.percent, (one.accuracy, one.chance))
    return [one.id, one.status, *figures, wording.fixed(one.strength)]


def _list(items: Sequence[str]) -> str:
    return "\n".join(f"- {_text(item)}" for item in items)


def _text(text: str) -> str:
    """Names must not become markup, links, mentions or references to issues."""
    escaped = re.sub(r"[\\`*\[\]<>|~&$!#]|(?<![^\W_])_|_(?![^\W_])", r"\\\g<0>", text)
    return re.sub(r"(?<=[@#])|(?<=:)(?=//)|(?<=www)(?=\.)", "&#8203;", " ".join(escaped.split()))
