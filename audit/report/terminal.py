"""The verdict and the top findings, for a terminal or a log."""

from rich.console import Console
from rich.padding import Padding
from rich.text import Text

from audit.errors import printable
from audit.report.document import Document
from audit.report.html import REPORT_HTML
from audit.report.wording import HEADLINES, data_line, explanation, highest_level, ladder_warning
from audit.storage import Location

_COLOURS = {"shortcut": "red", "suspect": "yellow", "inconclusive": "blue", "none_found": "green"}
_FINDINGS_SHOWN = 5


def print_report(document: Document, run: Location) -> None:
    console = Console(highlight=False, markup=False, emoji=False)
    style = f"bold {_COLOURS[document.verdict]}"
    console.print()
    console.print(Text(f"Verdict: {document.verdict}. {HEADLINES[document.verdict]}.", style))
    console.print(printable(explanation(document)))
    console.print(printable(data_line(document)))
    for note in document.dataset.notes:
        console.print(Text(printable(f"Warning: {note}"), "yellow"))
    open_findings = [one for one in document.findings if one.status in _COLOURS]
    for finding in open_findings[:_FINDINGS_SHOWN]:
        console.print()
        badge = Text(finding.status, f"bold {_COLOURS[finding.status]}")
        console.print(Text.assemble(badge, "  ", (printable(finding.id), "bold")))
        console.print(Padding(Text(printable(finding.summary)), (0, 0, 0, 2), expand=False))
    rest = {"Also open": open_findings[_FINDINGS_SHOWN:]}
    for status in ("clear", "skipped"):
        rest[status.capitalize()] = [one for one in document.findings if one.status == status]
    console.print()
    for title, findings in rest.items():
        if findings:
            console.print(printable(f"{title}: {', '.join(one.id for one in findings)}"))
    if failed := [one for one in document.search if one.failure]:
        named = "; ".join(f"{one.model} at {one.learning_rate:g} {one.failure}" for one in failed)
        console.print(printable(f"Failed trials: {named}"))
    if ladder := document.ladder:
        console.print(Text("\nHighest level learned", "bold"))
        for model in ladder.highest:
            console.print(printable(f"  {model}: {highest_level(ladder, model)}"))
        probes = [f"{rung.linear.accuracy:.1%} at level {rung.level}" for rung in ladder.rungs]
        console.print(f"  The linear probe has {', '.join(probes)}.")
        if warning := ladder_warning(document):
            console.print(Text(f"Warning: {warning}", "yellow"))
    console.print(printable(f"Report: {run / REPORT_HTML}"), soft_wrap=True)
