"""Counts each headline again, as a reader would, with none of the audit's own counting.

Where the words say enough, the rows that have the cue are found in the source. A measure such as
"the noise in flat areas" cannot be read from its name, so the rows that the run lists are taken.
"""

import re
import unicodedata
from collections.abc import Callable

import numpy as np
import pandas

import audit

_RATE = r"(under 0\.1|over 99\.9|[\d.]+)%"
_HABITS: dict[str, Callable[[str], bool]] = {
    "whitespace at the start": lambda text: text != text.lstrip(),
    "whitespace at the end": lambda text: text != text.rstrip(),
    "a double space": lambda text: "  " in text.strip(),
    "a line break": lambda text: "\n" in text.strip(),
    "a small first letter": lambda text: text.strip()[0].islower(),
    "writing all in small letters": str.islower,
    "writing all in capitals": str.isupper,
    "an end without a mark": lambda text: text.strip()[-1].isalnum(),
}
_MEASURES: dict[str, Callable[[dict], float]] = {
    "the height": lambda row: row["image"].shape[0],
    "the width": lambda row: row["image"].shape[1],
    "the mean brightness (without any plain ground)": lambda row: _subject(row["image"]).mean(),
    "the number of characters": lambda row: len(_text_of(row, "").strip()),
}


def recounted(rows: list[dict], run, report: audit.Report) -> list[dict]:
    """For each cause: where its rows came from, and the stated and the counted figures."""
    source = pandas.DataFrame(rows, [f"rows:{n + 1}" for n in range(len(rows))])
    source = source[report.rows_frame()["skipped"].isna().reindex(source.index)]
    source["split"] = source.get("split", "train")
    listed = pandas.read_parquet(run / "explorer.parquet").set_index("id")
    found = []
    for cause in report.to_dict()["causes"]:
        by, stated, counted = _figures(cause, source, listed, report.evidence())
        holds = all(abs(_number(a) - b) <= 0.501 for a, b in zip(stated, counted, strict=True))
        found.append({"headline": cause["headline"], "by": by, "holds": holds, "counted": counted})
    return found


def _number(stated: str) -> float:
    return float(stated.split()[-1].replace(",", ""))


def _figures(cause: dict, source, listed, evidence) -> tuple[str, tuple, list[float]]:
    headline, name = cause["headline"], cause["finding"]
    if leak := re.search(r"split repeats earlier rows: (\S+) of its (\S+) rows", headline):
        test = source.index[source["split"] == "test"]
        return "listed", leak.groups(), [float(listed[f"has:{name}"][test].sum()), len(test)]
    if told := re.search(f"in {_RATE} of the (test|train)\\w* rows, and in {_RATE}", headline):
        has = listed[f"has:{name}"].dropna().astype(bool)
        own = source["split"][has.index] == told[2]
        return "listed", (told[1], told[3]), [100 * has[own].mean(), 100 * has[~own].mean()]
    rows = source[source["split"] == ("test" if "@split=" in name else "train")]
    labels = rows["label"].astype(str) if "label" in rows else None
    if told := re.search(rf"points to '(.*)' in {_RATE} of that class, and in {_RATE}", headline):
        scored = evidence[evidence["finding"] == name].set_index("id")
        classes = source["split"] if name.startswith("splits") else labels
        has, own = scored["points_to"] == told[1], classes[scored.index] == told[1]
        return "listed", told.groups()[1:], [100 * has[own].mean(), 100 * has[~own].mean()]
    in_text = _in_text(headline)
    if in_text and (told := re.search(f"{_RATE} of the right options, and {_RATE}", headline)):
        has = np.array([list(map(in_text, one)) for one in rows["choices"]])
        right = np.eye(has.shape[1], dtype=bool)[rows["answer"].map("ABCD".index)]
        return "source", told.groups(), [100 * has[right].mean(), 100 * has[~right].mean()]
    if test := _in_row(headline, in_text):
        by, has = "source", rows.apply(test, axis=1)
    elif f"has:{name}" in listed:
        by, has = "listed", listed[f"has:{name}"][rows.index].dropna().astype(bool)
    else:
        return "nowhere", (), []
    if told := re.search(f"in {_RATE} of the items", headline):
        return by, told.groups(), [100 * has.mean()]
    if told := re.search(f"in {_RATE} of the class '(.*)', and in {_RATE} of the other", headline):
        own = labels[has.index] == told[2]
        return by, (told[1], told[3]), [100 * has[own].mean(), 100 * has[~own].mean()]
    if told := re.search(
        f"in {_RATE}.* of each of the classes (.*), and in [a-z ]*?{_RATE}", headline
    ):
        rates, named = 100 * has.groupby(labels).mean(), re.findall("'(.*?)'", told[2])
        return by, (told[1], told[3]), [rates[named].min(), rates.drop(named).max()]
    return "nowhere", (), []


def _text_of(row, headline: str) -> str:
    return (
        row["text"] if "text" in row else row["premise" if "premise" in headline else "hypothesis"]
    )


def _in_text(headline: str) -> Callable[[str], bool] | None:
    if habit := next((one for one in _HABITS if f" {one}: it " in headline), None):
        return _HABITS[habit]
    quoted = [
        re.sub(r"\[([a-z -]+ space|space)\]", lambda name: unicodedata.lookup(name[1]), one)
        for one in re.findall('"(.+?)"', headline)
    ]
    if not quoted or "of the shape" in headline:
        return None
    if '" at the start' in headline:
        return lambda text: text.strip().startswith(quoted[0])
    if '" at the end' in headline:
        return lambda text: text.strip().endswith(quoted[0])
    if all(map(str.isalnum, quoted)):
        return lambda text: any(
            one in re.findall(r"\w+(?:['\u2019]\w+)*", text.lower()) for one in quoted
        )
    pattern = re.escape(quoted[0]).replace("\u27e8number\u27e9", r"\d+")
    return lambda text: bool(re.search(pattern, text))


def _in_row(headline: str, in_text: Callable[[str], bool] | None) -> Callable | None:
    if in_text:
        return lambda row: in_text(_text_of(row, headline)) != ("it is missing" in headline)
    told = re.search(
        r": (the [a-z ()]+) is ([\d.,]+)(?: (or less|or more)| to ([\d.,]+))? in ", headline
    )
    if told and told[1] in _MEASURES:
        low = -np.inf if told[3] == "or less" else _number(told[2])
        high = np.inf if told[3] == "or more" else _number(told[4] or told[2])
        return lambda row: low <= _as_printed(_MEASURES[told[1]](row)) <= high
    if told := re.search(r"the (long|short)e(?:r|st) answer wins", headline):
        sign = 1 if told[1] == "long" else -1
        return lambda row: _wins([sign * len(one) for one in row["choices"]], row["answer"])
    return None


def _subject(image: np.ndarray) -> np.ndarray:
    grey = image.mean(axis=2)
    ground = np.median(edge := np.r_[grey[0], grey[-1], grey[:, 0], grey[:, -1]])
    return grey[abs(grey - ground) > 4] if np.mean(abs(edge - ground) <= 4) >= 0.5 else grey


def _as_printed(value: float) -> float:
    return round(value) if value >= 100 else float(f"{value:.3g}")


def _wins(sizes: list[int], answer: str) -> bool:
    own = sizes.pop("ABCD".index(answer))
    return own > max(sizes)
