"""report.html: one file, with no script and no request to anywhere."""

from collections.abc import Sequence
from typing import Any

import numpy as np
from jinja2 import Environment, PackageLoader, StrictUndefined

from audit.findings.finding import Figure, Finding
from audit.hull.masks import intersect
from audit.images.drawing import heat_picture, masked_picture, pattern_picture, picture
from audit.report import wording
from audit.report.document import Document
from audit.report.hull_file import SampleHull, read_hulls
from audit.report.privacy import is_private, shareable
from audit.storage import Location
from audit.text.drawing import shaded

REPORT_HTML = "report.html"
_CLASSES_SHOWN = 20


def render_html(run: Location, document: Document) -> str:
    from audit.report import plots  # matplotlib is slow to import

    environment = Environment(
        loader=PackageLoader("audit.report"),
        autoescape=True,
        undefined=StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
    )
    environment.filters |= {
        "percent": wording.percent,
        "count": "{:,}".format,
        "fixed": wording.fixed,
    }
    environment.globals |= {
        "plots": plots,
        "wording": wording,
        "intersect": intersect,
        "picture": picture,
        "pattern_picture": pattern_picture,
        "masked_picture": masked_picture,
        "shaded": shaded,
    }
    hulls, private = read_hulls(run) if document.hull else [], is_private(document)
    shown = [one for one in hulls if one.in_gallery and not private]
    return environment.get_template("report.html").render(
        report=shareable(document),
        private=private,
        gallery=sorted(shown, key=lambda one: one.label),
        mean_hulls=_mean_hulls(hulls, document.findings)
        if document.dataset.kind == "image"
        else [],
        accuracy_steps=_accuracy_steps(document),
        classes_shown=_CLASSES_SHOWN,
    )


def _accuracy_steps(document: Document) -> list[Figure]:
    """From chance, through each partial view and model, up to the full input's best model."""
    if document.dataset.kind == "image" or document.reference is None:
        return []
    top = document.reference
    steps = [
        top.model_copy(update={"name": one.id, "accuracy": one.accuracy, "interval": one.interval})
        for one in document.findings
        if one.accuracy is not None and one.check not in ("hull", "metadata")
    ]
    if document.study and document.study.twins:
        twins = document.study.twins[0]
        steps.append(twins.held_out.model_copy(update={"name": f"{twins.model}, hypothesis alone"}))
    chance = {"name": "chance", "accuracy": top.chance, "interval": (top.chance, top.chance)}
    name = top.name if top.name.startswith("a linear") else f"{top.name}, whole input"
    steps.sort(key=lambda one: one.accuracy)
    return [top.model_copy(update=chance), *steps, top.model_copy(update={"name": name})]


def _mean_hulls(hulls: Sequence[SampleHull], findings: Sequence[Finding]) -> list[dict[str, Any]]:
    by_class: dict[str, list[np.ndarray]] = {}
    for one in hulls:
        if one.split == "held out":
            by_class.setdefault(one.label, []).append(intersect(one.masks))
    strongest = [
        one.name for finding in findings if finding.id == "hull" for one in finding.classes
    ]
    means = {name: np.mean(by_class[name], axis=0) for name in sorted(strongest or by_class)}
    return [
        {"label": name, "picture": heat_picture(mean), "peak": mean.max()}
        for name, mean in means.items()
    ]
