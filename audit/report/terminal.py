"""The verdict and the top findings, for a terminal or a log."""

from rich.console import Console
from rich.padding import Padding
from rich.text import Text

from audit.errors import printable
from audit.report import wording
from audit.report.document import Document
from audit.report.html import REPORT_HTML
from audit.report.tested import StressedModel
from audit.storage import Location

_COLOURS = {"shortcut": "red", "suspect": "yellow", "inconclusive": "blue", "none_found": "green"}
_CAUSES_SHOWN = 4


def print_report(document: Document, run: Location) -> None:
    console = Console(highlight=False, markup=False, emoji=False)
    style = f"bold {_COLOURS[document.verdict]}"
    if document.dataset.readings:
        console.print(Text("\nHow the data was read", "bold"))
    for reading in document.dataset.readings:
        _indented(console, reading)
    console.print()
    console.print(
        Text(f"Verdict: {document.verdict}. {wording.HEADLINES[document.verdict]}.", style)
    )
    if not document.causes:
        console.print(printable(wording.explanation(document)))
    for cause in document.causes[:_CAUSES_SHOWN]:
        badge = Text(cause.status, f"bold {_COLOURS[cause.status]}")
        console.print(Text.assemble("\n", badge, "  ", (printable(cause.headline), "bold")))
        _indented(console, cause.meaning)
        _indented(console, f"Finding: {cause.finding}. {wording.also_explained(cause)}")
        _indented(console, f"Next: {cause.next_step}")
        if command := wording.repair_command(cause, str(run)):
            console.print(printable(f"    {command}"), soft_wrap=True)
    console.print()
    console.print(printable(wording.data_line(document)))
    for note in wording.warnings(document):
        console.print(Text(printable(f"Warning: {note}"), "yellow"))
    rest = {"Further causes": [one.finding for one in document.causes[_CAUSES_SHOWN:]]}
    for status in ("inconclusive", "clear", "skipped"):
        rest[status.capitalize()] = wording.ids_with(document, status)
    for title, ids in rest.items():
        if ids:
            console.print(printable(f"{title}: {', '.join(ids)}"))
    if failed := [one for one in document.search if one.failure]:
        named = "; ".join(f"{one.model} at {one.learning_rate:g} {one.failure}" for one in failed)
        console.print(printable(f"Failed trials: {named}"))
    if ladder := document.ladder:
        console.print(Text("\nHighest level learned", "bold"))
        for name in ladder.highest:
            console.print(printable(f"  {name}: {wording.highest_level(ladder, name)}"))
        probes = [f"{rung.linear.accuracy:.1%} at level {rung.level}" for rung in ladder.rungs]
        console.print(f"  The linear probe has {', '.join(probes)}.")
        if warning := wording.ladder_warning(document):
            console.print(Text(f"Warning: {warning}", "yellow"))
    for model in document.stress:
        console.print(Text(printable(f"\n{model.name}: {wording.stress_line(model)}"), "bold"))
        for told in (model.summary, *(f"{one.id}: {one.summary}" for one in model.by_cause())):
            _indented(console, told)
    _print_gate(console, document)
    console.print(printable(f"Report: {run / REPORT_HTML}"), soft_wrap=True)


def print_stress(model: StressedModel, run: Location) -> None:
    console = Console(highlight=False, markup=False, emoji=False)
    console.print(Text(printable(f"\n{model.name}: {wording.stress_line(model)}"), "bold"))
    console.print(printable(model.summary))
    for note in model.notes:
        console.print(Text(printable(f"Warning: {note}"), "yellow"))
    for one in model.by_cause():
        console.print(Text(printable(f"\n{one.id}"), "bold"))
        _indented(console, one.summary)
    for split in model.splits:
        result = wording.percent(split.results["model"].accuracy)
        console.print(printable(f"\n{split.name}: {result} of {split.rows:,} rows"))
        for part in (one for one in split.slices if one.column == "heuristic"):
            _indented(console, f"{part.value}, {part.label}: {part.accuracy['model']:.2%}")
    console.print(printable(f"\nReport: {run / REPORT_HTML}"), soft_wrap=True)


def _print_gate(console: Console, document: Document) -> None:
    for one in document.baseline.findings if document.baseline else ():
        if one.trend != "same":
            console.print(printable(f"Against the baseline, {one.id} is {one.trend}."))
    for waiver in document.waivers:
        console.print(printable(wording.waiver_line(waiver)))
    if gate := document.gate:
        style = "bold green" if gate.passed else "bold red"
        console.print(Text(f"\n{wording.gate_line(document)}", style))
        for failure in gate.failures:
            _indented(console, f"{failure.id}: " * bool(failure.id) + failure.reason)


def _indented(console: Console, text: str) -> None:
    console.print(Padding(Text(printable(text)), (0, 0, 0, 2), expand=False))
