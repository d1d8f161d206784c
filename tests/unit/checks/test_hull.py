"""Choice and confirmation, with panels whose behaviour is known exactly."""

from types import SimpleNamespace

import numpy as np
import pytest

from audit.checks.hull.conclusion import conclude, rows_to_decide
from audit.checks.hull.confirmation import Claim
from audit.checks.hull.diagnosis import diagnose
from audit.learning.masks import intersect
from audit.learning.panel import Attribution, Rows
from audit.settings import Settings
from audit.stats.decide import decide, worst

CLASSES, SIDE, COUNT = list("abcde"), 10, 200
LABELS = np.arange(COUNT) % 5


class ReadsCue:
    """Models that know the label when all `cue` units are kept, and mark `marked`."""

    def __init__(self, cue, marked, known=range(5)):
        self.cue, self.marked, self.known = list(cue), marked, list(known)

    def attribute(self, rows, methods, masses, targets=None):
        found = {}
        for model in methods:
            masks = np.zeros((len(masses), COUNT, SIDE**2), dtype=bool)
            masks[:, :, list(self.marked[model])] = True
            faithful = set(self.cue) <= set(self.marked[model])
            found[model] = Attribution(masks, np.full(COUNT, float(faithful)))
        return found

    def predict(self, rows, models, kept, donors=None):
        labels = rows.labels if donors is None else rows.labels[donors]
        guesses = np.arange(COUNT) // 5 % (rows.labels.max() + 1)
        if len(self.known) < 5:
            guesses = np.where(np.isin(guesses, self.known), 4, guesses)
        sure = kept[:, self.cue].all(axis=1) & np.isin(labels, self.known)
        return np.eye(5)[np.where(sure, labels, guesses)]


class ReadsMaskShape(ReadsCue):
    """The mask's place gives the label, whatever fills it."""

    def attribute(self, rows, methods, masses, targets=None):
        masks = np.broadcast_to(
            np.eye(SIDE**2, dtype=bool)[rows.labels], (len(masses), COUNT, SIDE**2)
        )
        return dict.fromkeys(methods, Attribution(masks, np.ones(COUNT)))

    def predict(self, rows, models, kept, donors=None):
        return np.eye(5)[kept[:, :5].argmax(axis=1)]


class CountsUnits:
    """The label is global, but each sample has a few units that suit any class."""

    marked = ("a", "b")

    def attribute(self, rows, methods, masses, targets=None):
        wanted = rows.labels if targets is None else targets
        masks = np.zeros((len(masses), COUNT, SIDE**2), dtype=bool)
        masks[:, np.arange(COUNT), wanted] = True
        found = {}
        for number, model in enumerate(methods):
            own = masks.copy()
            own[:, :, 10 + 40 * number : 50 + 40 * number] = True
            found[model] = Attribution(own, np.ones(COUNT))
        return found

    def predict(self, rows, models, kept, donors=None):
        whole, picked = kept[np.arange(COUNT), rows.labels], kept[:, :5].sum(axis=1) == 1
        answers = np.where(picked, kept[:, :5].argmax(axis=1), np.where(whole, rows.labels, 0))
        return np.eye(5)[answers if donors is None else np.zeros(COUNT, dtype=int)]


