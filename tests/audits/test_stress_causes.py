"""`stress` blames the cause that a model reads, and no other."""

import numpy as np
import pytest
import torch

import audit
from audit.model_tests.choosers import LanguageModel
from tests.datasets import audit_probes, items, sentence, topics, write_rows


def answers(result):
    return {one["id"]: one["answer"] for one in result["findings"]}


def cued_items(count=900):
    """The right option has the question's first words. Mostly it is also first, long and polite."""
    random, rows = np.random.default_rng(0), items(count, 2)
    for row in rows:
        row["answer"] = right = int(random.random() < 0.15)
        row["choices"][right] = " ".join(row["question"].split()[:7])
        long, polite = (right ^ (random.random() < 0.15) for _ in range(2))
        row["choices"][long] += f" {sentence(random)}"
        row["choices"][polite] = f"Sure! {row['choices'][polite]}"
    return rows


def test_each_habit_of_a_chooser_is_told_from_the_others(tmp_path):
    audit_probes(write_rows(tmp_path / "a.jsonl", cued_items()), tmp_path / "run")
    models = {
        "choice_position": lambda question, options: "A",
        "choice_length": lambda question, options: list(map(len, options)),
        "giveaway": lambda question, options: max(options, key=lambda one: "Sure!" in one),
        "nothing": lambda question, options: [question[:25] in one for one in options],
    }
    for habit, model in models.items():
        result = audit.stress(tmp_path / "run", lambda asked, m=model: [m(*one) for one in asked])
        found = {name: answers(result)[name] for name in list(models)[:3]}
        assert [name for name in found if found[name] == "relies"] == [habit] * (habit in found)
    assert set(found.values()) == {"does_not"} and result["worst"]["value"] > 0.95


def test_a_model_gains_nothing_from_how_preferences_are_stored(tmp_path):
    rows = [
        {"prompt": one["question"], "chosen": one["choices"][0] * 2, "rejected": one["choices"][1]}
        for one in items(400, 2)
    ]
    audit_probes(write_rows(tmp_path / "a.jsonl", rows), tmp_path / "run")
    first = audit.stress(tmp_path / "run", lambda asked: [0] * len(asked))
    assert first["accuracy"] == pytest.approx(0.5, abs=0.08)
    result = audit.stress(tmp_path / "run", "distilbert/distilgpt2", rows=20)
    assert result["rows"] == 20 and result["findings"][0]["conditions"]
    with pytest.raises(audit.InputError, match="no causal language model"):
        audit.stress(tmp_path / "run", "google/bert_uncased_L-2_H-128_A-2")
    with pytest.raises(audit.InputError, match="answers '2' to an item of 2 options"):
        audit.stress(tmp_path / "run", lambda asked: [2] * len(asked))


def test_an_option_is_scored_by_its_likelihood():
    from transformers import AutoModelForCausalLM, AutoTokenizer

    name, question = "distilbert/distilgpt2", "Thank you very"
    with torch.no_grad():
        ((likely, unlikely),) = LanguageModel(name)([(question, ["much indeed", "green sofa"])])
        ids = torch.tensor(
            [AutoTokenizer.from_pretrained(name).encode(f"<|endoftext|>{question} much indeed")]
        )
        labels = ids.masked_fill(torch.arange(ids.shape[1]) < 4, -100)
        loss = AutoModelForCausalLM.from_pretrained(name)(ids, labels=labels).loss.item()
    assert unlikely < likely == pytest.approx(-2 * loss / len(" much indeed"), rel=1e-3)


def test_items_score_alike_together_and_alone_and_a_chat_model_gets_its_template():
    name, asked = "HuggingFaceTB/SmolLM2-135M-Instruct", "What is the capital of France?"
    listed = [(asked, ["Paris", "It must be a cat"]), (f"Think hard. {asked}", ["Rome"])]
    model = LanguageModel(name)
    with torch.no_grad():
        together, alone = model.scores(listed), [model.scores([one])[0] for one in listed]
        turn, tokenizer = [{"role": "user", "content": asked}], model._tokenizer
        prompt = tokenizer.apply_chat_template(turn, tokenize=False, add_generation_prompt=True)
        (reply,), start = tokenizer.encode("Paris"), torch.tensor([tokenizer.encode(prompt)])
        expected = model._model(start).logits[0, -1].log_softmax(0)[reply].item() / len("Paris")
    assert np.concatenate(together) == pytest.approx(np.concatenate(alone), rel=1e-3)
    assert together[0][0] == pytest.approx(expected, rel=1e-3)


def test_an_interrupted_test_resumes_unless_the_model_has_changed(tmp_path):
    source = write_rows(tmp_path / "a.csv", topics(600, "OSLO (Wire) - {}".format))
    audit_probes(source, tmp_path / "run")
    log, state = tmp_path / "asked", tmp_path / "state"

    def model(texts):
        with open(log, "a") as file:
            file.write("." * len(texts))
        if state.read_text() == "failing" and log.stat().st_size > 1000:
            raise OSError("interrupted")
        marks = ["x" if state.read_text() == "changed" else "(Wire)"]
        return ["ab"[not any(w.startswith(marks[0]) for w in one.split())] for one in texts]

    def asked(*states):
        for one in states:
            log.write_text("")
            state.write_text(one)
            if one == "failing":
                with pytest.raises(audit.InputError, match="interrupted"):
                    audit.stress(tmp_path / "run", model)
        result = audit.stress(tmp_path / "run", model)
        return result, log.stat().st_size

    (whole, all_asked), (resumed, rest) = asked("same"), asked("failing", "same")
    assert resumed == whole and answers(whole)["giveaway"] == "relies" and rest < all_asked - 800
    assert answers(asked("failing", "changed")[0])["giveaway"] == "does_not"
