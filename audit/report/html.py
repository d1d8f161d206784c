"""report.html: one file, with no script and no request to anywhere."""

from typing import Any

from jinja2 import ChoiceLoader, Environment, PackageLoader, StrictUndefined

from audit.checks import CHECKS, sections
from audit.checks.nli_study.check import STUDY
from audit.data.task import TASKS
from audit.findings.finding import Figure
from audit.findings.traits import share
from audit.images.drawing import heat_picture, masked_picture, pattern_picture, picture
from audit.learning.masks import intersect
from audit.report import wording
from audit.report.document import Document, is_private, shareable
from audit.storage import Location
from audit.text.drawing import shaded

REPORT_HTML = "report.html"
_CLASSES_SHOWN = 20


def render(template: str, **values: Any) -> str:
    from audit.report import plots  # matplotlib is slow to import

    environment = Environment(
        loader=ChoiceLoader([PackageLoader("audit.report"), PackageLoader("audit", "")]),
        autoescape=True,
        undefined=StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
    )
    environment.filters |= {
        "percent": wording.percent,
        "count": "{:,}".format,
        "fixed": wording.fixed,
        "share": share,
    }
    environment.globals |= {
        "plots": plots,
        "wording": wording,
        "intersect": intersect,
        "picture": picture,
        "heat_picture": heat_picture,
        "pattern_picture": pattern_picture,
        "masked_picture": masked_picture,
        "shaded": shaded,
    }
    return environment.get_template(template).render(values)


def render_html(run: Location, document: Document) -> str:
    shown = shareable(document)
    return render(
        "report.html",
        report=shown,
        private=is_private(document),
        run_folder=run,
        sections=sections(),
        sections_by_check={check.name: check.section for check in CHECKS},
        accuracy_steps=_accuracy_steps(document),
        findings={one.id: one for one in shown.findings},
        accuracy=wording.accuracy_name(document),
        classes_shown=_CLASSES_SHOWN,
    )


def _accuracy_steps(document: Document) -> list[Figure]:
    """From chance, through each partial view and model, up to the full input's best model."""
    if TASKS[document.dataset.kind].has_images or document.reference is None or document.labels:
        return []
    top = document.reference
    steps = [
        top.model_copy(update={"name": one.id, "accuracy": one.accuracy, "interval": one.interval})
        for one in document.findings
        if one.accuracy is not None and one.check not in ("hull", "metadata")
    ]
    if (study := STUDY.of(document)) and study.twins:
        twins = study.twins[0]
        steps.append(
            twins.held_out.model_copy(
                update={"name": f"{twins.model}, {wording.alone(document).lower()}"}
            )
        )
    chance = {"name": "chance", "accuracy": top.chance, "interval": (top.chance, top.chance)}
    name = top.name if top.name.startswith("a linear") else f"{top.name}, whole input"
    steps.sort(key=lambda one: one.accuracy)
    return [top.model_copy(update=chance), *steps, top.model_copy(update={"name": name})]
