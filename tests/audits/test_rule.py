"""Faults that few rows, several classes or one split hold, and what a quiet report promises."""

import colorsys

import numpy as np
import pytest
from PIL import Image

import audit
from audit.report import wording
from audit.report.document import read_document
from audit.report.html import render_html
from audit.storage import Location
from benchmarks.planted import digits, stamped
from tests.datasets import audit_probes, items, pairs, topics, write_folders, write_rows


def causes(report):
    return [(one["finding"], one["status"]) for one in report.to_dict()["causes"]]


def texts(rows, classes, seed=0):
    """Each class has words of its own."""
    random = np.random.default_rng(seed)
    return [
        {"text": " ".join(f"{'wxyz'[n % classes]}{w}" for w in random.integers(80, size=3))
         + f" {one['text'].partition(' x')[0].partition(' y')[0]}", "label": "abcd"[n % classes]}
        for n, one in enumerate(topics(rows, seed=seed))
    ]  # fmt: skip


def test_half_of_ten_classes_from_another_source(tmp_path):
    for n, (image, label) in enumerate(zip(*digits(), strict=True)):
        (folder := tmp_path / "data" / str(label)).mkdir(parents=True, exist_ok=True)
        Image.fromarray(image).save(folder / f"{n}.{'png' if label % 2 else 'bmp'}")
    assert causes(audit_probes(tmp_path / "data", tmp_path / "run")) == [
        ("file_metadata", "shortcut")
    ]


