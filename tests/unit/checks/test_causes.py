from types import SimpleNamespace

import numpy as np
import pytest

from audit.findings.causes import explains, grouped
from audit.findings.finding import Finding
from audit.findings.meaning import meaning_of
from audit.findings.pointers import Pointers
from audit.findings.traits import Trait, share

ROWS = 2000


def table(classes):
    labels = np.arange(ROWS) % classes
    return SimpleNamespace(
        labels=labels,
        groups=np.arange(ROWS),
        folds=np.arange(ROWS) // classes % 10,
        classes=tuple(map(str, range(classes))),
        options=lambda rows: None,
        training_rows=lambda: np.arange(ROWS),
    )


def noisy(values, agreement, classes, seed):
    random = np.random.default_rng(seed)
    others = (values + random.integers(1, classes, ROWS)) % classes
    return np.where(random.random(ROWS) < agreement, values, others)


def pointing(samples, values):
    return Pointers.of(samples, np.arange(ROWS), np.eye(len(samples.classes))[values] + 0.01)


@pytest.mark.parametrize("classes", [2, 4, 10])
def test_a_cue_explains_its_echo_but_not_an_independent_cue(classes):
    samples = table(classes)
    first, second = (noisy(samples.labels, 0.9, classes, seed) for seed in (1, 2))
    cue, other, echo = (
        pointing(samples, x) for x in (first, second, noisy(first, 0.8, classes, 3))
    )
    assert explains(cue, echo, 0.1)
    assert not explains(cue, other, 0.1) and not explains(other, cue, 0.1)


def test_a_strong_cue_does_not_hide_an_independent_one_with_a_wide_margin():
    samples = table(2)
    first, second = (pointing(samples, noisy(samples.labels, 0.9, 2, seed)) for seed in (1, 2))
    assert not explains(first, second, 0.5) and explains(first, first, 0.5)
    # With so few rows, what the second adds is not significantly above that margin.
    few = [np.arange(ROWS) // 200 == part for part in range(10)]
    assert sum(explains(first.where(at), second.where(at), 0.5) for at in few) <= 3


def test_things_on_different_classes_never_explain_each_other():
    samples, random = table(10), np.random.default_rng(0)
    things = [
        Pointers.of_presence(
            samples, random.random(ROWS) < np.where(samples.labels == n, 0.5, 0.01)
        )
        for n in range(10)
    ]
    found = [[explains(one, other, 0.2) for other in things] for one in things]
    assert np.array_equal(found, np.eye(10))


def test_the_narrowest_leads_only_if_it_is_about_as_strong_and_as_bad():
    def leader(status, strength, added=0.1):
        both = [
            Finding(id="wide", check="", status="shortcut", summary="", strength=0.8, added=0.5),
            Finding(
                id="narrow", check="", status=status, summary="", strength=strength, added=added
            ),
        ]
        (cause,) = grouped(both, lambda *_: True, lambda one: (one.id == "wide", 0))
        assert len(cause) == 2
        return cause[0].id

    assert leader("shortcut", 0.75) == leader("shortcut", 0.4, added=0.45) == "narrow"
    assert leader("shortcut", 0.4) == leader("suspect", 0.8) == "wide"


def test_the_lead_passes_on_to_a_narrower_view_that_explains_the_leader():
    found = [
        Finding(id=str(n), check="", status="shortcut", summary="", strength=strength)
        for n, strength in ((3, 0.8), (2, 0.7), (1, 0.65), (0, 0.5))
    ]
    causes = grouped(found, lambda a, b: int(b.id) - int(a.id) == 1, lambda one: (int(one.id), 0))
    assert [[one.id for one in cause] for cause in causes] == [["1", "3", "2"], ["0"]]


def test_a_rate_is_never_rounded_to_all_or_none():
    rates = (0, 0.0002, 0.004, 0.5, 0.996, 0.9999, 1)
    assert list(map(share, rates)) == [
        "0%", "under 0.1%", "0.4%", "50%", "99.6%", "over 99.9%", "100%",
    ]  # fmt: skip


@pytest.mark.parametrize("classes", [2, 4])
def test_cues_that_go_together_within_a_class_are_one_cause_though_each_adds(classes):
    samples, random = table(classes), np.random.default_rng(0)
    done = noisy(samples.labels, 0.7, classes, 1)
    # Each reads the one process in most rows, and the subject in the others.
    first, second = (
        pointing(samples, np.where(random.random(ROWS) < 0.75, done, samples.labels))
        for _ in range(2)
    )
    apart = pointing(samples, noisy(samples.labels, 0.8, classes, 2))
    assert explains(first, second, 0) and explains(second, first, 0)
    assert not explains(first, apart, 0)


@pytest.mark.parametrize(
    ("chance", "told"), [(0.125, "83%."), (0.5, "83%, where guessing gives 50%.")]
)
def test_a_second_accuracy_has_its_own_chance_where_that_differs(chance, told):
    finding = Finding(id="", check="", status="suspect", summary="", accuracy=0.83, chance=chance)
    trait = Trait("", "", "", {}, None, alone=(0.25, np.float64(0.125)))
    meaning = meaning_of(finding, trait, None, False)
    assert f"A model of this cue gives {told}" in meaning
