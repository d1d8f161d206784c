"""Scores the finished cases. An alarm is a status of suspect or shortcut."""

import json
from collections import defaultdict
from dataclasses import replace
from pathlib import Path

import numpy as np

from benchmarks.detection.cases import CALIBRATION, ITEM_BASES, NAMES, Case

KNOWN = "metadata:cue"
LEVELS = {"suspect": 1, "shortcut": 2}
# Datalab's properties, as the checks that they stand for.
DATALAB = {
    "dark": "brightness",
    "light": "brightness",
    "blurry": "sharpness",
    "grayscale": "colour",
}


def load(folder: Path) -> dict[Case, dict]:
    results = [json.loads(file.read_text()) for file in sorted(folder.glob("*.json"))]
    return {Case(**one["case"]): one for one in results}


def risen(result: dict, beside: dict) -> dict[str, str]:
    """Each finding whose status is higher than in `beside`, with that status."""

    def level(findings: dict, name: str) -> int:
        return LEVELS.get(findings.get(name, {}).get("status"), 0)

    own, other = result["findings"], beside["findings"]
    return {n: own[n]["status"] for n in own if n != KNOWN and level(own, n) > level(other, n)}


def scored(case: Case, results: dict[Case, dict]) -> dict[str, bool]:
    own, control = results[case]["findings"], results[case.control]["findings"]
    checks = {own[name]["check"] for name in risen(results[case], results[case.control])}
    stronger = {
        one["check"]
        for name, one in own.items()
        if one["status"] in LEVELS
        and (one["strength"] or 0) - (control.get(name, {}).get("strength") or 0) >= 0.2
    }
    return {
        "detected": bool(checks),
        "named": all(checks & right for right in NAMES[case.cue]),
        "stronger": all((checks | stronger) & right for right in NAMES[case.cue]),
    }


def rightly_caused(case: Case, results: dict[Case, dict]) -> bool:
    """Each cue leads one cause, and there is no other. The base's own causes are set aside."""
    result, base = results[case], results[replace(case.unplanted, second=None)]
    rights = [NAMES[one][0] for one in (case.cue, case.second) if one]
    leaders = [one.partition(":")[0] for one in result["causes"]]
    own = {one.partition(":")[0] for one in base["causes"]} - set().union(*rights)
    leaders = [one for one in leaders if one not in own]
    return len(leaders) == len(rights) and all(set(leaders) & right for right in rights)


def _causes(results: dict[Case, dict]) -> str:
    groups: dict[str, list[bool]] = defaultdict(list)
    for case in results:
        if case.agreement and len(NAMES[case.cue]) == 1:
            title = "Two independent cues" if case.second else f"One cue: {case.kind.lower()}"
            for name in (title, *["**One cue, all cases**"] * (not case.second)):
                groups[name].append(rightly_caused(case, results))
    rows = [[title, _rate(groups[title])] for title in sorted(groups)]
    return _table(["Cases", "One cause for each cue, led by the right check"], rows)


def _rate(flags: list[bool]) -> str:
    return f"{np.mean(flags):.0%} ({sum(flags)}/{len(flags)})" if flags else ""


def _table(header: list[str], rows: list[list[str]]) -> str:
    return (
        "\n".join(f"| {' | '.join(row)} |" for row in [header, ["---"] * len(header), *rows]) + "\n"
    )


