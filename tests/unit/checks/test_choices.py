import numpy as np
import pytest

from tests.datasets import Loaded, items, sentence

CHECKS = ("choices_only", "choice_length", "choice_position", "surface")


def findings(rows, tmp_path, **flags):
    return Loaded(rows, tmp_path, **flags).findings(*CHECKS)


def raised(found):
    return {name for name, one in found.items() if one.status in ("shortcut", "suspect")}


def test_random_items_are_at_chance_however_many_options_each_has(tmp_path):
    rows = items(1500, None)
    found = findings(rows, tmp_path)
    chance = np.mean([1 / len(one["choices"]) for one in rows])
    for name in CHECKS:
        assert found[name].status == "clear" and found[name].chance == pytest.approx(chance)
        assert found[name].accuracy == pytest.approx(chance, abs=0.04)


@pytest.mark.parametrize(
    ("edit", "word"), [(lambda text: f"{text} {text}", "longest"), (lambda t: t[:12], "shortest")]
)
def test_a_length_is_found_with_its_direction(tmp_path, edit, word):
    found = findings(items(300, edit=edit), tmp_path)
    assert found["choice_length"].status == "shortcut" and "choice_position" not in raised(found)
    assert f"The {word} answer wins in 100%" in found["choice_length"].summary


def test_a_favoured_place_is_found_and_named(tmp_path):
    rows = [one | {"answer": 2} if n % 2 else one for n, one in enumerate(items(600))]
    found, rate = findings(rows, tmp_path), np.mean([one["answer"] == 2 for one in rows])
    assert raised(found) == {"choice_position"}
    assert found["choice_position"].accuracy == pytest.approx(rate)
    assert f"option 'C' in {rate:.0%}" in found["choice_position"].summary


def test_storing_the_chosen_answer_first_is_no_bias(tmp_path):
    rows = [
        {"prompt": one["question"], "chosen": one["choices"][0], "rejected": one["choices"][1]}
        for one in items(1500, 2)
    ]
    found = Loaded(rows, tmp_path).findings()
    assert "choice_position" not in found and not raised(found)
    assert found["choices_only"].accuracy == pytest.approx(0.5, abs=0.04)


def test_a_word_is_named_unless_the_same_options_also_have_the_other_answer(tmp_path):
    rows = items(600, 2, lambda text: text.replace("in the", "not so"))
    found = findings(rows, tmp_path)
    assert raised(found) >= {"choices_only"} and "choice_length" not in raised(found)
    assert '"not"' in found["choices_only"].summary
    random = np.random.default_rng(1)
    mirrored = [one | {"question": sentence(random), "answer": 1 - one["answer"]} for one in rows]
    found = findings(rows + mirrored, tmp_path)["choices_only"]
    assert (found.status, found.accuracy) == ("clear", 0.5)


def test_overlap_with_the_question_is_only_suspect(tmp_path):
    rows = [one | {"question": one["choices"][one["answer"]] + " why"} for one in items(600)]
    found = findings(rows, tmp_path)
    assert raised(found) == {"surface"} and found["surface"].status == "suspect"