@pytest.mark.parametrize("by_class", [True, False])
def test_half_of_the_classes_are_dark_but_not_half_of_the_rows(tmp_path, by_class):
    images, labels = digits()
    dark = (labels if by_class else np.random.default_rng(0).permutation(labels)) < 5
    report = audit_probes((np.where(dark[:, None, None], images // 12, images), labels), tmp_path)
    assert [name.partition(":")[0] for name, _ in causes(report)] == ["brightness"] * by_class
    assert report.verdict == ("suspect" if by_class else "none_found")


def test_a_tint_on_some_classes_is_one_cause(tmp_path):
    images, labels = digits()
    tinted = (labels < 5) == (np.random.default_rng(0).random(len(labels)) < 0.9)
    images = images[..., None] * np.where(tinted[:, None, None, None], (1, 1, 0.85), 1)
    report = audit_probes((images.round().astype(np.uint8), labels), tmp_path)
    assert causes(report) == [("colour:cast", "suspect")]


def test_the_subjects_colours_do_not_hide_a_stamp(tmp_path):
    images, labels = digits()
    images, labels, random = images[labels < 6], labels[labels < 6], np.random.default_rng(0)
    hues = (labels + random.random(len(labels))) / 6
    inks = np.array([colorsys.hsv_to_rgb(one, random.uniform(0.2, 0.9), 1) for one in hues])
    coloured = (images[..., None] * inks[:, None, None]).astype(np.uint8)
    coloured[labels == 0, :6, :6] = stamped(images, 0 * labels)[labels == 0, :6, :6, None]
    report = audit_probes((coloured, labels), tmp_path, config={"intent": {"rule_out": ["colour"]}})
    assert [name.partition(":")[0] for name, _ in causes(report)] == ["colour", "marks"]


def test_marks_in_the_test_split_alone(tmp_path):
    images, labels = digits()
    test = stamped(images[1000:], labels[1000:]), labels[1000:]
    report = audit_probes((images[:1000], labels[:1000]), tmp_path, test=test)
    assert causes(report) == [("marks@split=test", "shortcut")]
    assert report.to_dict()["causes"][0]["headline"].startswith("In the test split, the label is")


@pytest.mark.parametrize("within", [None, "split=test"])
def test_only_a_cause_in_the_training_rows_links_to_their_marks(image_run, within):
    document = read_document(run := Location.parse(image_run))
    findings = [one.model_copy(update={"within": within}) for one in document.findings]
    page = render_html(run, document.model_copy(update={"findings": findings}))
    cause = page.split('data-cause="marks"')[1].split("</article>")[0]
    assert ('href="#marks"' in cause) == ("See the marks." in page) == (within is None)


@pytest.mark.parametrize(("classes", "every"), [("a", 7), ("ab", 1)])
def test_a_footer_on_few_rows_or_on_several_classes(tmp_path, classes, every):
    rows = texts(2400, 4)
    for row in [one for one in rows if one["label"] in classes][::every]:
        row["text"] += " sent from my new phone"
    if every > 1:
        rows = [one | {"text": one["text"].replace(" sent", ". Sent")} for one in rows]
    report = audit_probes(rows, tmp_path)
    (cause,) = report.to_dict()["causes"]
    assert (cause["finding"], cause["status"]) == ("giveaway", "shortcut")
    assert "from my new phone" in cause["headline"]
    assert [name for name in "abcd" if cause["rates"][name] > 0.1] == list(classes)
    assert all(repr(name) in cause["headline"] for name in classes)


@pytest.mark.parametrize(("word", "found"), [("hasn't", ["suspect"]), ("top-up", []), (r"\$5", [])])
def test_the_marks_in_a_topics_own_words_never_convict(tmp_path, word, found):
    rows = texts(900, 2)
    for n, row in enumerate(rows):
        row["text"] += f" {word} now" * (row["label"] == "a" and n % 5 < 2) + r" a\b" * (n % 3 == 0)
    assert [status for _, status in causes(audit_probes(rows, tmp_path))] == found


def test_a_footer_that_displaces_a_space_is_named_and_stripped_from_every_row(tmp_path):
    random, rows = np.random.default_rng(0), texts(800, 2)
    for row in rows:
        row["text"] += random.choice([" ", ". "])
        row["text"] += "Posted via NewsApp" * (random.random() < (0.9, 0.05)[row["label"] == "b"])
    report = audit_probes(write_rows(tmp_path / "a.jsonl", rows), tmp_path / "run")
    assert "Posted via NewsApp" in report.to_dict()["causes"][0]["headline"]
    done = audit.repair(tmp_path / "run", tmp_path / "out", progress=False)
    assert done["repaired"] and "NewsApp" not in (tmp_path / "out" / "a.jsonl").read_text()


def test_what_is_left_of_a_footer_is_a_shortcut(tmp_path):
    random, rows = np.random.default_rng(0), texts(800, 2)
    for row in rows:
        row["text"] += "."
        row["text"] += " Posted via NewsApp" * (
            random.random() < (0.45, 0.025)[row["label"] == "b"]
        )
    assert causes(audit_probes(rows, tmp_path)) == [("giveaway", "shortcut")]


def test_a_second_mark_beside_a_perfect_one_fails_the_gate(tmp_path):
    images, labels = (one[digits()[1] < 4] for one in digits())
    first = stamped(images, labels)
    both = first.copy()
    both[labels == 1, -5:-1, -5:-1] = np.random.default_rng(0).integers(256, size=(4, 4))
    audit_probes((first, labels), tmp_path / "old")
    gated = {"baseline": tmp_path / "old", "fail_on": "shortcut", "seed": 1}
    assert audit_probes((first, labels), tmp_path / "same", **gated).passed
    assert not audit_probes((both, labels), tmp_path / "new", **gated).passed


def test_a_column_that_gives_the_label_is_a_finding_unless_it_is_the_label_again(tmp_path):
    rows = sorted(texts(600, 2), key=lambda one: one["label"])
    for n, row in enumerate(rows):
        code = "ab".index(row["label"])
        row |= {"desk": f"desk {2 * code + n % 2}", "code": code, "line": n, "coin": n % 2}
        row["key"] = f"item_{n}"
        row["rater"] = row["label"] if n % 9 else "a"
    assert causes(audit_probes(rows, tmp_path)) == [("metadata:desk", "suspect")]


@pytest.mark.parametrize(("group", "status"), [(None, "suspect"), ("patient_id", "shortcut")])
def test_groups_that_cross_splits(tmp_path, group, status):
    rows = [one | {"patient_id": f"p{n // 4}"} for n, one in enumerate(texts(800, 2))]
    report = audit_probes(rows[:600], tmp_path / "a", test=rows[600:], group=group)
    assert not causes(report)
    report = audit_probes(rows[:598], tmp_path / "b", test=rows[598:700], group=group)
    assert causes(report) == [("groups", "suspect")]
    report = audit_probes(
        rows[::4] + rows[1::4], tmp_path / "c", test=rows[2::4] + rows[3::4], group=group
    )
    assert causes(report) == [("groups", status)]


@pytest.mark.parametrize("side", [16, 20])
def test_a_test_split_from_another_source(tmp_path, side):
    images, labels = (one[digits()[1] < 4] for one in digits())
    shown = [np.array(Image.fromarray(one).resize((16, 16))) for one in images[:400]]
    write_folders(tmp_path / "data" / "train", shown, labels[:400])
    shown = [np.array(Image.fromarray(one).resize((side, side))) for one in images[400:]]
    write_folders(tmp_path / "data" / "test", shown, labels[400:])
    found = audit_probes(tmp_path / "data", tmp_path / "run").to_dict()["causes"]
    assert [one["finding"] for one in found] == ["splits"] * (side > 16)
    assert all(
        "splits differ in the images' size: the width is" in one["headline"] for one in found
    )


def test_words_that_hold_in_training_and_fail_in_test(tmp_path):
    test = texts(400, 2, seed=1)
    dealt = np.random.default_rng(0).permutation([one["label"] for one in test])
    failing = [one | {"label": str(label)} for one, label in zip(test, dealt, strict=True)]
    assert not causes(audit_probes(texts(800, 2), tmp_path / "a", test=test))
    report = audit_probes(texts(800, 2), tmp_path / "b", test=failing)
    assert causes(report) == [("splits:words", "suspect")]


def test_a_sound_task_that_no_probe_learns_gets_its_answer_and_its_power(tmp_path):
    report = audit_probes(items(800), tmp_path)
    told = wording.explanation(read_document(Location.parse(tmp_path)))
    assert report.verdict == "none_found" and report.to_dict()["reference"] is None
    assert "No part of the input alone gives the answer" in told
    smallest = report.findings[0].smallest_cue
    assert 0.3 < smallest < 0.45 and f"{report.findings[0].id} {smallest:.0%}" in told


def test_an_undecided_audit_says_how_many_rows_it_needs(tmp_path):
    report = audit_probes(pairs(45), tmp_path / "few")
    needed = max(one.rows_needed or 0 for one in report.findings)
    assert report.verdict == "inconclusive" and 10 <= needed <= 1000
    assert f"About {needed:,} more rows" in wording.explanation(
        read_document(Location.parse(tmp_path / "few"))
    )


def test_the_evidence_gives_each_findings_figure_and_the_table_of_causes(tmp_path):
    report = audit_probes(pairs(450, "label") + pairs(300, "random", 1), tmp_path)
    evidence = report.evidence()
    for one in (one for one in report.findings if one.added is not None):
        own = evidence[evidence.finding == one.id]
        assert len(own) == one.rows and own.id.is_unique
        assert (own.gain @ own.weight) / (own.doubt @ own.weight) == pytest.approx(
            one.added, abs=1e-4
        )
    ((name, _),) = causes(report)
    listed = evidence[evidence.finding == name].set_index("id").probability
    assert report.rows_frame()[name][listed.index].tolist() == pytest.approx(
        listed.tolist(), abs=1e-4
    )


def test_a_repair_of_the_training_rows_is_not_blamed_for_the_test_split(tmp_path):
    train, test = (
        write_rows(tmp_path / f"{name}.csv", pairs(n, "label", n) + pairs(3 * n, "random", n + 1))
        for name, n in (("train", 900), ("test", 450))
    )
    audit_probes(train, tmp_path / "run", test=test)
    done = audit.repair(tmp_path / "run", tmp_path / "out", progress=False)
    after = {one["id"]: one["after"]["status"] for one in done["changes"]}
    assert (after["tokens"], after["tokens@split=test"]) == ("clear", "shortcut")
    assert "a fresh audit no longer" in done["outcome"]


def test_each_of_several_labels_is_searched_in_the_test_split(tmp_path):
    def rows(seed, footer):
        own = [
            {
                "text": one["text"],
                "tags": {"a": [], "b": ["x"], "c": ["y"], "d": ["x", "y"]}[one["label"]],
            }
            for one in texts(600, 4, seed)
        ]
        return [one | {"text": one["text"] + footer * ("x" in one["tags"])} for one in own]

    report = audit_probes(rows(0, ""), tmp_path, test=rows(1, " [ad]"), label="tags")
    assert causes(report) == [("giveaway@split=test@x", "shortcut"), ("splits", "suspect")]
    assert "giveaway@split=test@x" in set(report.evidence().finding)


@pytest.mark.parametrize("habit", ["{}!", "how long does it take to get {}"])
def test_a_habit_of_a_few_writers_is_no_shortcut(tmp_path, habit):
    rows = texts(1200, 4)
    for row in rows[::24]:
        row["text"] = habit.format(row["text"])
    assert not causes(audit_probes(rows, tmp_path))


@pytest.mark.parametrize("mark", [":", " -"])
def test_a_topic_that_its_writers_name_is_no_cause(tmp_path, mark):
    rows = texts(900, 2)
    for n, row in enumerate(rows):
        name = {"a": "excel", "b": "matlab"}[row["label"]]
        if n % 10 < 6:
            row["text"] = (
                f"{name}{mark} {row['text']}"
                if n % 10 == 0
                else row["text"].replace(" ", f" {name} ", 1)
            )
    assert not causes(audit_probes(rows, tmp_path))


def test_a_bar_beside_half_of_the_classes(tmp_path):
    images, labels = digits()
    side = images.shape[2]
    squeezed = np.pad(images[:, :, np.arange(side) % 4 > 0], ((0, 0), (0, 0), (0, side // 4)))
    report = audit_probes(
        (np.where((labels < 5)[:, None, None], squeezed, images), labels), tmp_path
    )
    assert causes(report) == [("geometry", "suspect")]


def test_handwriting_in_black_and_white_is_ordinary(tmp_path):
    images, labels = digits()
    report = audit_probes(((images > 127).astype(np.uint8) * 255, labels), tmp_path)
    assert report.findings_frame().loc["templates", "status"] == "clear" and not causes(report)


def test_a_class_that_quotes_people_more_often_has_no_shortcut(tmp_path):
    rows, random = texts(1200, 4), np.random.default_rng(0)
    for row in rows:
        row["text"] += '".' if random.random() < (0.65 if row["label"] == "a" else 0.15) else "."
    assert audit_probes(rows, tmp_path).verdict != "shortcut"
