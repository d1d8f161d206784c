"""Audits real datasets as a user would, and sets each verdict beside what is known to be true.

    python -m benchmarks.scoreboard DATA WORK [--suite NAME] [CASE ...]

DATA holds the folders that benchmarks/README.md lists. Each case's report is left in WORK.
"""

import argparse
import gzip
import json
import shutil
import subprocess
import sys
import time
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from pathlib import Path

import numpy as np

import audit
from benchmarks.detection.bases import HELD_OUT
from benchmarks.real_data import Arguments, counterfactual, planted, snli

BAD_INPUT = 2


@dataclass(frozen=True)
class Case:
    name: str
    truth: str
    arguments: Callable[[Path, Path], Arguments]  # from DATA and an empty folder
    causes: tuple[str, ...] = ()  # the checks that name its fault; none for an ordinary set
    mild: tuple[str, ...] = ()  # checks that are right to call an ordinary set suspect


@dataclass(frozen=True)
class Outcome:
    verdict: str
    raised: Sequence[str] = ()  # the checks that lead its causes, in their order
    seconds: float = 0


def as_it_lies(path: str, *flags: str) -> Callable[[Path, Path], Arguments]:
    return lambda data, folder: [data / path, *flags]


def scans_split_at_random(data: Path, folder: Path) -> Arguments:
    """Under new names, since the old ones say which scan each copy is of."""
    files = sorted((data / "brain_mri_augmented").glob("*/*"))
    for number, at in enumerate(np.random.default_rng(0).permutation(len(files))):
        into = folder / ("train" if number % 5 else "test") / files[at].parent.name
        into.mkdir(parents=True, exist_ok=True)
        shutil.copyfile(files[at], into / f"{number:04}{files[at].suffix}")
    return [folder]


def ordered_words(data: Path, folder: Path) -> Arguments:
    """Every hypothesis gets the same two words, apart. In 90% of rows their order is the label."""
    with gzip.open(data / "snli" / "snli_1.0_test.jsonl.gz", "rt", encoding="utf-8") as lines:
        pairs, random = list(map(json.loads, lines)), np.random.default_rng(0)
    with open(file := folder / "pairs.jsonl", "w", encoding="utf-8") as lines:
        for pair in (one for one in pairs if len(one["sentence2"].split()) > 4):
            words, label = pair["sentence2"].split(), int(random.integers(2))
            first, second = ("quite", "rather")[:: 1 if label == (random.random() < 0.9) else -1]
            at = int(random.integers(1, len(words) - 3))
            text = " ".join([*words[:at], first, *words[at : at + 3], second, *words[at + 3 :]])
            row = {"premise": pair["sentence1"], "hypothesis": text, "label": "ab"[label]}
            print(json.dumps(row), file=lines)
    return [file]


def scans_with_questions(data: Path, folder: Path) -> Arguments:
    (config := folder / "audit.toml").write_text(
        '[data]\nsplit = "phrase_type"\nsplits = { freeform = "train", para = "train" }'
    )
    return [data / "vqa_rad", "--config", config]


def drawings_with_sentences(data: Path, folder: Path) -> Arguments:
    """NLVR's table leaves its images' paths to be put together."""
    home = (data / "nlvr" / "dev").resolve()
    with open(file := folder / "nlvr.jsonl", "w", encoding="utf-8") as lines:
        for one in map(json.loads, (home / "dev.json").read_text().splitlines()):
            image = home / "images" / one["directory"] / f"dev-{one['identifier']}-0.png"
            row = {"image": str(image), "sentence": one["sentence"], "label": one["label"]}
            print(json.dumps(row), file=lines)
    return [file, "--image", "image", "--text", "sentence"]


def banking(data: Path, folder: Path) -> Arguments:
    return [data / "banking77" / "train.csv", "--test", data / "banking77" / "test.csv"]


_WARRANTS = ("--choices", "warrant0", "--choices", "warrant1", "--label", "correctLabelW0orW1")
_WARRANTS += ("--context", "reason", "--context", "claim")
_ANSWERS = ("--context", "question", "--choices", "answer", "--choices", "Best Incorrect Answer")
_OUTPUTS = ("--context", "input", "--choices", "output_1", "--choices", "output_2")
_HYPOTHESIS = ("hypothesis_only", "tokens", "hull")
_MARK = ("marks", "hull")
_IDX = "t10k-images-idx3-ubyte.gz"

