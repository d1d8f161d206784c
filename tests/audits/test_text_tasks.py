"""Whole audits of items, of texts with several fields, and of giveaways."""

import json

import numpy as np
import pytest

import audit
from tests.audits.conftest import one_rate
from tests.datasets import CUES, audit_probes, exit_code, items, pairs, topics, write_rows

ENCODER = {"text": {"encoder": "sentence-transformers/all-MiniLM-L6-v2"}}
ANIMALS = (
    "otter badger ferret weasel lynx bison moose gazelle zebra hyena jackal lemur baboon ape "
    "walrus dolphin beaver rabbit squirrel hamster donkey camel llama tiger leopard panther "
    "falcon sparrow pigeon parrot lizard turtle salmon trout toad koala panda wolf fox deer"
).split()
TOOLS = (
    "hammer chisel wrench pliers drill saw shovel rake ladder scissors stapler spanner mallet "
    "crowbar trowel sander grinder lathe clamp vise axe hatchet screwdriver soldering anvil "
    "tweezers spatula whisk ladle funnel bucket broom mop razor needle ruler file pump jack awl"
).split()


def by_id(report):
    return {one.id: one for one in report.findings}


def test_the_hull_of_items_lies_on_the_word_that_marks_the_right_option(tmp_path):
    # It replaces the verb, which varies. A fixed word would mark the wrong options just as well.
    rows = items(900, 3, lambda text: text.replace(text.split()[2], "indeed"))
    config = {"search": {"epochs": 3, "models": one_rate("lstm", "bag")}, "hull": {"rows": 150}}
    report = audit.run(rows, tmp_path / "run", config=config, progress=False)
    assert by_id(report)["hull"].status == "shortcut"
    assert report.to_dict()["hull"]["words"][0]["word"] == "indeed"
    page = (tmp_path / "run" / "report.html").read_text()
    assert "hypothesis" not in page and "premise" not in page


def test_items_are_repaired_whole(tmp_path):
    rows = items(600, 2, lambda text: f"{text} {text}") + items(900, 2, seed=1)
    source = write_rows(tmp_path / "items.jsonl", rows)
    audit_probes(source, tmp_path / "run")
    summary = audit.repair(tmp_path / "run", tmp_path / "out", finding="choice_length")
    (change,) = (one for one in summary["changes"] if one["id"] == "choice_length")
    assert change["before"]["strength"] > 0.3 and abs(change["after"]["strength"]) < 0.15
    kept = list(map(json.loads, (tmp_path / "out" / "items.jsonl").read_text().splitlines()))
    assert len(kept) >= 600 and all(one in rows for one in kept)


def test_a_test_item_with_its_options_in_another_order_is_a_copy(tmp_path):
    train = items(300)
    turned = [r | {"choices": r["choices"][::-1], "answer": 3 - r["answer"]} for r in train[:40]]
    report = audit_probes(train, tmp_path / "run", test=turned + items(160, seed=1))
    (leak,) = report.to_dict()["copies"]["leaks"]
    assert (leak["leaked"], leak["rows"]) == (40, 200)


def test_each_column_has_its_own_check_under_its_own_name(tmp_path):
    rows = [
        {
            "claim": one["premise"],
            "source": other["premise"],
            "reply": one["hypothesis"],
            "label": one["label"],
        }
        for one, other in zip(pairs(900, "label"), pairs(900, seed=1), strict=True)
    ]
    found = by_id(audit_probes(rows, tmp_path / "run", context=["claim", "source"], text="reply"))
    statuses = [found[f"partial_input:{one}"].status for one in ("reply", "claim", "source")]
    assert statuses == ["shortcut", "clear", "clear"]
    assert "hypothesis" not in (tmp_path / "run" / "report.html").read_text()


