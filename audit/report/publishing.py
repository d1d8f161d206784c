"""The files that people read and share."""

from audit.report.document import REPORT_JSON, WHOLE_JSON, Document, is_private, shareable
from audit.report.html import REPORT_HTML, render_html
from audit.report.markdown import SUMMARY_MD, render_markdown
from audit.runs.ownership import in_the_way
from audit.runs.stages import is_written
from audit.storage import Location

REPORT_FILES = (REPORT_JSON, REPORT_HTML, SUMMARY_MD, WHOLE_JSON)
_SIGNATURES = {REPORT_HTML: b"<title>Shortcut audit of ", SUMMARY_MD: b"### Shortcut audit of "}


def require_own_pages(run: Location) -> None:
    """By their content, since a copied report.json can be drawn where no record lists them."""
    for name, signature in _SIGNATURES.items():
        file = run / name
        if file.is_folder() or (is_written(file) and signature not in file.read_span(0, 1024)):
            raise in_the_way(file)


def draw_report(run: Location, document: Document) -> None:
    require_own_pages(run)
    (run / REPORT_HTML).write_bytes(render_html(run, document).encode())
    (run / SUMMARY_MD).write_bytes(render_markdown(shareable(document)).encode())


def draw_early_report(run: Location, document: Document) -> None:
    """The probes alone can raise a dataset, but not clear it."""
    verdict = document.verdict if document.causes else "inconclusive"
    require_own_pages(run)
    page = render_html(run, document.model_copy(update={"verdict": verdict}), early=True)
    (run / REPORT_HTML).write_bytes(page.encode())


def write_report(run: Location, document: Document) -> None:
    """report.json marks a run as finished, so it comes last."""
    draw_report(run, document)
    if is_private(document):
        (run / WHOLE_JSON).write_bytes(document.model_dump_json(indent=1).encode())
    (run / REPORT_JSON).write_bytes(shareable(document).model_dump_json(indent=1).encode())
