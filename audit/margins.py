"""The numbers of the rule that gives every status. docs/method.md explains it."""

from math import log2, sqrt

ALPHA = 0.05  # the share of sound datasets that may raise anything
STRICTER = 5  # `shortcut` spends a fifth of that, since people retract on it
SURE = 0.9  # the probability from which a probe is sure
MIN_GROUPS = 10  # fewer can all agree by luck

# Every margin is one of these effects. Beside each is its accuracy with two classes.
SLIGHT = 0.1  # 56%: a benchmark's score does not turn on less
SMALL = 0.2  # 62%: enough to reorder models, and what a cue on a 25th of one class has
MODERATE = 0.3  # 67%: above what honest classes' sharpness and noise add to their content
# The hull also uses the next two as shares: of recall that is lost, and of evidence that is local.
LARGE = 0.5  # 79%: above what their colours add, and what their usual places tell
# The next is also what one class's keyword must add. At DECISIVE, 800 rows often could not show it.
TELLING = 0.6  # 84%: ordinary photos' backgrounds come close to LARGE, so convicting takes more
DECISIVE = 0.8  # 93%: so strong that it is worth a look, whatever the content tells

# The effect of a cue that is sure of every row, 0.73. Honest details come close to it: those of
# handwriting, or the one that tells a class.
MARKED = sqrt(1 + SURE * log2(SURE) + (1 - SURE) * log2(1 - SURE))
