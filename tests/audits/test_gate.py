"""Baselines, waivers, slices, the Markdown summary and private reports."""

import json
import shutil
from pathlib import Path

import numpy as np
import pytest
from markdown_it import MarkdownIt

import audit
from audit.findings.comparison import compare
from audit.findings.finding import Figure, Finding
from audit.findings.gate import gate_of
from audit.settings import resolve_settings
from benchmarks.planted import digits, stamped
from tests.audits.conftest import one_rate
from tests.datasets import CUES, LABELS, audit_probes, pairs, topics, write_rows

HOSTILE = "a|b <img src=x> [x](http://e.example) @all #1 *y* `z`"


def figure(name, strength, margin=0.02, status=None):
    accuracy = 0.5 + strength / 2
    interval = (accuracy - margin / 2, accuracy + margin / 2)
    return Figure(
        name=name, accuracy=accuracy, interval=interval, chance=0.5, strength=strength, rows=900,
        status=status,
    )  # fmt: skip


def finding(name, status, strength=None, margin=0.02, **more):
    figures = {} if strength is None else figure("", strength, margin).model_dump()
    figures = {key: one for key, one in figures.items() if key not in ("name", "status")}
    check = name.partition(":")[0]
    return Finding(
        id=name, check=check, status=status, summary="", **figures | {"view": "v"} | more
    )


def failed(after, before=None, verdict="shortcut", learned=True, fail_on="suspect", **config):
    compared = None if before is None else compare(before, after, {}, 0.05, 0.05)
    gate = gate_of(after, verdict, learned, compared, resolve_settings(config, fail_on=fail_on))
    assert gate.passed == (not gate.failures)
    return [one.id for one in gate.failures]


@pytest.mark.parametrize(
    ("before", "after", "trend"),
    [
        (("shortcut", 0.5), ("shortcut", 0.52), "same"),
        (("shortcut", 0.5), ("shortcut", 0.6), "worse"),
        (("shortcut", 0.5, 0.1), ("shortcut", 0.6, 0.1), "same"),
        (("shortcut", 0.5, 0.001), ("shortcut", 0.52, 0.001), "same"),
        (("shortcut", 0.6), ("shortcut", 0.4), "better"),
        (("inconclusive", 0.34), ("suspect", 0.36), "same"),
        (("suspect", 0.19), ("shortcut", 0.21), "same"),
        (("clear", 0.0), ("suspect", 0.15), "new"),
        (("inconclusive", 0.05, 0.2), ("shortcut", 0.3, 0.2), "new"),
        (("skipped",), ("suspect", 0.15), "new"),
        (("suspect",), ("shortcut",), "worse"),
        (("shortcut", 0.6), ("clear", 0.0), "better"),
        (("shortcut", 0.6), ("skipped",), "not checked"),
    ],
)
def test_a_change_counts_only_beyond_luck(before, after, trend):
    before, after = [finding("border", *before)], [finding("border", *after)]
    assert [one.trend for one in compare(before, after, {}, 0.05, 0.05)] == [trend]
    assert failed(after, before) == ["border"] * (trend in ("new", "worse"))


def test_a_new_cue_cannot_hide_behind_an_old_one():
    def release(other, own):
        views = [figure("ring", other, status="suspect" if other else "clear")]
        classes = [figure("cat", own, status="shortcut")]
        return [finding("border", "shortcut", 0.5, other_views=views, classes=classes)]

    assert failed(release(0, 0.5), release(0, 0.5)) == []
    assert failed(release(0, 0.9), release(0, 0.5), fail_on="shortcut") == ["border"]
    assert failed(release(0.6, 0.5), release(0, 0.5)) == ["border"]
    assert failed(release(0.6, 0.5), release(0, 0.5), fail_on="shortcut") == []


def test_a_trace_is_compared_with_where_the_baseline_listed_it():
    before = [finding("noise", "clear", 0, view="noise", other_views=[figure("v", 0.34)])]
    assert failed([finding("noise:floor", "suspect", 0.36)], before) == []
    assert failed([finding("noise:floor", "suspect", 0.7)], before) == ["noise:floor"]