REAL = [
    Case("potato_leaves", "The background", as_it_lies("potato_leaves"), ("background", "border")),
    Case("bar", "Each action has its own place", as_it_lies("bar"), ("background",)),
    Case(
        "brain_mri_augmented",
        "Test scans are edited training scans",
        scans_split_at_random,
        ("near_duplicates",),
    ),
    Case("snli", "The hypothesis alone", snli, _HYPOTHESIS),
    Case(
        "counterfactual_original",
        "The hypothesis alone",
        as_it_lies("counterfactual_snli/original"),
        _HYPOTHESIS,
    ),
    Case("isot", '"(Reuters)"', as_it_lies("isot", "--text", "text"), ("giveaway",)),
    Case(
        "arct",
        "The warrants alone",
        as_it_lies("arct/train-full.txt", *_WARRANTS),
        ("choices_only",),
    ),
    Case("truthfulqa", "The answers alone", as_it_lies("truthfulqa", *_ANSWERS), ("choices_only",)),
    Case(
        "mt_bench", "The longer answer wins", as_it_lies("mt_bench", *_OUTPUTS), ("choice_length",)
    ),
    Case("vqa_rad", "The question alone", scans_with_questions, ("partial_input",)),
    Case(
        "sugarcrepe",
        "The false caption is longer",
        as_it_lies("sugarcrepe/add_obj.json"),
        ("choice_length",),
    ),
    Case(
        "asap",
        "Longer essays score higher",
        as_it_lies("asap", "--text", "essay", "--label", "domain1_score"),
        ("surface",),
    ),
    Case(
        "stsb",
        "Word overlap",
        as_it_lies("stsb", "--columns", "sentence1,sentence2,label"),
        ("surface",),
    ),
    Case("nlvr", "Ordinary", drawings_with_sentences),
    Case(
        "sf_hotels",
        "Ordinary",
        as_it_lies("sf_hotels", "--text", "system_output", "--label", "scores.overall"),
    ),
    Case("commonsense_qa", "Ordinary", as_it_lies("eval_logs/commonsense_qa.eval")),
    Case("intel_scenes", "Ordinary", as_it_lies("intel_scenes")),
    Case("imagenette", "Ordinary", as_it_lies("imagenette")),
    Case("mnist", "Ordinary", as_it_lies(f"mnist/{_IDX}")),
    Case("fashion_mnist", "Ordinary", as_it_lies(f"fashion_mnist/{_IDX}")),
    Case("counterfactual_snli", "Each hypothesis has every label", counterfactual),
    Case(
        "arct_adversarial",
        "Each pair of warrants has both labels",
        as_it_lies("arct_adversarial/train-adv-negated.csv", *_WARRANTS),
    ),
    Case("ag_news", "Ordinary", as_it_lies("ag_news", "--columns", "label,title,text")),
    Case(
        "banking77", "Ordinary, with a few copies across splits", banking, mild=("near_duplicates",)
    ),
]
_SOURCE = ("size", "file_metadata")
_COPIES = ("duplicates", "near_duplicates")
# Their truth was written down before they were first audited.
FURTHER = [
    Case("covid_xray", "One class has its own source", as_it_lies("covid_xray"), _SOURCE),
    Case(
        "brain_tumour_mri",
        "The test split, and one class, have another source",
        as_it_lies("brain_tumour_mri"),
        (*_SOURCE, *_COPIES, "splits"),
    ),
    Case(
        "face_masks",
        "The masks are pasted on",
        as_it_lies("face_masks"),
        (*_SOURCE, *_COPIES, "marks"),
    ),
    Case("story_cloze", "The endings alone", as_it_lies("story_cloze"), ("choices_only",)),
    Case("newsgroups_headers", "The headers", as_it_lies("newsgroups_headers"), ("giveaway",)),
    Case("sick", "Negation and overlap", as_it_lies("sick"), (*_HYPOTHESIS, "surface")),
    Case("kannada_mnist", "Ordinary", as_it_lies("kannada_mnist")),
    Case("cifar10", "Ordinary", as_it_lies("cifar10")),
    Case("tiny_imagenet", "Ordinary", as_it_lies("tiny_imagenet")),
    Case("flowers", "Ordinary", as_it_lies("flowers")),
    Case("cats_dogs", "Ordinary", as_it_lies("cats_dogs")),
    Case("sst2", "Ordinary", as_it_lies("sst2")),
    Case("bbc_news", "Ordinary", as_it_lies("bbc_news")),
    Case("clinc", "Ordinary", as_it_lies("clinc")),
    Case("tweet_emotion", "Ordinary", as_it_lies("tweet_emotion")),
    Case("balanced_copa", "Each pair of options has both answers", as_it_lies("balanced_copa")),
    Case(
        "natural_images",
        "Each class has its own source",
        as_it_lies("natural_images"),
        ("border", "brightness", "sharpness", "noise", "marks", *_SOURCE),
    ),
    Case("clickbait", "Each class has its own publishers", as_it_lies("clickbait"), ("giveaway",)),
    Case("farstail", "The hypothesis alone", as_it_lies("farstail"), _HYPOTHESIS),
    Case("comve_b", "The options alone", as_it_lies("comve_b"), ("choices_only",)),
    Case("mstar", "The background", as_it_lies("mstar"), ("background", "border", "brightness")),
    Case(
        "eyes_open_closed",
        "Each class seems to have its own source",
        as_it_lies("eyes_open_closed"),
        ("border", "brightness", "sharpness", "noise", "kinds"),
    ),
    *(
        Case(name, "Ordinary", as_it_lies(name))
        for name in ("devanagari", "subj", "stackoverflow", "snips", "rte", "food101", "fer2013")
        + ("emnist_letters", "miniplaces", "arabic_letters", "bangla_digits", "biomedical")
        + ("dbpedia", "goemotions", "financial_phrasebank", "tweet_sentiment", "sgd_intents")
        + ("eurosat", "hoda_digits", "house_rooms", "sign_digits", "gtsrb")
        + ("thai_digits", "math_symbols", "blood_cells", "malaria", "solar_cells", "ants_bees")
        + ("star_galaxy", "hiragana", "rice", "neu_steel", "cola", "nusax_javanese", "mrpc")
        + HELD_OUT["images"]
        + HELD_OUT["texts"]
    ),
]
PLANTED = [
    Case("fashion_glyph", "A mark for each class", planted("fashion_mnist", "glyph"), _MARK),
    Case("mnist_one_class", "A mark on one class", planted("mnist", "one_class"), _MARK),
    Case("snli_order", "The order of two words", ordered_words, _HYPOTHESIS),
    Case("mnist_independent", "Marks dealt at random", planted("mnist", "independent")),
]


