"""Changes that no named measure was made for, and stamps too rare for a small sample."""

import numpy as np
import pytest
from PIL import Image
from sklearn.datasets import load_sample_images

import audit
from audit.checks.kinds.search import Found, Kind, cuts_across, gathered
from audit.checks.marks import search
from benchmarks.planted import GLYPH, digits, glyphs
from tests.datasets import audit_probes, write_folders

NO_COPIES = {"copies": {"seek": False}}  # crops of two photos overlap


def crops(rows, side):
    photos, random = load_sample_images().images, np.random.default_rng(0)
    places = random.integers(0, (2, 427 - 3 * side, 640 - 3 * side), (rows, 3))
    return np.array([photos[n][y : y + 3 * side : 3, x : x + 3 * side : 3] for n, y, x in places])


@pytest.mark.parametrize("by_class", [True, False])
def test_a_double_exposure_is_a_kind_of_its_own(tmp_path, by_class):
    images, labels = (one[digits()[1] < 3] for one in digits())
    random = np.random.default_rng(1)
    has = random.random(len(labels)) < (np.where(labels == 0, 0.9, 0.1) if by_class else 0.4)
    images[has] = images[has] // 2 + np.roll(images[has], (3, 2), (1, 2)) // 2
    report = audit_probes((images, labels), tmp_path)
    assert report.findings_frame().loc["kinds", "status"] == ("suspect" if by_class else "clear")
    assert len(report.to_dict()["causes"]) == by_class


def lined(has):
    images, line = crops(len(has), 32), has[:, None, None] & np.eye(32, dtype=bool)
    images[line] = 0.7 * images[line] + 0.3 * 128
    images[np.roll(line, 1, axis=2)] //= 2
    return images


def test_a_faint_line_is_counted_in_its_headline(tmp_path):
    labels = np.arange(600) % 2
    images = lined(has := np.random.default_rng(1).random(600) < np.where(labels, 0.8, 0.2))
    (cause,) = audit_probes((images, labels), tmp_path, config=NO_COPIES).to_dict()["causes"]
    assert cause["finding"] == "kinds" and "fine lines at fixed places" in cause["headline"]
    found = sorted(cause["rates"].values())
    assert found == pytest.approx([has[labels == n].mean() for n in (0, 1)], abs=0.04)


def tilted(has):
    images, random = crops(len(has), 32), np.random.default_rng(2)
    for row in np.flatnonzero(has):
        turned = Image.fromarray(images[row]).rotate(random.choice([-25, 25]), fillcolor="grey")
        images[row] = np.asarray(turned)
    return images


def test_a_network_sees_a_tilt_and_weights_undo_it(tmp_path):
    labels = np.arange(600) % 2
    has = np.random.default_rng(1).random(600) < np.where(labels, 0.8, 0.2)
    folder = write_folders(tmp_path / "data", tilted(has), labels.astype(str))
    (cause,) = audit_probes(folder, tmp_path / "run", config=NO_COPIES).to_dict()["causes"]
    assert cause["finding"] == "kinds" and "pretrained network" in cause["headline"]
    rates = sorted(cause["rates"].values())
    assert rates == pytest.approx([has[labels == n].mean() for n in (0, 1)], abs=0.04)
    summary = audit.repair(tmp_path / "run", tmp_path / "out", finding="kinds")
    assert (summary["method"], summary["repaired"]) == ("weights", True)


@pytest.mark.parametrize(
    ("photos", "verdict"), [({}, "inconclusive"), ({"encoder": ""}, "none_found")]
)
def test_a_missing_network_does_not_pass_for_a_clean_search(tmp_path, offline, photos, verdict):
    report = audit_probes(digits(), tmp_path, config={"photos": photos})
    unrun = {one.id for one in report.findings if one.could_not_run}
    assert (report.verdict, "kinds:base" in unrun) == (verdict, not photos)


@pytest.mark.parametrize("kind", ["two classes of four", "one class", "subjects"])
def test_a_kind_without_exceptions_counts_if_it_adds_to_the_content(tmp_path, kind):
    """One class's own kind may be its subject, and the content tells the digits' kinds too."""
    labels, counts = np.arange(600) % 4, kind == "two classes of four"
    source = (lined(labels <= counts), labels) if kind != "subjects" else digits()
    report = audit_probes(source, tmp_path, config=NO_COPIES)
    (kinds,) = (one for one in report.findings if one.id == "kinds")
    assert kinds.status == ("suspect" if counts else "clear")
    assert ("most distinct" in kinds.view) == counts


@pytest.mark.parametrize(
    ("rates", "cuts"),
    [
        ((0.9, 0.1), True),
        ((0.7, 0.7, 0.3, 0.3), True),
        ((1, 0), False),  # shoes and shirts
        ((0.4, 0, 0, 0), False),  # a subclass
        ((0.9, 0.1, 0, 0, 0), False),  # and a class that resembles it
        ((1, 0.5, 0.1), False),  # one whole class, and whatever was changed in the others
    ],
)
def test_kinds_of_subject_do_not_cut_across_the_classes(rates, cuts):
    sides = np.concatenate([np.arange(100) < 100 * one for one in rates])
    labels = np.arange(len(rates)).repeat(100)
    assert cuts_across(sides, labels) == cuts_across(~sides, labels) == cuts


def test_a_blend_of_a_change_and_a_subject_is_not_taken_for_the_change():
    changed, shoes = np.arange(400) % 2 == 0, np.arange(400) < 100
    each = {"changed": changed, "blend": changed | shoes, "other": np.arange(400) % 5 == 0}
    found = [
        Found(0.01 * n, sides, Kind(look=name, weights=[], limit=0), True)
        for n, (name, sides) in enumerate(each.items())
    ]
    sought = gathered(found[::-1])
    assert [one.look for one in sought.made] == ["changed", "other"] and sought.every == sought.made


def test_a_class_that_stands_apart_does_not_hide_a_change_that_goes_with_it():
    shoes = np.arange(400) < 200
    changed = (np.arange(400) % 5 == 0) != shoes
    found = [
        Found(0.01, shoes, Kind(look="shoes", weights=[], limit=0), False, True),
        Found(0.02, changed, Kind(look="changed", weights=[], limit=0), True),
        Found(0.03, changed | shoes, Kind(look="blend", weights=[], limit=0), False),
    ]
    assert [one.look for one in gathered(found).every] == ["changed"]


def test_a_large_set_is_searched_for_a_rare_stamp(tmp_path, monkeypatch):
    assert search.affordable_rows(32, 10, 10**6) > 19 * search.affordable_rows(32, 10, 10**4)
    monkeypatch.setattr(search, "_SHARE_OF_A_LARGE_SET", 0.4)
    images, labels = crops(10_000, 10), np.arange(10_000) % 2
    images[1::80, *GLYPH] = glyphs(1)[0][..., None]
    report = audit_probes((images, labels), tmp_path, config=NO_COPIES)
    (cause,) = report.to_dict()["causes"]
    assert (cause["finding"], cause["status"]) == ("marks", "suspect")
    assert cause["counts"] == {"0": [0, 5000], "1": [125, 5000]}