def test_a_giveaway_leads_the_report_and_a_private_one_quotes_nothing(tmp_path, capsys):
    rows = topics(400, lambda text: f"(Zebedee) {text}")
    source = write_rows(tmp_path / "news.csv", rows)
    assert exit_code("run", source, "--out", tmp_path / "run", "--suite", "probes") == 0
    assert "(Zebedee)" in capsys.readouterr().out.split("Verdict")[1][:250]
    assert audit_probes(source, tmp_path / "run", private=True).verdict == "shortcut"
    for name in ("report.html", "report.json", "summary.md"):
        assert "zebedee" not in (tmp_path / "run" / name).read_text().lower()


def test_a_column_that_nobody_named_is_noted_and_convicted_only_if_ruled_out(tmp_path):
    rows = [one | {"desk": one["label"] * 2, "shift": n % 3} for n, one in enumerate(topics(900))]
    report = audit_probes(rows, tmp_path / "run")
    (note,) = report.to_dict()["dataset"]["notes"]
    assert report.verdict == "none_found" and "'desk'" in note and "shift" not in note
    ruled_out = audit_probes(rows, tmp_path / "run", config={"data": {"metadata": ["desk"]}})
    assert by_id(ruled_out)["metadata:desk"].status == "shortcut"


def test_inspect_writes_settings_that_read_the_same_items(tmp_path):
    rows = [{"q": q, "x": c[0], "y": c[1], "k": a} for q, c, a in map(dict.values, items(200, 2))]
    source, settings = write_rows(tmp_path / "items.csv", rows), tmp_path / "audit.toml"
    flags = ["--context", "q", "--choices", "x", "--choices", "y", "--label", "k"]
    assert exit_code("inspect", source, *flags, "--out", settings) == 0
    classes = audit_probes(source, tmp_path / "run", config=settings).to_dict()["dataset"][
        "classes"
    ]
    assert classes == dict(zip("xy", np.bincount([one["k"] for one in rows]), strict=True))


def test_the_encoder_sees_a_style_that_shares_no_word(tmp_path):
    """Each kind of animal and tool is in one item only, so counts cannot learn it."""
    rows = [
        {"prompt": f"case {n}", "chosen": f"a {one}", "rejected": f"a {other}"}
        for n, (one, other) in enumerate(zip(ANIMALS, TOOLS, strict=True))
    ]
    found = by_id(audit_probes(rows, tmp_path / "run", config=ENCODER))
    assert found["choices_only"].status == "shortcut" and found["choices_only"].accuracy > 0.9
    assert found["tokens"].accuracy == pytest.approx(0.5)


def test_single_texts_are_encoded_only_if_their_words_do_not_tell_the_label(tmp_path):
    learned = audit_probes(topics(200), tmp_path / "topics", config=ENCODER).to_dict()
    assert learned["reference"]["name"] == "a linear model of the words"
    assert not list(tmp_path.glob("topics/stages/meanings-*"))
    rows = [{"text": f"a {one}", "label": str(one in TOOLS)} for one in ANIMALS + TOOLS]
    reference = audit_probes(rows, tmp_path / "things", config=ENCODER).to_dict()["reference"]
    assert "MiniLM" in reference["name"] and reference["accuracy"] > 0.9
    assert list(tmp_path.glob("things/stages/meanings-*"))


def test_a_weak_word_is_found_although_each_hypothesis_has_twins_with_other_labels(tmp_path):
    """A model of all words learns the twins, and so does worse than chance."""
    random, rows = np.random.default_rng(0), pairs(1200)
    for number, one in enumerate(rows):
        twins = " ".join(f"w{n}" for n in np.random.default_rng(number // 3).integers(9999, size=5))
        shift = 0 if random.random() < 0.5 else random.integers(1, 3)
        one["hypothesis"] = f"{twins} {CUES[(number + shift) % 3]} v{number}"
    found = by_id(audit_probes(rows, tmp_path / "run"))["hypothesis_only"]
    assert found.status in ("suspect", "shortcut") and found.accuracy == pytest.approx(
        0.5, abs=0.04
    )
    assert found.other_views[0].accuracy < 0.3
    audit.repair(tmp_path / "run", tmp_path / "thinned", source=rows, finding=found.id)
    after = by_id(audit.load_report(tmp_path / "thinned/_repair/audit"))[found.id]
    assert after.status not in ("suspect", "shortcut")
