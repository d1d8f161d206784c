"""How much of a class's evidence its hull carries, and the bars for that."""

from dataclasses import dataclass

import numpy as np

from audit.checks.concepts.places import SCENE, SUBJECT, Place
from audit.checks.pretrained_hull.stage import Swaps
from audit.settings import Settings
from audit.stats.decide import OPEN, STATUSES, Bars, Decisions, Estimate, Status, ceiling_of
from audit.stats.intervals import Mean, signed


@dataclass(frozen=True)
class Estimates:
    overall: Estimate
    classes: dict[int, Estimate]
    astray: set[int]  # the classes whose hull lies beside the subject

    def ranked(self, decisions: Decisions) -> tuple[list[int], Estimate]:
        """The classes, the worst first, and the estimate that gives the status.

        A class has few tested rows. So doubt about it counts only where its hull lies astray.
        """

        def order(one: Estimate) -> tuple[int, float]:
            return STATUSES.index(decisions[one].status), -one.effect

        counted = {
            label: one
            for label, one in self.classes.items()
            if label in self.astray or decisions[one].status in OPEN
        }
        ranked = sorted(self.classes, key=lambda at: (at not in counted, order(self.classes[at])))
        return ranked, min([self.overall, *counted.values()], key=order)


def estimates_of(
    swaps: Swaps,
    labels: np.ndarray,
    groups: np.ndarray,
    places: dict[int, Place],
    learned: bool,
    settings: Settings,
) -> Estimates:
    def estimate(own: np.ndarray, ceiling: Status) -> Estimate:
        carried, displaced = swaps.carried(own)
        effect, low, high = signed((carried - displaced).clip(-1, 1), groups[own])
        # It must both bring evidence when it is pasted, and be missed when it is removed.
        pairs = (np.array(one)[own] for one in (swaps.gained, swaps.lost))
        tests = [Mean(one[:, 0] > one[:, 1], groups[own]) for one in pairs]
        p_value = max(one.p_value(0.5) for one in tests)
        if not learned:  # such models neither show a cue nor rule one out
            high = p_value = 1.0
        return Estimate(effect, (low, high), p_value, tests[0].groups, _bars(ceiling, settings))

    return Estimates(
        estimate(np.full(len(labels), True), "suspect"),
        {label: estimate(labels == label, place.ceiling) for label, place in places.items()},
        {label for label, place in places.items() if place.name not in (SUBJECT, SCENE)},
    )


def _bars(of_its_place: Status, settings: Settings) -> Bars:
    intent, bars = settings.intent, settings.thresholds
    ceiling = ceiling_of("pretrained_hull", ceiling_of("hull", of_its_place, intent), intent)
    if of_its_place == "shortcut":
        return Bars(bars.suspect, bars.shortcut, ceiling)
    # A few well-chosen patches of an honest subject also say something, so the bar is higher.
    return Bars(bars.local_suspect, bars.local_shortcut, ceiling)
