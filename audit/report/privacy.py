"""A report with nothing of any sample in it."""

from audit.report.document import Document


def is_private(document: Document) -> bool:
    return bool(document.settings.get("report", {}).get("private"))


def shareable(document: Document) -> Document:
    """Single words go too, since a cue can be a person's name."""
    if not is_private(document):
        return document
    document = document.model_copy(deep=True)
    document.cues = []
    for finding in document.findings:
        finding.examples = []
    for mark in document.marks:
        mark.picture, mark.template, mark.examples = [], [], []
    if document.hull:
        document.hull.sample_ids, document.hull.words = [], []
    if document.study and document.study.reliance:
        document.study.reliance.examples = []
    for model in document.stress:
        model.gallery = []
        for tested in model.findings:
            tested.words = []
    return document
