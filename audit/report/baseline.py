"""An earlier release's report, and what it and the gate make of this one."""

import os

from pydantic import ValidationError

from audit.checks.marks.check import MARKS
from audit.checks.marks.mark import has_new_stamp
from audit.errors import InputError
from audit.findings.comparison import compare
from audit.findings.gate import gate_of, waivers_of
from audit.findings.slices import figures_by_id
from audit.report.document import REPORT_JSON, WHOLE_JSON, Comparison, Document
from audit.runs.folder import require_known_format
from audit.settings import Settings
from audit.storage import Location


def read_baseline(where: str | os.PathLike[str], out: Location, kind: str) -> Document:
    file = Location.parse(where)
    file = file / REPORT_JSON if file.is_folder() else file
    if str(file) in (str(out / REPORT_JSON), str(out / WHOLE_JSON)):
        raise InputError(
            f"This run would overwrite its own baseline, {file}. Copy that elsewhere, or change "
            "--out."
        )
    try:
        content = file.read_json()
        require_known_format(content, file)
        baseline = Document.model_validate(content)
    except InputError:
        raise
    except (OSError, ValueError, AttributeError) as error:
        cause = "it has other fields" if isinstance(error, ValidationError) else error
        raise InputError(
            f"Cannot read the baseline {file} ({cause}). Give an earlier run's {REPORT_JSON}."
        ) from error
    if baseline.dataset.kind != kind:
        raise InputError(
            f"The baseline {file} is of another kind of data ({baseline.dataset.kind}, not {kind})."
            " Give a report on an earlier release of this dataset."
        )
    return baseline


def gated(document: Document, baseline: Document | None, settings: Settings) -> Document:
    comparison = baseline and Comparison(
        name=baseline.dataset.name,
        verdict=baseline.verdict,
        rows=baseline.dataset.rows,
        notes=_differences(document, baseline),
        findings=compare(
            baseline.findings,
            document.findings,
            figures_by_id(baseline.slices),
            settings.gate.tolerance,
            settings.thresholds.alpha,
        ),
    )
    if (
        baseline
        and comparison
        and MARKS.of(baseline)
        and has_new_stamp(MARKS.of(baseline), MARKS.of(document))
    ):
        for row in (one for one in comparison.findings if (one.id, one.trend) == ("marks", "same")):
            row.trend, row.status, row.detail = "worse", "shortcut", "There is another mark."
    gate = gate_of(
        document.findings,
        document.verdict,
        document.reference is not None or document.dataset.has_parts,
        comparison.findings if comparison else None,
        settings,
    )
    waivers = waivers_of(document.findings, settings)
    return document.model_copy(update={"baseline": comparison, "gate": gate, "waivers": waivers})


def _differences(document: Document, baseline: Document) -> list[str]:
    notes = [
        f"The two audits differ in their {name} settings, which can change a finding by itself."
        for name in ("suite", "intent", "thresholds")
        if baseline.settings.get(name, document.settings[name]) != document.settings[name]
    ]
    if set(baseline.dataset.classes) != set(document.dataset.classes):
        notes.append("The classes have changed, so the strengths are not of the same task.")
    return notes