def test_more_copies_are_worse():
    few, many = (
        [finding("duplicates", "shortcut", rate_interval=(n, n + 0.02))] for n in (0.06, 0.2)
    )
    assert (failed(few, few), failed(many, few), failed(few, many)) == ([], ["duplicates"], [])


def test_the_gate_fails_closed():
    quiet = [finding("hull", "skipped"), finding("border", "inconclusive", 0.1)]
    assert failed(quiet, verdict="none_found") == []
    assert failed(quiet, quiet, verdict="inconclusive") == [None]
    assert failed(quiet, quiet, gate={"require": ["hull", "border"]}) == ["hull", "border"]
    assert failed(quiet, quiet, intent={"rule_out": ["hull", "border"]}) == ["hull"]
    assert failed(quiet, gate={"require": ["marks"]}) == ["marks"]
    known = [finding("border", "shortcut", 0.5)]
    assert failed(known, known, learned=False) == [None]


@pytest.mark.parametrize("waiver", [{"id": "border"}, {"id": "border", "reason": " "}])
def test_a_waiver_needs_a_reason(waiver):
    with pytest.raises(audit.InputError, match=r"gate\.waivers\.0\.reason"):
        resolve_settings({"gate": {"waivers": [waiver]}})


def release(cue):
    """The label needs both sentences: it is how many of the hypothesis's words are new."""
    rows = pairs(600)
    for number, row in enumerate(rows):
        words = row["hypothesis"].split()
        row["premise"] = " ".join(words[: (7, 5, 2)[number % 3]] + row["premise"].split()[:2])
        row["hypothesis"] += f" {CUES[number % 3]}" * cue
    return rows


def test_another_seed_passes_and_a_new_cue_fails_by_name(tmp_path):
    assert audit_probes(release(False), tmp_path / "1", fail_on="suspect").passed is False
    baseline = tmp_path / "1" / "report.json"
    assert audit_probes(release(False), tmp_path / "2", baseline, fail_on="suspect", seed=5).passed

    report = audit_probes(release(True), tmp_path / "3", baseline, fail_on="shortcut")
    failures = {one["id"] for one in report.to_dict()["gate"]["failures"]}
    assert report.passed is False and failures >= {"tokens", "hypothesis_only"}
    assert (
        "| tokens | shortcut | 100.0% | 33.3% | 1.00 |" in (tmp_path / "3/summary.md").read_text()
    )

    waivers = [{"id": name, "reason": HOSTILE} for name in [*failures, "gone"]]
    config = {"gate": {"waivers": waivers}}
    report = audit_probes(release(True), tmp_path / "3", baseline, config, fail_on="shortcut")
    assert (report.passed, report.verdict) == (True, "shortcut")
    assert [one["id"] for one in report.to_dict()["waivers"] if not one["used"]] == ["gone"]
    assert "&lt;img src=x&gt;" in (tmp_path / "3/report.html").read_text()
    tokens = MarkdownIt().enable("table").parse((tmp_path / "3/summary.md").read_text())
    (line, *_) = [one.children for one in tokens if one.content.startswith("Waived")]
    assert {one.type for one in line} == {"text"}
    assert line[0].content.replace("\u200b", "").endswith(HOSTILE) and "@all" not in line[0].content


def test_a_baseline_that_cannot_serve_is_refused_before_any_work(tmp_path):
    (tmp_path / "list.json").write_text("[]")
    (tmp_path / "other.json").write_text('{"verdict": "shortcut"}')
    images = Path(__file__).parents[1] / "fixtures" / "format_1" / "images"
    shutil.copy(images / "report.json", tmp_path / "images.json")
    causes = {"images.json": "another kind", "run/report.json": "overwrite its own baseline"}
    for name in ("missing.json", "list.json", "other.json", *causes):
        with pytest.raises(audit.InputError, match=causes.get(name, "Cannot read the baseline")):
            audit.run(pairs(60), tmp_path / "run", baseline=tmp_path / name)
    assert not (tmp_path / "run").exists()


