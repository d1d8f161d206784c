"""The logs of evaluation runners, as sources and as predictions."""

import json
import zipfile

import numpy as np
import pytest

import audit
from audit.data.formats import logs
from audit.data.task import parts_of
from audit.errors import InputError
from tests.audits.test_audits import by_id
from tests.datasets import Loaded, audit_probes, items, sentence, write_rows


def answered(count=400):
    """The right option is mostly the longest, and the model always picks the longest."""
    random, rows = np.random.default_rng(0), items(count, 3)
    for row in rows:
        row["picked"] = row["answer"] if random.random() < 0.8 else (row["answer"] + 1) % 3
        row["choices"][row["picked"]] += f" {sentence(random)}"
    return rows


def accuracy(rows):
    return pytest.approx(np.mean([one["picked"] == one["answer"] for one in rows]))


def inspect_samples(rows):
    return [
        {
            "id": number,
            "epoch": 1,
            "input": [{"role": "user", "content": row["question"]}],
            "choices": row["choices"],
            "target": "ABC"[row["answer"]],
            "scores": {
                "choice": {
                    "value": "C" if row["picked"] == row["answer"] else "I",
                    "answer": "ABC"[row["picked"]] * (number % 7 > 0),  # some name no option
                }
            },
        }
        for number, row in enumerate(rows, 1)
    ]


def write_inspect(file, rows, compression=zipfile.ZIP_DEFLATED):
    if file.suffix == ".json":
        log = {"version": 2, "status": "success", "samples": inspect_samples(rows)}
        file.write_text(json.dumps(log, indent=2))
        return file
    with logs.zipfile.ZipFile(file, "w", compression) as archive:
        for one in inspect_samples(rows):
            archive.writestr(f"samples/{one['id']}_epoch_1.json", json.dumps(one))
    return file


def write_harness(file, rows, by_letter=False, target=lambda row: row["answer"]):
    lines = [
        {
            "doc_id": number,
            "doc": {"choices": row["choices"]},
            "target": str(target(row)),
            "arguments": {
                f"gen_args_{at}": {
                    "arg_0": f"Question: {row['question']}\nAnswer:",
                    "arg_1": f" {one}",
                }
                for at, one in enumerate("ABC" if by_letter else row["choices"])
            },
            "filtered_resps": [[str(-1 - (at != row["picked"])), "False"] for at in range(3)],
            "acc": float(row["picked"] == row["answer"]),
        }
        for number, row in enumerate(rows)
    ]
    return write_rows(file, lines)


WRITERS = {
    "a.json": write_inspect,
    "a.eval": write_inspect,
    "zstd.eval": lambda *given: write_inspect(*given, logs.zipfile.ZIP_ZSTANDARD),
    "a.jsonl": write_harness,
    "letters.jsonl": lambda *given: write_harness(*given, True),
    "texts.jsonl": lambda *given: write_harness(*given, False, lambda r: r["choices"][r["answer"]]),
}


@pytest.mark.parametrize("name", WRITERS)
def test_a_log_is_read_as_its_items(tmp_path, name):
    rows = answered(40)
    read = Loaded(WRITERS[name](tmp_path / name, rows), tmp_path)
    assert list(map(parts_of, read.column("choices"))) == [one["choices"] for one in rows]
    assert read.samples.labels.tolist() == [one["answer"] for one in rows]


def test_a_log_alone_shows_the_cue_and_the_model_where_that_misleads(tmp_path):
    rows = answered()
    report = audit_probes(write_inspect(tmp_path / "a.eval", rows), tmp_path / "run")
    assert by_id(report)["choice_length"].status == "shortcut"
    (model,) = report.to_dict()["stress"]
    length = next(one for one in model["findings"] if one["id"] == "choice_length")
    assert model["accuracy"] == accuracy(rows)
    assert (length["agrees"]["value"], length["misleads"]["value"]) == (1, 0)
    with pytest.raises(InputError, match="the benchmark's own files"):
        audit.repair(tmp_path / "run", tmp_path / "out", progress=False)


def test_a_log_is_matched_to_a_benchmark_that_orders_its_rows_and_options_otherwise(tmp_path):
    rows = answered(200)
    own = [
        {"question": one["question"], "choices": one["choices"][::-1], "answer": 2 - one["answer"]}
        for one in reversed(rows)
    ]
    audit_probes(write_rows(tmp_path / "a.jsonl", own), tmp_path / "run")
    log = write_harness(tmp_path / "log.jsonl", rows)
    assert audit.stress(tmp_path / "run", predictions=log)["accuracy"] == accuracy(rows)
    with pytest.raises(InputError, match="same benchmark"):
        other = [one | {"picked": 0} for one in items(20, 3, seed=5)]
        audit.stress(tmp_path / "run", predictions=write_harness(log, other))


def test_a_log_whose_targets_contradict_its_scores_is_refused(tmp_path):
    log = write_harness(tmp_path / "a.jsonl", answered(40), target=lambda row: 0)
    with pytest.raises(InputError, match="do not give the log's own scores"):
        Loaded(log, tmp_path)


@pytest.mark.parametrize(
    ("name", "own"), [("commonsense_qa.eval", 0.85995086), ("samples_copa_distilgpt2.jsonl", 0.615)]
)
def test_real_logs_give_their_own_accuracies(real_data, tmp_path, name, own):
    report = audit_probes(real_data / "eval_logs" / name, tmp_path)
    assert report.to_dict()["stress"][0]["accuracy"] == pytest.approx(own)
