"""report.html: one file, which reads without scripts and makes no request to anywhere."""

import base64
import hashlib
from functools import cache
from importlib import resources
from typing import Any

from jinja2 import ChoiceLoader, Environment, PackageLoader, StrictUndefined

from audit.checks import CHECKS, sections
from audit.checks.nli_study.check import STUDY
from audit.data.task import TASKS
from audit.findings.finding import Figure
from audit.findings.tallies import share
from audit.images.drawing import heat_picture, masked_picture, pattern_picture, picture
from audit.learning.masks import intersect
from audit.report import wording
from audit.report.document import Document, is_private, shareable
from audit.report.explorer import explorer_data
from audit.report.statement import statement
from audit.stats.decide import OPEN
from audit.storage import Location
from audit.text.drawing import shaded

REPORT_HTML = "report.html"
_CLASSES_SHOWN = 20


def render(template: str, **values: Any) -> str:
    return _environment().get_template(template).render(values)


@cache
def _environment() -> Environment:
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
    return environment


def render_html(
    run: Location, document: Document, served: bool = False, early: bool = False
) -> str:
    """A private report has nothing for a script to show."""
    shown, explorer = shareable(document), None if early else explorer_data(run, document, served)
    names = [] if is_private(document) else ["viewer.js", *["explorer.js"] * bool(explorer)]
    templates = resources.files("audit.report") / "templates"
    script = "".join((templates / name).read_text("utf-8") for name in names)
    return render(
        "report.html",
        report=shown,
        private=is_private(document),
        run_folder=run,
        run_name="RUN" if is_private(document) else str(run),  # a path can name a person
        explorer=explorer,
        early=early,
        script=script,
        script_hash=base64.b64encode(hashlib.sha256(script.encode()).digest()).decode(),
        statement=statement(shown),
        sections=sections(),
        sections_by_check={check.name: check.section for check in CHECKS},
        deciding=[
            check.section.key
            for check in CHECKS
            if check.section
            and any(one.check == check.name and one.status in OPEN for one in shown.findings)
        ],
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