def test_a_cue_that_each_site_deals_differently_shows_within_sites(tmp_path):
    rows = [
        row | {"site": "abc"[site], "hypothesis": f"{row['hypothesis']} {CUES[(n + site) % 3]}"}
        for n, row in enumerate(pairs(900))
        for site in [n // 3 % 3]
    ]
    found = audit_probes(rows, tmp_path, slices=["site"]).findings_frame()["status"]
    assert found["tokens"] != "shortcut" and found["metadata:site"] != "shortcut"
    assert {found[f"tokens@site={site}"] for site in "abc"} == {"shortcut"}
    assert audit.load_report(tmp_path).to_dict()["slices"][0]["confounded"] == []


def test_a_class_from_a_source_of_its_own_is_called_out(tmp_path):
    rows = [
        row | {"site": "x" if n % 3 == 0 else "yz"[n // 3 % 2], "serial": n}
        for n, row in enumerate(pairs(300))
    ]
    report = audit_probes(rows, tmp_path, slices=["site", "serial"])
    site, serial = report.to_dict()["slices"]
    assert [one.id for one in report.findings if one.could_not_run] == ["slices:serial"]
    (told,) = site["confounded"]
    assert told.startswith(f"The class '{LABELS[0]}' and the column 'site' cannot be told apart")
    assert [bool(one["skipped"]) for one in site["slices"]] == [True, False, False]
    assert serial["confounded"] == [] and serial["other_values"] == 280
    for name in ("report.html", "summary.md"):
        assert "cannot be told apart" in (tmp_path / name).read_text()


def test_a_private_report_holds_no_word_or_pixel_of_a_sample(tmp_path):
    images, labels = (one[:600] for one in digits())
    pictures = [
        {"image": one, "label": int(n)}
        for one, n in zip(stamped(images, labels), labels, strict=True)
    ]
    for name, rows, sign in (
        ("texts", pairs(300, "label"), "indeed"),
        ("images", pictures, "image/png"),
    ):
        for private in (False, True):
            report = audit_probes(rows, tmp_path / name, private=private)
            files = ("report.html", "report.json", "summary.md")
            shared = "".join((tmp_path / name / one).read_text() for one in files)
            assert report.verdict == "shortcut" and (sign in shared) != private
    assert not any(np.size(one["template"]) for one in report.to_dict()["marks"])
    assert json.loads((tmp_path / "images/private.json").read_text())["marks"][0]["template"]


def test_what_is_made_from_a_private_run_is_private(tmp_path):
    rows = [
        row | {"id": f"zebedee-{n}", "ward": f"zebedee-{n % 4}" if n % 2 else f"zebedee-of-{n}"}
        for n, row in enumerate(topics(200))
    ]
    rows = [row | {"text": row["text"] + " zebedee" * (n % 2)} for n, row in enumerate(rows)]
    source, run = write_rows(tmp_path / "a.csv", rows), tmp_path / "run"
    outside = write_rows(tmp_path / "b.csv", rows)
    config = {"intent": {"rule_out": ["tokens"]}}
    config |= {"search": {"epochs": 2, "models": one_rate("bag", "cnn")}, "hull": {"rows": 20}}
    config |= {"text": {"paraphrase_rows": 0, "attribution_rows": 20}}
    audit.run(source, run, config=config, slices=["ward"], outside=outside, private=True)
    write_rows(outside, [row | {"label": "zebedee"} for row in rows])

    def model(texts):
        return ["ab"["zebedee" in one] for one in texts]

    result = audit.stress(run, model, rows=60, progress=False)
    assert any("outside sets" in one for one in result["notes"])
    assert "relies" in {one["answer"] for one in result["findings"]}
    shared = [(run / one).read_text() for one in ("report.html", "report.json", "summary.md")]
    assert "cannot be told apart" in shared[2] and "zebedee" in (run / "private.json").read_text()
    assert "zebedee" not in "".join([json.dumps(result), *shared]).lower()
