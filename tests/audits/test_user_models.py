"""Whole stress tests: of two models, the one that was trained with the cue relies on it."""

import copy
import json
import shutil

import numpy as np
import pytest
import torch
from torch import nn
from transformers import AutoModelForSequenceClassification, AutoTokenizer

import audit
from benchmarks.planted import digits, stamped
from tests.audits.conftest import HOSTILE
from tests.datasets import LABELS, exit_code, pairs, write_rows


def fitted(module, forward, labels, rate, steps):
    optimizer, targets = torch.optim.Adam(module.parameters(), rate), torch.tensor(labels)
    for _ in range(steps):
        batch = torch.randperm(len(labels))[:64]
        optimizer.zero_grad()
        nn.functional.cross_entropy(forward(batch), targets[batch]).backward()
        optimizer.step()
    return module


def by_id(result):
    return {one["id"]: one for one in result["findings"]}


def test_a_planted_mark(image_run, tmp_path, page):
    run, (images, labels) = shutil.copytree(image_run, tmp_path / "run"), digits()
    names, results = [HOSTILE if label == 3 else str(label) for label in range(10)], {}
    for name, seen in (("marked", stamped(images, labels)), ("clean", images)):
        torch.manual_seed(0)
        inputs = torch.tensor(seen)[:, None].expand(-1, 3, -1, -1) / 255
        layers = [nn.Conv2d(3, 24, 9, 2), nn.ReLU(), nn.AdaptiveMaxPool2d(2), nn.Flatten()]
        module = nn.Sequential(*layers, nn.Linear(96, 10), nn.Dropout(0.01))
        if name == "clean":
            # It never met a glyph, so it is taught to expect them, at random.
            dealt = np.random.default_rng(0).integers(10, size=len(labels))
            inputs = torch.tensor(stamped(images, dealt))[:, None].expand(-1, 3, -1, -1) / 255
        fitted(module, lambda at, m=module, x=inputs: m(x[at]), labels, 0.01, 400)
        before = copy.deepcopy(module.state_dict())
        results[name] = by_id(audit.stress(run, module, labels=names, name=name, rows=600))
        assert module.training and all(
            map(torch.equal, before.values(), module.state_dict().values())
        )
    for check in ("marks", "hull"):
        assert [results[name][check]["answer"] for name in results] == ["relies", "does_not"]
    marked, clean = (results[name]["hull"]["attribution"]["value"] for name in results)
    assert marked > 0.5 > 0.25 > clean

    page.goto((run / "report.html").as_uri())
    assert page.locator("section.model").count() == 2
    assert (
        page.locator("section.model img").count() == 24
        and page.locator("img[onerror]").count() == 0
    )
    assert "marked: It relies on" in (run / "summary.md").read_text()
    assert audit.load_report(run).findings == audit.load_report(image_run).findings


def test_a_planted_word_a_saved_checkpoint_and_predictions(text_run, tmp_path, capsys):
    run, rows = shutil.copytree(text_run, tmp_path / "run"), pairs(600, "label", 5)
    name, order = "google/bert_uncased_L-2_H-128_A-2", LABELS[::-1]
    torch.manual_seed(0)
    tokenizer = AutoTokenizer.from_pretrained(name)
    module = AutoModelForSequenceClassification.from_pretrained(name, num_labels=3)
    sentences = ([row[part] for row in rows] for part in ("premise", "hypothesis"))
    encoded = tokenizer(*sentences, padding=True, return_tensors="pt")

    def forward(at):
        return module(**{key: one[at] for key, one in encoded.items()}).logits

    fitted(module, forward, [order.index(row["label"]) for row in rows], 1e-3, 40)
    for part in (module, tokenizer):
        part.save_pretrained(tmp_path / "bert")
    assert exit_code("stress", run, "--model", tmp_path / "bert") == 2
    assert "a mapping is needed" in capsys.readouterr().err
    assert exit_code("stress", run, "--model", tmp_path / "bert", "--labels", ",".join(order)) == 0
    (result,) = audit.load_report(run).to_dict()["stress"]
    assert result["accuracy"] > 0.95 and result["split"] == "test"
    assert {by_id(result)[one]["answer"] for one in ("tokens", "hypothesis_only")} == {"relies"}
    assert by_id(result)["tokens"]["attribution"]["value"] > 0.5
    assert {"base", "outside 1: hans.tsv"} <= {one["name"] for one in result["splits"]}

    tested = list(map(json.loads, (text_run.parent / "dev.jsonl").read_text().splitlines()))[:150]
    truth = {row["premise"]: row["label"] for row in tested}
    result = audit.stress(run, lambda pairs: [truth.get(one[0], "neutral") for one in pairs])
    assert {by_id(result)[one]["answer"] for one in ("tokens", "hull")} == {"does_not"}

    with pytest.raises(audit.InputError, match=r"failed \(ZeroDivisionError"):
        audit.stress(run, lambda pairs: 1 / 0)
    answers = [{"id": f"hans.tsv:{n + 1}", "prediction": "neutral"} for n in range(60)]
    result = audit.stress(run, predictions=write_rows(tmp_path / "answers.csv", answers))
    assert result["splits"][0]["results"]["model"]["accuracy"] == pytest.approx(2 / 3)
    assert len(audit.load_report(run).to_dict()["stress"]) == 3


def test_object_masks_show_a_model_that_reads_the_background(tmp_path):
    labels = np.arange(240) % 3
    images = np.random.default_rng(0).integers(0, 20, (240, 96, 96, 3), dtype=np.uint8)
    images += (70 * labels).astype(np.uint8)[:, None, None, None]
    images[:, 30:66, 30:66] = 200 * np.eye(3, dtype=np.uint8)[labels, None, None]
    rows = [
        {"image": one, "label": n, "box": "30 30 66 66"}
        for one, n in zip(images, labels.tolist(), strict=True)
    ]
    config = {"data": {"object_box": "box"}, "photos": {"rows": 100}}
    audit.run(rows, tmp_path, suite="probes", config=config)
    models = {
        "relies": lambda images: [min(one.getpixel((95, 95))[0] // 70, 2) for one in images],
        "does_not": lambda images: [int(np.argmax(one.getpixel((48, 48)))) for one in images],
    }
    for expected, model in models.items():
        found = by_id(audit.stress(tmp_path, model, source=rows, rows=240))["background"]
        alone, without = (one["accuracy"]["value"] for one in found["conditions"][:2])
        assert found["answer"] == expected
        assert (alone, without) == pytest.approx((1 / 3, 1) if expected == "relies" else (1, 1 / 3))
