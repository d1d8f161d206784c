"""Nested fields, chats, native layouts, files of labels, and what is refused by name."""

import json

import pytest

import audit
from audit.data.chats import with_whole_text
from audit.data.task import parts_of
from audit.errors import InputError
from tests.datasets import Loaded, audit_probes, items, pairs, topics, write_rows

WIRE = "{} (Wire Agency)".format


def nested(row):
    return {"item": {"body": {"text": row["text"], "kept": 1}}, "tags": [{"name": row["label"]}]}


@pytest.mark.parametrize("name", ["a.jsonl", "a.csv", "in memory"])
def test_a_nested_field_is_read_as_a_column_is(tmp_path, name):
    plain = topics(60)
    rows = list(map(nested, plain))
    source = rows if name == "in memory" else write_rows(tmp_path / name, rows)
    read = Loaded(source, tmp_path, text="item.body.text", label="tags.0.name")
    assert read.column("text") == [one["text"] for one in plain]
    assert read.labels == [one["label"] for one in plain]


def test_a_misspelt_field_is_answered_with_those_that_exist(tmp_path):
    source = write_rows(tmp_path / "a.jsonl", list(map(nested, topics(60))))
    with pytest.raises(InputError, match=r"'item\.body' has the fields 'text', 'kept'"):
        Loaded(source, tmp_path, text="item.body.txt", label="tags.0.name")


def as_passages(row):
    return row | {"text": ["hello", row["text"]]}


def as_chat(row):
    turns = [{"role": "user", "content": "hello"}, {"role": "assistant", "content": row["text"]}]
    return {"messages": turns, "label": row["label"]}


@pytest.mark.parametrize(
    ("shaped", "flags"),
    [
        (nested, {"text": "item.body.text", "label": "tags.0.name"}),
        (as_chat, {}),
        (as_passages, {}),
    ],
)
def test_a_repair_changes_a_nested_text_and_nothing_around_it(tmp_path, shaped, flags):
    source = write_rows(tmp_path / "a.jsonl", list(map(shaped, topics(400, WIRE))))
    audit_probes(source, tmp_path / "run", **flags)
    audit.repair(tmp_path / "run", tmp_path / "out", progress=False)
    expected = source.read_text().replace(WIRE(""), "")
    assert (tmp_path / "out" / "a.jsonl").read_text() == expected != source.read_text()


def test_an_edit_that_spans_turns_leaves_each_its_own_words():
    chat = [{"role": "user", "content": one} for one in ("Hi there.\nAll well", "Sure! It is so.")]
    changed = with_whole_text(chat, lambda text: text.replace(" well\nSure! ", "\n").lower())
    assert [one["content"] for one in changed] == ["hi there.\nall", "it is so."]


def test_a_chat_is_read_as_its_turns(tmp_path):
    plain = topics(60)
    for name in ("a.jsonl", "a.csv"):
        read = Loaded(write_rows(tmp_path / name, list(map(as_chat, plain))), tmp_path)
        assert read.column("text") == [f"hello\n{one['text']}" for one in plain]


def test_arc_as_it_is_published_needs_no_flags(tmp_path):
    plain = items(60)
    rows = [
        {
            "question": {
                "stem": one["question"],
                "choices": [
                    {"text": text, "label": mark}
                    for text, mark in zip(one["choices"], "ABCD", strict=True)
                ],
            },
            "answerKey": "ABCD"[one["answer"]],
        }
        for one in plain
    ]
    read = Loaded(write_rows(tmp_path / "a.jsonl", rows), tmp_path)
    assert read.column("context") == [one["question"] for one in plain]
    assert list(map(parts_of, read.column("choices"))) == [one["choices"] for one in plain]
    assert read.samples.labels.tolist() == [one["answer"] for one in plain]


def test_boolq_and_fever_need_no_flags(tmp_path):
    plain = pairs(60)
    boolq = [
        {"question": one["hypothesis"], "passage": one["premise"], "answer": n % 2 == 0}
        for n, one in enumerate(plain)
    ]
    read = Loaded(write_rows(tmp_path / "boolq.jsonl", boolq), tmp_path)
    assert read.column("hypothesis") == [one["question"] for one in boolq]
    assert read.labels == [str(one["answer"]) for one in boolq]
    fever = [
        {"claim": one["hypothesis"], "label": one["label"], "evidence": [[[1, 2, "Page", 0]]]}
        for one in plain
    ]
    read = Loaded(write_rows(tmp_path / "fever.jsonl", fever), tmp_path)
    assert read.column("text") == [one["claim"] for one in fever]


def write_parallel(folder, rows, split="train"):
    folder.mkdir(exist_ok=True)
    for column, name in (("text", "text"), ("label", "labels")):
        (folder / f"{split}_{name}.txt").write_text("".join(f"{one[column]}\n" for one in rows))
    return folder


def test_labels_in_a_file_of_their_own_are_read_and_repaired(tmp_path):
    rows = topics(400, WIRE)
    source = write_parallel(write_parallel(tmp_path / "data", rows), topics(80, WIRE, 1), "test")
    (source / "mapping.txt").write_text("a\tfirst class\nb\tsecond class\n")
    read = Loaded(source / "train_text.txt", tmp_path)
    assert read.column("text") == [one["text"] for one in rows]
    assert read.labels == [one["label"] for one in rows]
    assert audit_probes(source, tmp_path / "run").to_dict()["dataset"]["roles"]["test"] == 80
    audit.repair(tmp_path / "run", tmp_path / "out", progress=False)
    for name in ("train_text.txt", "train_labels.txt", "mapping.txt"):
        before, after = ((one / name).read_text() for one in (source, tmp_path / "out"))
        assert after == before.replace(WIRE(""), "")


def test_items_with_a_list_of_answers_beside_them(tmp_path):
    plain = items(60, 2)
    rows = [{"goal": one["question"], "sol1": one["choices"][0], "sol2": "no"} for one in plain]
    source, answers = write_rows(tmp_path / "train.jsonl", rows), [one["answer"] for one in plain]
    (labels := tmp_path / "train-labels.lst").write_text("\n".join(map(str, answers)) + "\n\n")
    assert Loaded(source, tmp_path).samples.labels.tolist() == answers
    labels.write_text("\n".join(map(str, answers[1:])))
    with pytest.raises(InputError, match="more rows than train-labels"):
        Loaded(source, tmp_path)


@pytest.mark.parametrize(
    ("name", "content", "said"),
    [
        ("data/cat/a.wav", "", "holds audio"),
        ("data/cat/a.mp4", "", "holds video"),
        ("data/a.jsonl", json.dumps({"audio": "a.wav", "label": 1}), "seems to hold audio"),
        ("data/a.csv", "width,height,label\n1,2,a\n", "plain table"),
    ],
)
def test_other_kinds_of_data_are_refused_by_name(tmp_path, name, content, said):
    (tmp_path / name).parent.mkdir(parents=True)
    (tmp_path / name).write_text(content)
    with pytest.raises(InputError, match=said):
        Loaded(tmp_path / "data", tmp_path)
