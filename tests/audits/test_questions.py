"""Rows with an image and text."""

import json
import shutil

import numpy as np
import pytest
from PIL import Image

import audit
from tests.audits.test_audits import by_id
from tests.datasets import Loaded, audit_probes, items, noise_images, sentence, write_rows

NO_MODELS = {"photos": {"encoder": ""}}


def write_questions(folder, cue=None, images=240, each=3):
    """A question names a colour, and the answer is whether the image has it."""
    random, rows = np.random.default_rng(0), []
    (folder / "images").mkdir(parents=True)
    for number, pixels in enumerate(noise_images(images)):
        pixels[4:12, 4:12] = 255 * np.eye(3)[colour := random.integers(2)]
        leaning = number % 2
        if cue == "image":
            pixels[:2] = pixels[-2:] = pixels[:, :2] = pixels[:, -2:] = 255 * leaning
        Image.fromarray(pixels).save(folder / "images" / f"{number}.png")
        for _ in range(each):
            right = leaning if cue == "image" and random.random() < 0.8 else random.integers(2)
            hint = " really" * bool(cue == "word" and right == (random.random() < 0.85))
            question = f"is {sentence(random)}{hint} {('red', 'green')[colour ^ (1 - right)]}"
            answer = ("no", "yes")[right]
            rows.append({"image": f"{number}.png", "question": question, "answer": answer})
    return write_rows(folder / "questions.jsonl", rows), rows


def sighted(rows):
    return [
        "yes"
        if image and question.endswith(("red", "green")[np.argmax(image.getpixel((8, 8)))])
        else "no"
        for image, question in rows
    ]


def test_neither_side_is_raised_where_the_answer_needs_both(tmp_path):
    source, rows = write_questions(tmp_path)
    report = audit_probes(source, tmp_path / "run", config=NO_MODELS)
    found = by_id(report)
    assert report.verdict == "none_found"
    assert found["partial_input:question"].status == found["partial_input:image"].status == "clear"
    groups = report.rows_frame()["group"].to_numpy().reshape(-1, 3)
    assert (groups == groups[:, :1]).all() and len(rows) == groups.size
    assert {"colour", "tokens"} <= set(report.evidence().finding)


def test_a_cue_in_the_images_is_found_by_their_own_checks(tmp_path):
    source, _ = write_questions(tmp_path, "image")
    found = by_id(audit_probes(source, tmp_path / "run", config=NO_MODELS))
    assert found["partial_input:image"].status == found["border"].status == "shortcut"
    assert found["partial_input:question"].status == "clear"
    result = audit.stress(tmp_path / "run", sighted, rows=100, progress=False)
    assert result["accuracy"] == 1


def test_a_cue_in_the_questions_is_found_tested_and_thinned_out(tmp_path):
    source, rows = write_questions(tmp_path / "data", "word")
    found = by_id(audit_probes(source, tmp_path / "run", config=NO_MODELS))
    assert found["partial_input:question"].status == "shortcut"
    assert found["partial_input:question"].accuracy == pytest.approx(0.85, abs=0.05)
    assert found["partial_input:image"].status == "clear"

    def blind(rows):
        return [("no", "yes")["really" in question] for _, question in rows]

    for model, expected in ((sighted, [1, 0.5, 0.5]), (blind, [0.85] * 3)):
        result = audit.stress(tmp_path / "run", model, rows=300, progress=False)
        figures = [one["accuracy"] for one in (result, *result["blind"])]
        assert figures == pytest.approx(expected, abs=0.08)

    audit.repair(tmp_path / "run", tmp_path / "out", finding="partial_input:question")
    kept = list(map(json.loads, (tmp_path / "out" / source.name).read_text().splitlines()))
    assert 0 < len(kept) < len(rows) and all(one in rows for one in kept)
    for name in {f"images/{one['image']}" for one in kept}:
        assert (tmp_path / "out" / name).read_bytes() == (source.parent / name).read_bytes()
    after = by_id(audit.load_report(tmp_path / "out" / "_repair" / "audit"))
    assert after["partial_input:question"].accuracy < 0.75 and "partial_input:image" in after


def test_an_image_in_two_splits_is_known_under_another_name(tmp_path):
    source, rows = write_questions(tmp_path, images=60)
    shutil.copy(tmp_path / "images" / "0.png", tmp_path / "images" / "copy.png")
    test = [one | {"image": "copy.png"} for one in rows[:10]]
    test += [one | {"image": "absent.png"} for one in rows[:30]]
    found = Loaded(source, tmp_path, test=write_rows(tmp_path / "t.jsonl", test)).findings(
        "groups", "duplicates"
    )
    assert (found["groups:images"].status, found["groups:images"].strength) == ("suspect", 0.25)
    assert found["duplicates"].summary.startswith("3 of 40 test rows")


def test_without_its_images_the_text_is_audited_and_cannot_pass(tmp_path):
    source, _ = write_questions(tmp_path)
    shutil.rmtree(tmp_path / "images")
    report = audit_probes(source, tmp_path / "run", config=NO_MODELS)
    assert report.verdict == "inconclusive" and by_id(report)["images"].could_not_run
    assert by_id(report)["partial_input:question"].status == "clear"


def test_a_long_tail_of_answers_is_left_out_and_a_kind_of_question_does_not_convict(tmp_path):
    source, rows = write_questions(tmp_path)
    for number, row in enumerate(rows):
        if number % 3 == 0:
            row |= {"question": f"where {row['question']}", "answer": ("left", "right")[number % 2]}
        if number % 4 == 0:
            row["answer"] = f"in part {number}, perhaps"
    report = audit_probes(write_rows(source, rows), tmp_path / "run", config=NO_MODELS)
    dataset = report.to_dict()["dataset"]
    assert list(dataset["classes"]) == ["left", "no", "right", "yes"]
    assert dataset["skipped_by_reason"] == {"rare answer": len(rows) // 4}
    assert "only the 4 frequent ones" in " ".join(dataset["readings"])
    assert report.verdict == by_id(report)["partial_input:question"].status == "suspect"


@pytest.mark.parametrize("repeats", [False, True])
def test_items_about_images_are_raised_where_the_text_gives_the_answer(tmp_path, repeats):
    rows = [
        one | {"image": pixels} for one, pixels in zip(items(500), noise_images(500), strict=True)
    ]
    for row in rows if repeats else ():
        row["choices"][row["answer"]] = " ".join(row["question"].split()[:7])
    found = by_id(audit_probes(rows, tmp_path))
    assert found["partial_input:question+choices"].status == ("clear", "shortcut")[repeats]
    assert found["choices_only"].status == "clear"
