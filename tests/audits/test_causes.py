"""What a reader sees first: one sentence for each cause, with its rates and samples."""

import csv
import shlex

import numpy as np
import pytest

import audit
from audit.checks.text.tokens import Tokens
from tests.audits.conftest import HOSTILE, one_rate
from tests.audits.test_formats import FORMAT_1
from tests.datasets import CUES, audit_probes, exit_code, noise_images, pairs, topics, write_folders


def causes(report):
    return report.to_dict()["causes"]


def with_two_cues(count=1000):
    """A dateline and a column that are each right in nine rows of ten, and fail apart."""
    rows = topics(count)
    for n, row in enumerate(rows):
        has, north = ((row["label"] == "a") != (n // 2 % 10 == turn) for turn in (0, 1))
        row |= {"text": "(Wire) " * has + row["text"], "site": HOSTILE if north else "south"}
    return rows


def test_two_cues_give_two_causes_with_their_rates_and_rows(tmp_path):
    rows = with_two_cues()
    report = audit_probes(rows, tmp_path, config={"data": {"metadata": ["site"]}})
    found = {one["finding"]: one for one in causes(report)}
    assert found.keys() == {"giveaway", "metadata:site"}
    for one in found.values():
        assert sorted(one["rates"].values()) == pytest.approx([0.1, 0.9])
        assert "in 90% of the class" in one["headline"] and "in 10% of the other" in one["headline"]
    assert '"(Wire)"' in found["giveaway"]["headline"]

    frame, turns = report.rows_frame(), np.arange(len(rows)) // 2 % 10
    assert np.array_equal(frame["giveaway"] < 0.5, turns == 0)
    assert np.array_equal(frame["metadata:site"] < 0.5, turns == 1)
    misleading = [one["id"] for one in found["giveaway"]["misleading"]]
    assert misleading and (frame.loc[misleading, "giveaway"] < 0.5).all()
    with open(tmp_path / "causes.csv", encoding="utf-8-sig") as file:
        listed = {row["id"]: float(row["giveaway"]) for row in csv.DictReader(file)}
    assert listed == pytest.approx(frame["giveaway"].to_dict())

    assert causes(audit_probes(topics(1000), tmp_path)) == []
    assert not (tmp_path / "causes.csv").exists()


def test_a_format_is_named_with_its_class_and_cannot_be_told_apart(tmp_path, capsys):
    for label, suffix in (("cats", ".png"), ("dogs", ".bmp"), ("owls", ".bmp")):
        images = noise_images(40, seed=ord(label[0]))
        write_folders(tmp_path / "data", images, [label] * 40, suffix)
    assert exit_code("run", tmp_path / "data", "--out", tmp_path / "run", "--suite", "probes") == 0
    (cause,) = causes(audit.load_report(tmp_path / "run"))
    told = "the format is 'PNG' in 100% of the class 'cats', and in 0% of the other rows"
    assert told in cause["headline"] and told in " ".join(capsys.readouterr().out.split())
    assert told in (tmp_path / "run" / "summary.md").read_text()
    assert "cannot be told apart" in cause["meaning"] and not cause["repairable"]
    assert cause["next_step"].startswith("Collect 'cats' as the other classes were made")
    assert {one["value"] for one in cause["agreeing"] if one["label"] == "cats"} == {"PNG"}


@pytest.mark.parametrize(
    ("run", "leader"), [("image_run", "marks"), ("text_run", "hypothesis_only")]
)
def test_a_planted_cue_is_one_cause_that_holds_every_open_finding(request, run, leader):
    report = audit.load_report(request.getfixturevalue(run))
    (cause,) = causes(report)
    opened = {one.id for one in report.findings if one.status in ("shortcut", "suspect")}
    assert cause["finding"] == leader and "hull" in cause["explains"]
    assert {leader, *cause["explains"]} == opened


@pytest.mark.parametrize("cued", ["premise", "hypothesis"])
def test_words_are_marked_only_in_the_text_that_gives_the_label(tmp_path, cued):
    rows = [
        {"premise": one["hypothesis"], "hypothesis": one["hypothesis"], "label": one["label"]}
        | {"hypothesis" if cued == "premise" else "premise": f"{one['premise']} {' '.join(CUES)}"}
        for one in pairs(300, "label")
    ]
    cause = causes(audit_probes(rows, tmp_path))[0]
    marked = {at for one in cause["agreeing"] for at, text in enumerate(one["texts"]) if text[1:]}
    assert (cause["finding"], marked) == (f"{cued}_only", {int(cued == "hypothesis")})


def test_the_first_screen_says_what_is_wrong_and_what_to_do(page, image_run):
    (cause,) = causes(audit.load_report(image_run))
    page.goto((image_run / "report.html").as_uri())
    assert page.locator("h1").inner_text() == cause["headline"]
    for part in ("h1", "#cause-1 pre", "#cause-1 .rates", "#cause-1 img"):
        box = page.locator(part).first.bounding_box()
        assert box["y"] + box["height"] < page.viewport_size["height"]
    assert shlex.split(page.locator("#cause-1 pre").inner_text())[3:5] == ["--finding", "marks"]
    figures = page.locator("#cause-1 .finding").first
    assert not figures.is_visible()
    page.locator("#cause-1 summary").press("Enter")
    assert figures.is_visible()


def test_values_stay_text_and_a_private_page_keeps_only_the_rates(page, tmp_path):
    for private in (False, True):
        config = {"data": {"metadata": ["site"]}}
        audit_probes(with_two_cues(400), tmp_path, config=config, private=private)
        page.goto((tmp_path / "report.html").as_uri())
        assert page.locator(".rates tr").count() == 4 and page.locator("img[src=x]").count() == 0
        assert (page.locator(".texts figure").count() == 0) == private
        assert [word not in page.content() for word in ("Wire", "south")] == [private] * 2


def test_the_probes_causes_are_told_before_any_network_is_trained(tmp_path, capsys):
    search = {"epochs": 1, "models": one_rate("bag")}
    config = {"search": search, "text": {"paraphrase_rows": 0, "attribution_rows": 20}}
    report = audit.run(pairs(300, "label"), tmp_path, config=config)
    assert causes(report)[0]["headline"] in capsys.readouterr().err.split("Training models")[0]


def test_each_open_finding_of_an_early_report_is_a_cause():
    report = audit.load_report(FORMAT_1 / "images")
    opened = [one.id for one in report.findings if one.status in ("shortcut", "suspect")]
    assert [one["finding"] for one in causes(report)] == opened != []


@pytest.mark.parametrize("name", ["mnist", "fashion_mnist"])
def test_ordinary_images_pass(real_data, tmp_path, name):
    source = real_data / name / "t10k-images-idx3-ubyte.gz"
    assert audit_probes(source, tmp_path).verdict == "none_found"


def test_a_suspect_cause_that_no_repair_can_help_may_still_be_allowed(tmp_path):
    rows = [
        one | {"votes": (one["label"] == "a") * (2 + n % 3)} for n, one in enumerate(topics(300))
    ]
    (cause,) = causes(audit_probes(rows, tmp_path))
    assert cause["status"] == "suspect" and not cause["repairable"]
    assert "add 'metadata' to intent.allow. Otherwise: Collect" in cause["next_step"]


def test_a_finding_joins_the_cause_of_the_one_that_it_lies_on(tmp_path, monkeypatch):
    monkeypatch.setattr(Tokens, "pointers", lambda *_: None)  # as the hull of photos has none
    rows = pairs(600)
    for one in rows[::3]:
        one["hypothesis"] += " (Wire)"
    (cause,) = causes(audit_probes(rows, tmp_path))
    assert cause["finding"] == "giveaway" and {"hypothesis_only", "tokens"} <= {*cause["explains"]}