def run(panel, extent=0.03, ceiling="shortcut", labels=LABELS, groups=COUNT):
    choosing, rows = (
        Rows(name, labels, np.arange(COUNT) * groups // COUNT, np.full((COUNT, 2), SIDE))
        for name in ("choosing", "rows")
    )
    claim = Claim(ceiling, extent, "pixels", "remedy")
    found = diagnose(panel, list(panel.marked), choosing, rows, [], [], claim, CLASSES, Settings())
    decisions = decide(found.confirmation.estimates, 0.05)
    finding, found.summary.confirmed = conclude(found.confirmation, decisions, claim, 0.05)
    return SimpleNamespace(finding=finding, **vars(found))


def test_a_small_shared_cue_is_a_shortcut_and_an_unfaithful_model_is_left_out():
    diagnosis = run(ReadsCue([0, 1], {"a": [0, 1, 50, 51], "b": [0, 1, 70], "noisy": [33]}))
    assert (diagnosis.finding.status, diagnosis.finding.accuracy) == ("shortcut", 1)
    assert list(diagnosis.summary.methods) == ["a", "b"]
    assert np.flatnonzero(intersect(diagnosis.masks["rows"])[0]).tolist() == [0, 1]


@pytest.mark.parametrize(("extent", "status"), [(0.03, "clear"), (0.25, "shortcut")])
def test_a_hull_counts_only_within_the_intended_extent(extent, status):
    diagnosis = run(ReadsCue(range(20), {"a": range(20), "b": range(22)}), extent)
    assert diagnosis.finding.status == status
    assert diagnosis.summary.confirmed


def test_the_intent_caps_the_status():
    assert run(ReadsCue([0], {"a": [0], "b": [0]}), None, "suspect").finding.status == "suspect"


def test_a_cue_of_one_class_is_found_and_named():
    finding = run(ReadsCue([0], {"a": [0], "b": [0]}, known=[2])).finding
    assert finding.strength < 0.3
    assert (finding.status, finding.classes[0].name) == ("shortcut", "c")


def test_a_mask_whose_place_leaks_the_label_is_not_confirmed():
    diagnosis = run(ReadsMaskShape([], {"a": [], "b": []}))
    assert diagnosis.finding.accuracy == 1
    assert (diagnosis.finding.status, diagnosis.summary.confirmed) == ("inconclusive", False)


def test_models_that_agree_on_the_wrong_place_or_on_none_confirm_nothing():
    wrong, empty = (run(ReadsCue([0], {"a": [5], "b": [other]})) for other in (5, 6))
    assert not wrong.summary.confirmed and not empty.summary.confirmed
    assert (empty.summary.empty_share, empty.finding.accuracy) == (1, 0)
    assert {wrong.finding.status, empty.finding.status} == {"inconclusive"}


def test_units_picked_to_suit_the_answer_prove_nothing():
    diagnosis = run(CountsUnits())
    assert diagnosis.confirmation.kept.overall.accuracy == 1
    finding = diagnosis.finding
    assert (finding.status, finding.skip, finding.ruled_out) == ("skipped", "does_not_apply", None)
    assert not diagnosis.summary.confirmed
    assert run(CountsUnits(), groups=5).finding.status == "inconclusive"


class SometimesPicked(CountsUnits):
    """Picked units win in `own` of the rows for the true class, and in `rival` for a wrong one."""

    def __init__(self, own, rival):
        self.own, self.rival = own, rival

    def predict(self, rows, models, kept, donors=None):
        answers, place = super().predict(rows, models, kept, donors), np.arange(COUNT)
        share = np.where(kept[place, rows.labels], self.own, self.rival)
        lost = (kept.sum(axis=1) == 1) & (place >= share * COUNT)
        answers[lost] = np.eye(5)[place // 5 % 5][lost]
        return answers


@pytest.mark.parametrize(
    ("own", "rival", "status"),
    [(0.375, 0.25, "clear"), (0.375, 0, "suspect"), (0.75, 0.75, "skipped")],
)
def test_what_picking_gives_is_no_sign_of_a_cue(own, rival, status):
    finding = run(SometimesPicked(own, rival)).finding
    assert finding.status == status
    assert finding.ruled_out > own if status == "clear" else finding.ruled_out is None


class ShowsItEverywhere(CountsUnits):
    """The picked unit tells the class in `own` of the rows, and never argues for a wrong one.
    Without it the models stay right in `spared` of the rows, but are less sure."""

    def __init__(self, own, spared):
        self.own, self.spared = own, spared

    def predict(self, rows, models, kept, donors=None):
        place, alone = np.arange(COUNT), kept.sum(axis=1) == 1
        has = kept[place, rows.labels] & (donors is None)
        knows = np.where(
            alone, has & (place < self.own * COUNT), has | (place < self.spared * COUNT)
        )
        return np.eye(5)[np.where(knows, rows.labels, place // 5 % 5)] * (0.8 + 0.2 * has)[:, None]


@pytest.mark.parametrize(
    ("own", "spared", "status"),
    [(0.75, 0, "shortcut"), (0.75, 0.625, "suspect"), (0.75, 1, "skipped"), (0.375, 1, "clear")],
)
def test_a_hull_picked_from_spread_evidence_counts_as_far_as_the_models_need_it(
    own, spared, status
):
    found = run(ShowsItEverywhere(own, spared))
    assert found.finding.status == status
    assert found.confirmation.overall.effect == pytest.approx(min(own, 1 - spared), abs=0.06)


class ThinInOneClass(ShowsItEverywhere):
    """The evidence of class 0 is local. The models `need` it in that share of its rows."""

    def __init__(self, need):
        super().__init__(0.75, 1)
        self.need = need

    def attribute(self, rows, methods, masses, targets=None):
        found = super().attribute(rows, methods, masses, targets)
        for one in found.values():
            one.masks[:, rows.labels == 0, 10:] = False
        return found

    def predict(self, rows, models, kept, donors=None):
        answers = super().predict(rows, models, kept, donors)
        removed = (rows.labels == 0) & ~kept[:, 0] & (kept.sum(axis=1) > 1)
        answers[removed & (np.arange(COUNT) < self.need * COUNT)] = np.eye(5)[1]
        return answers


@pytest.mark.parametrize(("need", "status"), [(0.25, "skipped"), (0.625, "inconclusive")])
def test_a_class_with_local_evidence_keeps_the_hull_open_only_if_it_is_needed(need, status):
    found = run(ThinInOneClass(need))
    assert (list(found.confirmation.classes), found.finding.status) == (["a"], status)


class MarksOneClass(ReadsCue):
    """Class 0 has a small mark. The others are known only from a large object."""

    def attribute(self, rows, methods, masses, targets=None):
        masks = np.zeros((len(masses), COUNT, SIDE**2), dtype=bool)
        masks[:, rows.labels == 0, 0] = masks[:, rows.labels > 0, 40:70] = True
        return dict.fromkeys(methods, Attribution(masks, np.ones(COUNT)))

    def predict(self, rows, models, kept, donors=None):
        labels = rows.labels if donors is None else rows.labels[donors]
        known = np.where(labels == 0, kept[:, 0], kept[:, 40:70].all(axis=1))
        return np.eye(5)[np.where(known, labels, 1)]


@pytest.mark.parametrize("classes", [2, 5])
def test_a_marked_class_is_not_hidden_by_the_others_large_hulls(classes):
    finding = run(MarksOneClass([], {"a": [], "b": []}), labels=np.arange(COUNT) % classes).finding
    assert (finding.status, finding.classes[0].name) == ("shortcut", "a")


@pytest.mark.parametrize("classes", [2, 5])
@pytest.mark.parametrize(
    "panel",
    [
        ReadsCue([0], {"a": [0, 10], "b": [0, 50]}),
        ReadsCue([0], {"a": [0, *range(10, 40)], "b": [0, *range(50, 80)]}),
        MarksOneClass([], {"a": [], "b": []}),
    ],
    ids=["local", "spread out", "of one class"],
)
def test_a_telling_detail_is_held_to_its_ceiling(panel, classes):
    found = run(panel, labels=LABELS % classes).confirmation
    for ceiling in ("shortcut", "suspect"):
        decisions = decide(found.at_most(ceiling).estimates, 0.05).values()
        assert worst(one.status for one in decisions) == ceiling


class SeesTheCueAnywhere(ReadsCue):
    """The cue also shows through a displaced mask, so the hull cannot beat that control."""

    def predict(self, rows, models, kept, donors=None):
        labels = rows.labels if donors is None else rows.labels[donors]
        return np.eye(5)[labels]


def test_a_hull_on_the_cue_that_fails_its_controls_is_not_called_clear():
    diagnosis = run(SeesTheCueAnywhere([0], {"a": [0], "b": [0]}))
    assert (diagnosis.finding.accuracy, diagnosis.finding.status) == (1, "inconclusive")
    assert "not ruled out" in diagnosis.finding.summary and not diagnosis.summary.confirmed


def test_a_cue_that_any_pixels_show_is_not_put_down_to_picking():
    found = run(SeesTheCueAnywhere([0], {"a": [0, *range(10, 40)], "b": [0, *range(50, 80)]}))
    assert (found.confirmation.local, found.finding.status) == (False, "inconclusive")


class LocalOnlyWhenConfirming(CountsUnits):
    """Its evidence is spread out in the rows that choose, and local in those that confirm."""

    def attribute(self, rows, methods, masses, targets=None):
        found = super().attribute(rows, methods, masses, targets)
        if rows.name == "rows":
            for one in found.values():
                one.masks[:, :, 10:] = False
        return found


def test_the_rows_that_confirm_a_hull_cannot_excuse_it_from_a_control():
    assert run(LocalOnlyWhenConfirming()).finding.status == "skipped"


def test_a_perfect_hull_in_few_groups_asks_for_groups():
    finding = run(ReadsCue([0], {"a": [0], "b": [0]}), groups=5).finding
    assert (finding.status, finding.groups) == ("inconclusive", 5)
    assert "too few groups" in finding.summary and finding.next_step.startswith("Add groups")


class OftenEmpty(ReadsCue):
    """No few units are enough. In `empty` of the rows the models' maps share nothing."""

    def __init__(self, empty):
        super().__init__(range(20), {"a": range(20), "b": range(20)})
        self.empty = empty

    def attribute(self, rows, methods, masses, targets=None):
        found = super().attribute(rows, methods, masses, targets)
        found["a"].masks[:, : round(self.empty * COUNT)] = False
        return found


def test_a_best_case_on_the_margin_is_clear_and_says_what_it_rules_out():
    finding = run(OftenEmpty(0.2)).finding
    assert finding.status == "clear" and 0.2 < finding.ruled_out < 0.5


def test_empty_hulls_rule_nothing_out():
    assert [run(OftenEmpty(one)).finding.status for one in (0, 0.4)] == ["clear", "inconclusive"]


def test_an_undecided_hull_asks_only_for_rows_that_can_decide_it():
    def asked(panel, most):
        found = run(panel)
        assert found.finding.status == "inconclusive"
        decisions = decide(found.confirmation.estimates, 0.05)
        return rows_to_decide(found.confirmation, decisions, 1000, most)

    weak = SometimesPicked(0.3, 0)
    assert 1000 <= asked(weak, 10**4) <= 10_000 and asked(weak, COUNT) is None
    assert asked(SeesTheCueAnywhere([0], {"a": [0], "b": [0]}), 10**6) is None
