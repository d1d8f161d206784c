"""Decides a repair's rows, weights and edit, and tries them on a linear model. Runs on a worker."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, replace

import numpy as np
import pyarrow as pa
from PIL import Image

from audit.checks.base import Cue
from audit.data.labels import MIN_CLASS_ROWS
from audit.data.samples import Samples, from_vectors, to_vectors
from audit.data.splits import Role
from audit.errors import InputError
from audit.findings.finding import Figure, Finding
from audit.findings.options import credit
from audit.findings.pointers import FEWEST_EXCEPTIONS, inseparable
from audit.findings.views import View, values_in
from audit.images.editing import Edit, cropping
from audit.images.objects import OBJECT
from audit.images.pixels import PIXELS, pixels_of
from audit.repairing import selection
from audit.repairing.choice import (
    OF_THE_SOURCE,
    Choice,
    what_to_collect,
)
from audit.repairing.resplitting import dealt_again
from audit.stats.scoring import score

_SAMPLE_ROWS = 2_000
_MAX_FITTED = {"logistic": 10_000, "words": 200_000}


@dataclass(frozen=True)
class Given:
    """The audited data, and what the audit made of it."""

    samples: Samples
    findings: Sequence[Finding]
    cues: Mapping[str, Cue]
    full_input: View
    has_objects: bool
    seed: int
    group_pattern: str | None = None


@dataclass
class Plan:
    choice: Choice
    kept: np.ndarray  # over all rows
    weights: np.ndarray
    misleading: np.ndarray
    edit: Edit | None = None
    splits: np.ndarray | None = None  # each row's new one, if they were dealt again
    warnings: list[str] = field(default_factory=list)
    misled: tuple[Figure, Figure] | None = None


def make_plan(given: Given, choices: Sequence[Choice], evidence: dict[str, np.ndarray]) -> Plan:
    samples, training = given.samples, given.samples.training_rows()
    hopeless = {
        one.id: told
        for one in given.findings
        if one.id in evidence and (told := _hopeless(given, one, evidence[one.id]))
    }
    possible = [
        one for one in choices if one.method in ("mask", "crop") or one.finding.id not in hopeless
    ]
    if not possible:
        raise InputError(hopeless[choices[0].finding.id])
    choice, everything = possible[0], np.ones(len(samples.labels), dtype=bool)
    plan = Plan(choice, everything, everything.astype(float), ~everything)
    plan.warnings = [hopeless[name] for name in hopeless if name.partition(":")[0] in OF_THE_SOURCE]
    cue = evidence.get(choice.finding.id)
    if cue is not None:
        _set_aside_misleading(plan, samples, cue)
    if choice.method == "deduplicate":
        plan.kept[training] = ~_leaked(samples, choice.finding)[training]
        _require_every_class(samples, plan.kept)
    elif choice.method == "resplit":
        plan.splits = dealt_again(samples, given.group_pattern, given.seed)
        plan.warnings.append("The test rows changed, so earlier scores on them do not compare.")
    elif choice.method in ("mask", "crop"):
        plan.edit = _edit(given, plan)
    else:
        assert cue is not None
        _select(given, plan, cue, training[plan.kept[training]])
    if len(np.unique(samples.labels[plan.misleading])) > (not samples.has_options):
        plan.misled = _tried(given, plan, repaired=False), _tried(given, plan, repaired=True)
    return plan


def _leaked(samples: Samples, finding: Finding) -> np.ndarray:
    if finding.check == "near_duplicates":
        return samples.leaked
    return np.isin(samples.digests, samples.digests[samples.folds < 0])


def _require_every_class(samples: Samples, kept: np.ndarray) -> None:
    left = np.bincount(samples.labels[kept & (samples.folds >= 0)], None, len(samples.classes))
    if left.min() < MIN_CLASS_ROWS and not samples.has_options:
        raise InputError(
            f"Without the copies, {samples.classes[left.argmin()]!r} would have {left.min()} "
            "training rows. Use --method resplit."
        )


def _hopeless(given: Given, finding: Finding, cue: np.ndarray) -> str | None:
    samples, rows = given.samples, given.samples.training_rows()
    if samples.has_options:
        always = credit(cue[rows], samples.labels[rows]).mean() > 1 - FEWEST_EXCEPTIONS
        told = (
            f"Nearly every item is given away by {finding.view}, so no filter or weight can help."
        )
        return f"{told} {finding.next_step}" if always else None
    if not (classes := inseparable(cue[rows].argmax(axis=1), samples.labels[rows])):
        return None
    own, others = [], []
    if finding.check == "metadata":
        values = values_in(samples.take(rows, [finding.id]))[:, 0]
        inside = samples.labels[rows] == classes[0]
        own, others = sorted(set(values[inside])), sorted(set(values[~inside]))
    return what_to_collect(finding, samples.classes[classes[0]], own, others)


def _set_aside_misleading(plan: Plan, samples: Samples, cue: np.ndarray) -> None:
    from audit.findings.evidence import misleads

    rows = [samples.rows(Role.HELD_OUT), *samples.supplied().values()][-1]
    plan.misleading[rows] = misleads(cue[rows], samples.labels[rows], samples.options(rows))
    if not plan.misleading.any():
        plan.warnings.append("The cue misleads on no test row, so there is no such split.")
    elif not samples.supplied():
        # They come from the training rows, so they and their groups must leave those.
        plan.kept &= ~np.isin(samples.groups, samples.groups[plan.misleading])


def _edit(given: Given, plan: Plan) -> Edit:
    if (make := given.cues[plan.choice.finding.id].edit) is None:
        name = plan.choice.finding.id
        raise InputError(
            f"The {name} moves about, so no one mask hides it. Name another --finding."
        )
    rows = given.samples.balanced(given.samples.training_rows(), _SAMPLE_ROWS, given.seed)
    edit = make(pixels_of(given.samples.take(rows, [PIXELS])))
    if edit.cut_out and not given.has_objects and plan.choice.method == "mask":
        plan.warnings.append(
            "Objects were cut out by their colour, which suits one object on a plain ground. "
            "Discoloured parts of its edge can be lost: look at the images, or give "
            "data.object_mask."
        )
    return cropping(edit) if plan.choice.method == "crop" else edit


def _select(given: Given, plan: Plan, cue: np.ndarray, rows: np.ndarray) -> None:
    from audit.findings.evidence import Evidence
    from audit.findings.probes import features_of

    samples, view = given.samples, given.cues[plan.choice.finding.id].view
    assert view
    labels = samples.labels[rows]
    if plan.choice.method == "weights":
        plan.weights[rows] = selection.balancing_weights(cue[rows], labels, samples.options(rows))
        effective = plan.weights[rows].sum() ** 2 / (plan.weights[rows] ** 2).sum()
        plan.warnings.append(
            f"The weighted rows are worth {effective:,.0f} unweighted ones. The figures after are "
            "of a draw by those weights; without them the cue remains."
        )
    elif plan.choice.method == "z-filter":
        holds = features_of(view, samples, rows, np.ones(len(rows), dtype=bool))[0] > 0
        plan.kept[rows] = selection.z_filter(holds.astype(np.float32), labels, given.seed)
    elif plan.choice.method == "aflite":
        probe = Evidence(view, samples, given.seed).out_of_fold
        plan.kept[rows] = selection.aflite(probe, rows, labels, samples.groups[rows], given.seed)
        plan.warnings.append(
            "AFLite leaves probes like its own at chance, but a network may still learn from "
            "what is left. Audit the result with --suite small."
        )
    else:
        plan.kept[rows] = selection.thinned(cue[rows], labels, given.seed, samples.options(rows))
    if plan.kept[rows].mean() < selection.LEAST_KEPT + 0.01:
        plan.warnings.append("Half of the rows or more are gone, and some of the cue may remain.")


def _tried(given: Given, plan: Plan, repaired: bool) -> Figure:
    from audit.findings.probes import features_of, fit_predict

    samples, view = given.samples, given.full_input
    scored, fitted = np.flatnonzero(plan.misleading), samples.training_rows()
    fitted = fitted[~np.isin(samples.groups[fitted], samples.groups[scored])]
    if repaired:
        fitted = fitted[plan.kept[fitted]]
        fitted = fitted[selection.drawn_by(plan.weights[fitted], given.seed)]
    fitted = samples.balanced(fitted, _MAX_FITTED[view.probe], given.seed)
    rows = np.union1d(fitted, scored)
    if repaired and plan.edit:
        view = _edited(view, plan.edit, given.has_objects)
    fit, labels = np.isin(rows, fitted), samples.labels[rows]
    features, probe = features_of(view, samples, rows, fit)
    predicted = fit_predict(probe, features[fit], labels[fit], features[~fit], given.seed)
    return Figure.of(
        "misleading",
        score(labels[~fit], predicted, samples.groups[scored], options=samples.options(scored)),
    )


def _edited(view: View, edit: Edit, has_objects: bool) -> View:
    def encode(rows: pa.Table) -> np.ndarray:
        images = pixels_of(rows)
        objects = (
            from_vectors(rows[OBJECT]).reshape(images.shape[:3])
            if has_objects
            else [None] * len(rows)
        )
        edited = [
            edit.apply(Image.fromarray(one), inside)
            for one, inside in zip(images, objects, strict=True)
        ]
        return view.encode(pa.table({PIXELS: to_vectors(np.array(edited))}))

    return replace(view, encode=encode, columns=(PIXELS, OBJECT) if has_objects else (PIXELS,))
