"""The per-sample logs of Inspect and lm-evaluation-harness, as items with a model's picks."""

import json
import re
import sys
from collections.abc import Callable, Iterator, Sequence
from os.path import commonprefix
from string import ascii_uppercase
from typing import Any

from audit.data.formats.base import Header, Record, TableFile
from audit.data.formats.json_rows import JsonRows
from audit.errors import InputError

if sys.version_info >= (3, 14):
    import zipfile
else:
    from backports.zstd import zipfile  # Inspect compresses with Zstandard

PICKED = "picked"  # the place of the model's answer, or None where the log has no score
_START = 4096


class Log(TableFile):
    runner: str

    def header(self) -> Header:
        next(self.records([]), None)
        told = f"It was read as a log of {self.runner}."
        # Declared names, so that an answer's number can only count from 0.
        return Header(["id", "question", "choices", "label"], [told], {"label": [*ascii_uppercase]})

    def obstacle(self, drops: bool, moves: bool) -> str | None:
        return "is the record of an evaluation. Audit and repair the benchmark's own files"

    def _without_options(self) -> InputError:
        return InputError(
            f"{self} is a log of {self.runner} whose answers are written freely, and only logs of "
            "multiple choice can be read. Audit the benchmark's own files."
        )


class InspectLog(Log):
    runner = "Inspect"

    def records(self, columns: Sequence[str]) -> Iterator[Record]:
        for sample in self._samples():
            targets = sample["target"] if isinstance(sample["target"], list) else [sample["target"]]
            if not (choices := sample.get("choices")):
                raise self._without_options()
            places = {letter: at for at, letter in enumerate(ascii_uppercase[: len(choices)])}
            answer = places.get(",".join(targets).strip().upper())
            picked, score = None, next(iter((sample.get("scores") or {}).values()), None)
            if score and answer is not None:
                # The score decides. A reply that names no option counts as a wrong one.
                picked = places.get(str(score.get("answer")), answer)
                if score["value"] in ("C", 1):
                    picked = answer
                elif picked == answer:
                    picked = (answer + 1) % len(choices)
            name = str(sample["id"]) + f"#{sample['epoch']}" * (sample["epoch"] > 1)
            item = {"question": sample["input"], "choices": choices, "label": answer}
            yield {"id": name, **item, PICKED: picked}

    def _samples(self) -> Iterator[dict[str, Any]]:
        if not self.file.name.lower().endswith(".eval"):
            with self.file.open_text(self.encoding()) as text:
                yield from json.load(text).get("samples") or ()
            return
        with self.file.filesystem.open_input_file(self.file.path) as opened:
            try:
                archive = zipfile.ZipFile(opened)
            except zipfile.BadZipFile as error:
                raise ValueError(error) from error
            # A sample that was tried again is stored twice, and the later one counts.
            for name in dict.fromkeys(archive.namelist()):
                if name.startswith("samples/") and name.endswith(".json"):
                    yield json.loads(archive.read(name))


class HarnessLog(Log):
    runner = "lm-evaluation-harness"

    def records(self, columns: Sequence[str]) -> Iterator[Record]:
        """It does not say what a target is, so that way is taken which gives the log's scores."""
        items = list(map(self._item, JsonRows(self.file, self.settings).records([])))
        for way in _WAYS:
            answers = list(map(way, items))
            scored = zip(items, answers, strict=True)
            if all(at is not None and (at == one[PICKED]) == one["acc"] for one, at in scored):
                return (one | {"label": at} for one, at in zip(items, answers, strict=True))
        raise InputError(
            f"{self}: the targets do not give the log's own scores, as when an item has several "
            "right answers. Audit the benchmark's own files."
        )

    def _item(self, line: Record) -> Record:
        asked = line["arguments"]
        if isinstance(asked, dict):
            asked = [list(one.values()) for one in asked.values()]
        if "acc_mutual_info" in line:  # each option is asked again without its question
            asked = asked[: len(asked) // 2]
        if len(asked) < 2 or "acc" not in line or not isinstance(asked[0][1], str):
            raise self._without_options()
        # In Winogrande it is the contexts that differ.
        question = commonprefix([one[0] for one in asked])  # noqa: RUF071
        question = question if question == asked[0][0] else question.rpartition(" ")[0]
        said = [(one[0][len(question) :] + one[1]).strip() for one in asked]
        scores = [float(one[0]) for one in line["filtered_resps"][: len(asked)]]
        return {
            "id": line["doc_id"],
            "question": question,
            "choices": _behind_letters(said, line["doc"]),
            PICKED: scores.index(max(scores)),
            "said": said,
            "target": str(line["target"]).strip(),
            "acc": float(line["acc"]),
        }


def _behind_letters(said: list[str], doc: dict[str, Any]) -> Any:
    """Where the model answers with a letter, the benchmark's row has the options."""
    if [one.strip("().") for one in said] != list(ascii_uppercase[: len(said)]):
        return said
    listed = doc.get("choices") or doc.get("options")
    listed = listed.get("text") if isinstance(listed, dict) else listed
    return listed if isinstance(listed, list) and len(listed) == len(said) else said


_WAYS: tuple[Callable[[Record], int | None], ...] = (
    lambda one: {str(at): at for at in range(len(one["said"]))}.get(one["target"]),
    lambda one: one["said"].index(one["target"]) if one["target"] in one["said"] else None,
    lambda one: one[PICKED] ^ (not one["acc"]) if len(one["said"]) == 2 else None,
)
_STARTS = {
    InspectLog: re.compile(r'\W*"version":\s*\d+,\s*"status":'),
    HarnessLog: re.compile(r'\W*"doc_id":\s*\d+,\s*"doc":'),
}


def as_a_log(table: JsonRows) -> TableFile:
    """The table itself, unless it starts as a runner writes its logs."""
    with table.file.open_text(table.encoding()) as text:
        start = text.read(_START)
    logs = (log(table.file, table.settings) for log, own in _STARTS.items() if own.match(start))
    return next(logs, table)
