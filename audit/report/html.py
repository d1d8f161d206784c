"""report.html: one file, with no script and no request to anywhere."""

from collections.abc import Sequence
from typing import Any

import numpy as np
from jinja2 import Environment, PackageLoader, StrictUndefined

from audit.findings.finding import Finding
from audit.hull.masks import intersect
from audit.images.drawing import heat_picture, masked_picture, pattern_picture, picture
from audit.report import plots, wording
from audit.report.document import Document
from audit.report.hull_file import SampleHull, read_hulls
from audit.storage import Location
from audit.text.drawing import highlighted

REPORT_HTML = "report.html"
_CLASSES_SHOWN = 20


def write_html(run: Location, document: Document) -> None:
    environment = Environment(
        loader=PackageLoader("audit.report"),
        autoescape=True,
        undefined=StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
    )
    environment.filters |= {"percent": _percent, "count": "{:,}".format, "fixed": _fixed}
    environment.globals |= {
        "plots": plots,
        "wording": wording,
        "intersect": intersect,
        "picture": picture,
        "pattern_picture": pattern_picture,
        "masked_picture": masked_picture,
        "highlighted": highlighted,
    }
    hulls = read_hulls(run) if document.hull else []
    page = environment.get_template("report.html").render(
        report=document,
        gallery=sorted((one for one in hulls if one.in_gallery), key=lambda one: one.label),
        mean_hulls=_mean_hulls(hulls, document.findings)
        if document.dataset.kind == "image"
        else [],
        classes_shown=_CLASSES_SHOWN,
    )
    (run / REPORT_HTML).write_bytes(page.encode())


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


def _percent(value: float | None, digits: int = 1) -> str:
    return "n/a" if value is None else f"{value:.{digits}%}"


def _fixed(value: float | None, digits: int = 2) -> str:
    return "n/a" if value is None else f"{round(value, digits) + 0:,.{digits}f}"
