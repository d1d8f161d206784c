"""Where the label is a number: how closely each cue's guesses follow it."""

from collections.abc import Mapping

import numpy as np

from audit.data.measurements import RANK
from audit.data.samples import Samples
from audit.findings.pointers import Stored


def correlations_of(stored: Mapping[str, Stored], samples: Samples) -> dict[str, float]:
    """Spearman's, of the out-of-fold guesses with each row's rank on its own scale."""
    from scipy import stats

    ranks, found = samples.index_file.read_table([RANK])[0].to_numpy(), {}
    for name, one in stored.items():
        scored = one.pointers(samples).training
        guesses = scored.probabilities @ np.arange(scored.probabilities.shape[1])
        if np.ptp(guesses) > 1e-6:
            found[name] = float(stats.spearmanr(guesses, ranks[scored.rows]).statistic)
    return found
