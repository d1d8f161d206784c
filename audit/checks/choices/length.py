"""Whether the right option is the longer or the shorter one."""

import numpy as np
import pyarrow as pa

from audit.checks.base import Cue, Earlier
from audit.checks.choices.habit import HabitCheck, habit_of
from audit.checks.handles.options import OptionLength
from audit.data.samples import Samples
from audit.findings.finding import Finding
from audit.findings.options import by_item
from audit.findings.tallies import counted_rows, over_rows
from audit.findings.traits import Trait
from audit.findings.views import View, values_in
from audit.learning.run import Run
from audit.text.choices import each_option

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
    rows = counted_rows(samples)
    sizes = samples.options(rows)
    assert sizes is not None
    at_an_end = over_rows(samples, rows, ["choices"], lambda own: _sizes(own)[:, 1:] > 0)
    longest, shortest = (by_item(one, sizes, sizes.max(), 0) > 0 for one in at_an_end.T)
    between = ~longest & ~shortest & (np.arange(sizes.max()) < sizes[:, None])
    end = "er" if sizes.max() == 2 else "est"
    options = {  # one that ties wins nothing
        f"the long{end} answer wins": longest & (longest.sum(axis=1, keepdims=True) == 1),
        f"the short{end} answer wins": shortest & (shortest.sum(axis=1, keepdims=True) == 1),
        "the right answer is neither the longest nor the shortest": between,
    }
    right = np.arange(len(rows)), samples.labels[rows]
    habits = {holds: (one[right], one.sum(axis=1) / sizes) for holds, one in options.items()}
    return habit_of("its length", habits, samples, rows)
