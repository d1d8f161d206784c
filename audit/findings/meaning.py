"""What a finding means for a test score."""

from audit.findings.finding import Figure, Finding
from audit.findings.traits import share

_CHANCE_TOLERANCE = 0.01


def meaning_of(finding: Finding, reference: Figure | None, items: bool) -> str:
    """Empty for a finding that has no accuracy."""
    if finding.accuracy is None or finding.chance is None:
        return ""
    accuracy = "accuracy" if items else "balanced accuracy"
    sentences = [
        f"This cue alone gives {share(finding.accuracy)} {accuracy}, where guessing gives "
        f"{share(finding.chance)}."
    ]
    sentences += filter(None, [on_correlation(finding)])
    for one in finding.classes[:1]:
        if one.status and one.strength > 2 * (finding.strength or 0):
            sentences.append(f"For {one.name!r} against the rest it gives {share(one.accuracy)}.")
    if reference and abs(reference.chance - finding.chance) < _CHANCE_TOLERANCE:
        sentences.append(
            f"The audit's best model of the whole input has {share(reference.accuracy)}."
        )
    return " ".join([*sentences, _for_a_test(finding)])


def on_correlation(finding: Finding) -> str:
    if finding.correlation is None:
        return ""
    return f"Its guesses have a rank correlation of {finding.correlation:.2f} with the label."


def _for_a_test(finding: Finding) -> str:
    overstated = "can overstate what a model has learned"
    if not finding.splits:
        return f"A test split drawn from this data shares the cue, so its score {overstated}."
    split = finding.splits[-1]
    there = f"On the {split.name} split the cue gives {share(split.accuracy)}"
    high = (split.interval[1] - split.chance) / max(1 - split.chance, 1e-9)
    if abs(split.chance - (finding.chance or 0)) > _CHANCE_TOLERANCE:
        return f"{there}, where guessing gives {share(split.chance)}."
    if high < (finding.strength or 0) / 2:
        return f"{there}, so a model that leans on it will do worse there than in training."
    if split.interval[0] <= split.chance:
        return f"{there}, which may be chance."
    return f"{there}, so a score there {overstated}."
