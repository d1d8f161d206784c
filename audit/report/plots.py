"""The report's charts, as data URIs."""

import io
import warnings
from collections.abc import Sequence
from typing import Any

import matplotlib
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.ticker import MaxNLocator, PercentFormatter

from audit.checks.hull.hierarchies import Step
from audit.checks.image.patterns import Exclusive
from audit.checks.nli_study.reliance import LiftBin
from audit.findings.finding import Figure as Scored
from audit.images.drawing import data_uri
from audit.learning.trials import TrialRecord

COLOURS = ("#2563a8", "#c2570c", "#2c7a4b", "#8b46a8", "#a8324a", "#5c6470", "#0e8a94", "#8a7a0e")
_STYLE: Any = {
    "svg.fonttype": "none",  # the browser draws the text, in any script
    "svg.hashsalt": "audit",
    "text.parse_math": False,
    "font.size": 9,
    "axes.spines.top": False,
    "axes.spines.right": False,
    "legend.frameon": False,
}


@matplotlib.rc_context(_STYLE)
def convergence(steps: Sequence[Step], units: str) -> str:
    figure, axes = _canvas()
    places = range(len(steps))
    sizes, deviations = [one.mask_size for one in steps], [one.mask_deviation for one in steps]
    axes.bar(
        places, sizes, yerr=deviations, color="#c9d6e6", ecolor="#9aabc0", label="its own mask"
    )
    axes.plot(
        places, [one.hull_size for one in steps], "o-", color=COLOURS[4], label="shared so far"
    )
    chance = [one.chance_size for one in steps]
    axes.plot(places, chance, "s--", color=COLOURS[5], markersize=4, label="shared by chance")
    crowded: dict[str, Any] = {"rotation": 35, "ha": "right"} if len(steps) > 5 else {}
    axes.set_xticks(places, [one.model for one in steps], **crowded)
    axes.set(ylabel=f"{units} a sample", ylim=(0, None))
    figure.legend(loc="outside upper center", ncols=3)
    return _uri(figure)


@matplotlib.rc_context(_STYLE)
def learning_curves(trials: Sequence[TrialRecord], chance: float) -> str:
    """Each model's best rate is solid, and its other rates are faint."""
    figure, axes = _canvas()
    models = list(dict.fromkeys(trial.model for trial in trials))
    for number, model in enumerate(models):
        own = sorted((t for t in trials if t.model == model), key=lambda t: -(t.validation or 0))
        for rank, trial in enumerate(own):
            axes.plot(
                range(1, len(trial.curve) + 1),
                [epoch.accuracy for epoch in trial.curve],
                ".-" if number < len(COLOURS) else ".--",
                color=COLOURS[number % len(COLOURS)],
                alpha=0.25 if rank else 1,
                label=None if rank else model,
            )
    axes.axhline(chance, color="#888", linestyle=":", label="chance")
    axes.set(xlabel="epoch", ylabel="accuracy on validation rows", ylim=(0, 1.03))
    axes.xaxis.set_major_locator(MaxNLocator(integer=True, min_n_ticks=1))
    axes.yaxis.set_major_formatter(PercentFormatter(1))
    figure.legend(loc="outside right center")
    return _uri(figure)


@matplotlib.rc_context(_STYLE)
def exclusive_windows(sizes: Sequence[Exclusive]) -> str:
    figure, axes = _canvas()
    across = [one.size for one in sizes]
    for colour, field in zip(COLOURS, ("windows", "images"), strict=False):
        name = "windows" if field == "windows" else "images that hold one"
        axes.plot(across, [getattr(one, field) for one in sizes], color=colour, label=name)
        shuffled = [getattr(one, f"{field}_shuffled") for one in sizes]
        axes.plot(across, shuffled, "x", markersize=4, color=colour, label="with shuffled labels")
    axes.set(xlabel="window side in pixels", ylabel="found in one class only")
    axes.yaxis.set_major_formatter(PercentFormatter(1))
    figure.legend(loc="outside upper center", ncols=2)
    return _uri(figure)


@matplotlib.rc_context(_STYLE)
def accuracy_ladder(steps: Sequence[Scored]) -> str:
    figure, axes = _canvas()
    accuracies = [one.accuracy for one in steps]
    errors = [[abs(one.interval[end] - one.accuracy) for one in steps] for end in (0, 1)]
    colours = [COLOURS[5], *["#8fb0d6"] * (len(steps) - 2), COLOURS[0]]
    bars = axes.barh(range(len(steps)), accuracies, xerr=errors, color=colours, ecolor="#333")
    axes.bar_label(bars, [f"{one:.1%}" for one in accuracies], padding=4)
    axes.set_yticks(range(len(steps)), [one.name for one in steps])
    axes.set(xlabel="accuracy on held-out rows", xlim=(0, 1.1))
    axes.xaxis.set_major_formatter(PercentFormatter(1))
    return _uri(figure)


@matplotlib.rc_context(_STYLE)
def attribution_by_lift(bins: Sequence[LiftBin]) -> str:
    figure, axes = _canvas()
    names = [f"{one.low:g} to {one.high:g}" if one.high else f"over {one.low:g}" for one in bins]
    names = [f"{name}\n{one.types} words" for name, one in zip(names, bins, strict=True)]
    axes.bar_label(axes.bar(names, [one.attribution for one in bins], color=COLOURS[0]), fmt="%.2f")
    axes.set(xlabel="the word's highest lift", ylabel="mean absolute attribution")
    return _uri(figure)


def _canvas() -> tuple[Figure, Axes]:
    figure = Figure(figsize=(5.6, 3), layout="constrained")
    return figure, figure.subplots()


def _uri(figure: Figure) -> str:
    buffer = io.BytesIO()
    with warnings.catch_warnings():
        warnings.filterwarnings("ignore", "Glyph .* missing")
        figure.savefig(buffer, format="svg", metadata={"Date": None, "Creator": None})
    return data_uri(buffer.getvalue(), "svg+xml")