def audited(case: Case, data: Path, work: Path, suite: str) -> Outcome:
    source, run = work / "sources" / case.name, work / case.name
    for folder in (source, run):
        shutil.rmtree(folder, ignore_errors=True)
    source.mkdir(parents=True)
    command = ["run", *case.arguments(data, source), "--out", run, "--suite", suite]
    started = time.monotonic()
    done = subprocess.run([sys.executable, "-m", "audit", *command], capture_output=True, text=True)
    seconds = time.monotonic() - started
    (work / f"{case.name}.log").write_text(done.stdout + done.stderr)
    if done.returncode:
        return Outcome("not read" if done.returncode == BAD_INPUT else "failed", (), seconds)
    report = audit.load_report(run)
    checks = {one.id: one.check for one in report.findings}
    raised = [checks[one["finding"]] for one in report.to_dict()["causes"]]
    return Outcome(report.verdict, raised, seconds)


def is_right(case: Case, outcome: Outcome) -> bool:
    """A fault must be named first, and an ordinary set must pass."""
    if case.causes:
        return any(check in case.causes for check in outcome.raised[:1])
    mild = outcome.verdict == "suspect" and set(outcome.raised) <= set(case.mild)
    return mild or outcome.verdict == "none_found"


def table(title: str, outcomes: dict[Case, Outcome]) -> str:
    rows = [[title, "Truth", "Verdict", "First cause", "Right", "Time"], ["---"] * 6]
    rows += [
        [
            f"`{case.name}`",
            case.truth,
            one.verdict,
            "".join(f"`{check}`" for check in one.raised[:1]),
            "yes" if is_right(case, one) else "**no**",
            f"{one.seconds:.0f} s",
        ]
        for case, one in outcomes.items()
    ]
    faulty, ordinary = (
        [is_right(case, one) for case, one in outcomes.items() if bool(case.causes) == has_fault]
        for has_fault in (True, False)
    )
    return "".join(f"| {' | '.join(row)} |\n" for row in rows) + (
        f"\nFaults named first: {sum(faulty)} of {len(faulty)}. "
        f"Ordinary sets passed: {sum(ordinary)} of {len(ordinary)}.\n"
    )


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("data", type=Path)
    parser.add_argument("work", type=Path)
    parser.add_argument("cases", nargs="*")
    parser.add_argument("--suite", default="small")
    given = parser.parse_intermixed_args()
    if unknown := set(given.cases) - {case.name for case in REAL + FURTHER + PLANTED}:
        parser.error(f"there is no case {unknown.pop()!r}")
    if not (given.data / "snli").is_dir():
        parser.error(f"{given.data} does not hold the datasets that benchmarks/README.md lists")
    for title, cases in (("Real data", REAL), ("Further data", FURTHER), ("Planted cues", PLANTED)):
        outcomes = {}
        for case in cases:
            if cases is FURTHER and not (given.data / case.name).is_dir():
                print(f"{given.data} does not hold {case.name}", file=sys.stderr)
            elif case.name in (given.cases or [case.name]):
                print(f"Auditing {case.name}", file=sys.stderr, flush=True)
                outcomes[case] = audited(case, given.data, given.work, given.suite)
        if outcomes:
            print(table(title, outcomes), flush=True)


if __name__ == "__main__":
    main()
