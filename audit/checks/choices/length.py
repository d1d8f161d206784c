"""Whether the right option is the longer or the shorter one."""

import numpy as np
import pyarrow as pa

from audit.checks.base import Cue, Earlier
from audit.checks.choices.habit import HabitCheck
from audit.checks.handles.options import OptionLength
from audit.data.samples import Samples
from audit.findings.finding import Finding
from audit.findings.options import by_item, credit
from audit.findings.traits import Trait, item_trait
from audit.findings.views import View, values_in
from audit.learning.run import Run
from audit.text.choices import each_option

_ITEMS_COUNTED = 50_000
_REMEDY = (
    "Rewrite the options of each item to like lengths, and report this baseline beside every "
    "accuracy."
)


class ChoiceLength(HabitCheck):
    name, repair_rank, breadth = "choice_length", 3, 1

    def __init__(self) -> None:
        super().__init__(_habit)

    def cue(self, finding: Finding, run: Run, earlier: Earlier) -> Cue:
        return Cue(self.views(run)[0], OptionLength)

    def views(self, run: Run) -> list[View]:
        name, read = "the lengths of the options", ("choices",)
        return [
            View(self.name, name, "shortcut", _REMEDY, "logistic", read, _sizes, per_option=True)
        ]


def _lengths(rows: pa.Table) -> np.ndarray:
    """Items x places, in characters. NaN where there is no option."""
    options, counts = each_option(values_in(rows))
    return by_item(np.array(list(map(len, options[:, 0]))), counts, counts.max(), np.nan)


def _sizes(rows: pa.Table) -> np.ndarray:
    lengths = _lengths(rows)
    ends = [lengths == pick(lengths, axis=1, keepdims=True) for pick in (np.nanmax, np.nanmin)]
    return np.stack([np.log1p(lengths), *ends], axis=2)[~np.isnan(lengths)]


def _habit(samples: Samples) -> Trait:
    rows = samples.balanced(samples.training_rows(), _ITEMS_COUNTED, 0)
    lengths, answers = _lengths(samples.take(rows, ["choices"])), samples.labels[rows]
    chance = (1 / np.isfinite(lengths).sum(axis=1)).mean()
    long, short = (
        credit(np.nan_to_num(one, nan=-np.inf), answers).mean() for one in (lengths, -lengths)
    )
    word = ("long" if long >= short else "short") + ("er" if lengths.shape[1] == 2 else "est")
    if max(long, short) < chance:
        middle = "the right answer is neither the longest nor the shortest"
        return item_trait("its length", middle, 1 - long - short, 1 - 2 * chance)
    return item_trait("its length", f"the {word} answer wins", max(long, short), chance)
