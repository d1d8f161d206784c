"""Items with options, and texts of several fields, as people store them."""

import pytest

from audit import InputError
from audit.data.task import parts_of
from tests.datasets import Loaded, items, pairs, topics, write_rows

ITEMS = items(60)


def chat(*turns):
    return [{"role": ("user", "assistant")[n % 2], "content": one} for n, one in enumerate(turns)]


def read(rows, tmp_path, suffix=".jsonl", **flags):
    """Each item's question, options and right option."""
    loaded = Loaded(write_rows(tmp_path / f"items{suffix}", rows), tmp_path / "w", **flags)
    options = list(map(parts_of, loaded.column("choices")))
    right = [own[place] for own, place in zip(options, loaded.samples.labels, strict=True)]
    return list(zip(loaded.column("context"), options, right, strict=True))


def expected(given):
    return [(one["question"], one["choices"], one["choices"][one["answer"]]) for one in given]


def marked(marks):
    return lambda q, c, a: {
        "question": q,
        "choices": {"text": c, "label": list(marks)},
        "answerKey": marks[a],
    }


LAYOUTS = {
    "mmlu": lambda q, c, a: {"question": q, "subject": "law", "choices": c, "answer": a},
    "arc": marked("ABCD"),
    "arc with digits": marked("1234"),
    "commonsense_qa": lambda q, c, a: marked("ABCD")(q, c, a) | {"question_concept": "x"},
    "hellaswag": lambda q, c, a: {
        "ctx_a": q[:9],
        "ctx": q,
        "split": "val",
        "endings": c,
        "label": str(a),
    },
    "listed": lambda q, c, a: {"question": q, "options": c, "label": ["ABCD"[a]]},
    "from 1": lambda q, c, a: {"question": q, "options": c, "answer": a + 1},
    "by text": lambda q, c, a: {"question": q, "options": c, "answer": c[a]},
    "in columns": lambda q, c, a: {
        "question": q,
        **{"ABCD"[n]: c[n] for n in range(4)},
        "answer": "abcd"[a],
    },
}


@pytest.mark.parametrize("suffix", [".jsonl", ".csv"])
@pytest.mark.parametrize("layout", LAYOUTS)
def test_usual_layouts_need_no_flags(tmp_path, layout, suffix):
    rows = [LAYOUTS[layout](*one.values()) for one in ITEMS]
    assert read(rows, tmp_path, suffix) == expected(ITEMS)


def test_an_item_with_several_right_options_is_skipped(tmp_path):
    rows = [LAYOUTS["listed"](*one.values()) for one in ITEMS]
    rows[0]["label"] = ["A", "C"]
    assert Loaded(rows, tmp_path).skipped == {"rows:1": "several right options"}


def test_copa_has_a_premise_and_a_question(tmp_path):
    given = items(60, 2)
    rows = [
        {"premise": q, "choice1": c[0], "choice2": c[1], "question": "cause", "label": a}
        for q, c, a in map(dict.values, given)
    ]
    found = [(parts_of(asked), *rest) for asked, *rest in read(rows, tmp_path)]
    assert found == [([asked, "cause"], *rest) for asked, *rest in expected(given)]


def test_the_number_of_options_can_vary_in_lists_and_in_columns(tmp_path):
    given = items(80, None)
    assert read(given, tmp_path) == expected(given)
    rows = [
        {"question": q, **{f"option{n + 1}": [*c, "", "", ""][n] for n in range(5)}, "answer": a}
        for q, c, a in map(dict.values, given)
    ]
    assert read(rows, tmp_path, ".csv") == expected(given)


PREFERENCES = {
    "strings": lambda q, a, b: {"prompt": q, "chosen": a, "rejected": b},
    "messages": lambda q, a, b: {"chosen": chat(q, a), "rejected": chat(q, b)},
    "both": lambda q, a, b: {"prompt": q, "chosen": chat(q, a), "rejected": chat(q, b)},
}


@pytest.mark.parametrize("layout", PREFERENCES)
def test_preferences_are_items_whose_first_option_is_right(tmp_path, layout):
    given = [one | {"answer": 0} for one in items(60, 2)]
    rows = [PREFERENCES[layout](one["question"], *one["choices"]) for one in given]
    assert read(rows, tmp_path) == expected(given)


def test_a_winner_is_read_and_ties_are_left_out(tmp_path):
    given = items(60, 2)
    rows = [
        {"prompt": q, "response_a": c[0], "response_b": c[1], "winner": f"model_{'ab'[a]}"}
        for q, c, a in map(dict.values, given)
    ]
    assert read([*rows, rows[0] | {"winner": "tie (bothbad)"}], tmp_path) == expected(given)


def test_a_key_with_two_readings_is_asked_about(tmp_path):
    given = [one for one in items(120) if one["answer"] in (1, 2)]
    with pytest.raises(InputError, match="--answers from_0 or --answers from_1"):
        read(given, tmp_path)
    assert read(given, tmp_path, answers="from_0") == expected(given)
    earlier = [one | {"answer": one["answer"] - 1} for one in given]
    assert read(given, tmp_path, answers="from_1") == expected(earlier)


def test_a_number_that_is_also_an_option_is_asked_about(tmp_path):
    rows = [one | {"choices": ["3", "2", "0", "1"]} for one in ITEMS]
    with pytest.raises(InputError, match="--answers from_0 or --answers text"):
        read(rows, tmp_path)


def test_columns_called_a_and_b_do_not_turn_labelled_texts_into_items(tmp_path):
    rows = [one | {"a": 1, "b": 2} for one in topics(60)]
    assert Loaded(rows, tmp_path).source.task.kind == "text"


def test_any_columns_can_be_context_or_examined(tmp_path):
    rows = [one | {"title": f"t{n}"} for n, one in enumerate(pairs(60))]
    named = {"context": ["title", "premise"], "text": "hypothesis"}
    loaded = Loaded(rows, tmp_path, **named)
    assert loaded.column("text") == [one["hypothesis"] for one in rows]
    contexts = [[one["title"], one["premise"]] for one in rows]
    assert list(map(parts_of, loaded.column("context"))) == contexts


def test_files_that_each_hold_a_class_and_files_without_a_header(tmp_path):
    rows = topics(60)
    for label in "ab":
        own = [{"text": one["text"]} for one in rows if one["label"] == label]
        write_rows(tmp_path / "apart" / f"{label}.csv", own)
    (tmp_path / "bare.csv").write_text("".join(f"{r['label']},{r['text']}\n" for r in rows))
    for loaded in (
        Loaded(tmp_path / "apart", tmp_path / "w"),
        Loaded(tmp_path / "bare.csv", tmp_path / "w", columns=["label", "text"]),
    ):
        found = zip(loaded.column("text"), loaded.labels, strict=True)
        assert sorted(found) == sorted((one["text"], one["label"]) for one in rows)
