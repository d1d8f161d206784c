"""Columns that give the label by a value, by their order or by a piece of each cell."""

import numpy as np
import pytest

from tests.audits.test_forms import LETTERS
from tests.audits.test_rule import causes, texts
from tests.datasets import audit_probes

ROWS = 1000
# From a row's side, and a number that says nothing. Then what the headline names.
CELLS = {
    "address": (lambda side, n: f"https://a.org/{n}/{('blog', 'wire')[side]}/x", "holds '"),
    "date": (
        lambda side, n: f"{n % 12 + 1}/{n % 28 + 1}/{2015 + side} 9:{n % 60:02}",
        "holds '201",
    ),
    "named as a class": (lambda side, n: f"scanner {'ba'[side]}", "is 'scanner "),
    "many raters": (lambda side, n: f"w{(n % 125 * 2 + side) * 7919 % 1009}", "points to"),
    "numbered raters": (lambda side, n: (n % 125 * 2 + side) * 7919 % 1009, "points to"),
    "time": (lambda side, n: 1.6e9 + side * 1e6 + n + 0.5, " or "),
    "whole seconds": (lambda side, n: 16 * 10**8 + side * 10**8 + n * 99, " or "),
}


@pytest.mark.parametrize("kind", CELLS)
def test_a_column_is_read_whatever_it_holds_and_its_control_is_not_raised(tmp_path, kind):
    (cell, named), rows, random = CELLS[kind], texts(ROWS, 2), np.random.default_rng(0)
    for row, n in zip(rows, random.integers(10**6, size=ROWS).tolist(), strict=True):
        row["tied"] = cell(int((row["label"] == "a") == (random.random() < 0.9)), n)
        row["loose"] = cell(int(random.integers(2)), n)
    report = audit_probes(rows, tmp_path)
    assert causes(report) == [("metadata:tied", "suspect")]
    assert named in report.to_dict()["causes"][0]["headline"]
    # With four rows a rater, a perfect lookup reaches about 84%.
    assert 0.75 < report.findings_frame().loc["metadata:tied", "accuracy"] < 0.93


def test_a_site_that_holds_a_fifth_of_one_class(tmp_path):
    rows = texts(1600, 4)
    for n, row in enumerate(rows):
        row["site"] = "north" if n % 20 == 0 else "xyz"[n % 3]
    (cause,) = audit_probes(rows, tmp_path).to_dict()["causes"]
    assert "is 'north' in 20% of the class 'a', and in 0%" in cause["headline"]


@pytest.mark.parametrize("named", [False, True])
def test_a_title_and_a_path_that_names_the_class_are_judged_only_if_named(tmp_path, named):
    rows = texts(600, 2)
    for n, row in enumerate(rows):
        row |= {"title": row["text"].translate(LETTERS)}
        row |= {"origin": f"all/{n * 7919 % 1009}_{row['label']}.txt"}
    config = {"data": {"metadata": ["title", "origin"] * named}}
    report = audit_probes(rows, tmp_path, config=config)
    convicted = {one.id for one in report.findings if one.status in ("suspect", "shortcut")}
    assert convicted == ({"metadata:title", "metadata:origin"} if named else set())
    assert (
        any("'origin' gives the label" in one for one in report.to_dict()["dataset"]["notes"])
        != named
    )


def test_a_private_report_quotes_no_piece_of_a_cell(tmp_path):
    rows = texts(600, 2)
    for n, row in enumerate(rows):
        row["link"] = f"{n * 7919 % 1009}/{'secret' if row['label'] == 'a' else 'hidden'}"
    (cause,) = audit_probes(rows, tmp_path, private=True).to_dict()["causes"]
    assert "holds the same word or number in 100%" in cause["headline"]
    page = (tmp_path / "report.html").read_text()
    assert "secret" not in page and "/hidden" not in page


def test_a_cue_that_goes_with_several_labels_is_one_cause(tmp_path):
    rows = texts(800, 4)
    for n, row in enumerate(rows):
        row["desk"] = f"desk {n % 4 // 2}{n % 3}"
        row["text"] += " [ad]" * (row["label"] == "a")
        row["label"] = {"a": ["x"], "b": ["x", "y"], "c": ["z"], "d": ["y", "z"]}[row["label"]]
    found = audit_probes(rows, tmp_path).to_dict()["causes"]
    assert [one["finding"].partition("@")[0] for one in found] == ["giveaway", "metadata:desk"]
    assert {found[1]["finding"], *found[1]["explains"]} == {"metadata:desk@x", "metadata:desk@z"}


def test_a_class_that_is_only_marks_does_not_part_two_labels(tmp_path):
    rows = [one | {"label": {"a": "[]", "b": "roof work"}[one["label"]]} for one in texts(200, 2)]
    report = audit_probes(rows, tmp_path)
    assert report.to_dict()["dataset"]["classes"] == {"[]": 100, "roof work": 100}