def _detection(results: dict[Case, dict]) -> str:
    planted = {c: scored(c, results) for c in results if c.agreement and c.control in results}
    groups: dict[str, list[Case]] = defaultdict(list)
    strong = [case for case in planted if case.agreement >= 90]
    groups["**90% or more, cues not used for calibration**"] = [
        c for c in strong if c.cue not in CALIBRATION
    ]
    groups["90% or more, calibration cues"] = [c for c in strong if c.cue in CALIBRATION]
    for case in sorted(planted, key=lambda case: -case.agreement):
        groups[f"{case.agreement}% agreement"].append(case)
    for case in strong:
        groups[case.kind].append(case)
    for cue in NAMES:
        groups[f"`{cue}`" + " (calibration)" * (cue in CALIBRATION)] = [
            c for c in strong if c.cue == cue
        ]
    rows = []
    for title, cases in filter(lambda group: group[1], groups.items()):
        overlaps = [results[c]["marks"] for c in cases if results[c].get("marks", [0, 0])[1]]
        located = "{:.2f}, {:.2f}".format(*np.mean(overlaps, axis=0)) if overlaps else ""
        rates = [
            _rate([planted[c][what] for c in cases]) for what in ("detected", "named", "stronger")
        ]
        rows.append([title, *rates, located])
    return _table(
        ["Cases", "Detected", "Named", "Named, or 0.2 stronger", "Boxes: precision, recall"], rows
    )


def _alarms(results: dict[Case, dict]) -> str:
    controls = [c for c in results if c.cue and not c.agreement and c.unplanted in results]
    alarms = [set(risen(results[c], results[c.unplanted]).values()) for c in controls]
    covered = []
    for case, result in results.items():
        if case.base in ITEM_BASES:
            continue
        known = result["findings"][KNOWN]
        truth = case.agreement / 100 if case.agreement else known["chance"]
        covered.append(known["interval"][0] <= truth <= known["interval"][1] + 1e-9)
    bases = [results[c]["findings"] for c in results if not c.cue]
    rows = [
        ["Controls with a false `shortcut`", _rate(["shortcut" in one for one in alarms])],
        ["Controls with a false `suspect`", _rate(["suspect" in one for one in alarms])],
        [
            "Unplanted bases with any `shortcut`",
            _rate([any(f["status"] == "shortcut" for f in one.values()) for one in bases]),
        ],
        ["95% intervals that cover the truth", _rate(covered)],
    ]
    return _table(["Measure", "Rate"], rows)


def _datalab(results: dict[Case, dict], ours: dict[Case, dict]) -> str:
    def new(case: Case, beside: Case) -> set[str]:
        return set(results[case]["flagged"]) - set(results[beside]["flagged"])

    planted = [c for c in results if c.agreement and c.control in results and c in ours]
    controls = [c.control for c in planted]
    named = [
        all({DATALAB.get(one) for one in new(c, c.control)} & right for right in NAMES[c.cue])
        for c in planted
    ]
    rows = [
        [
            "Datalab",
            _rate([bool(new(c, c.control)) for c in planted]),
            _rate(named),
            _rate([bool(new(c, c.unplanted)) for c in controls]),
        ],
        [
            "shortcut-audit",
            *(_rate([scored(c, ours)[what] for c in planted]) for what in ("detected", "named")),
            _rate([bool(risen(ours[c], ours[c.unplanted])) for c in controls]),
        ],
    ]
    return _table(["Tool", "Detected", "Named", "False alarms"], rows)


def _hulls(results: dict[Case, dict]) -> str:
    def cell(result: dict, name: str) -> str:
        status = f"`{result[f'{name} status']}`; " if f"{name} status" in result else ""
        return status + ("{:.2f}, {:.2f}".format(*result[name]) if name in result else "no hull")

    rows = [
        [f"{c.base}, `{c.cue}`, {f'{c.agreement}%' if c.agreement else 'control'}"]
        + [cell(results[c], name) for name in ("auto", "hirescam", "single")]
        for c in results
    ]
    return _table(["Case", "Hull", "HiResCAM only", "One model, on average"], rows)


def markdown(work: Path) -> str:
    ours, theirs, hulls = (load(work / name) for name in ("probes", "datalab", "hull"))
    parts = [_detection(ours), _alarms(ours), _causes(ours)] if ours else []
    parts += [_datalab(theirs, ours)] if theirs else []
    return "\n".join(parts + ([_hulls(hulls)] if hulls else []))
