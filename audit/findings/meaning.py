"""What a finding means for a test score."""

from audit.findings.finding import Figure, Finding
from audit.findings.tallies import share
from audit.findings.traits import Trait

_CHANCE_TOLERANCE = 0.01
UNSPLIT = (
    "A test split drawn from this data shares the cue, so its score can overstate what a model "
    "has learned."
)


def meaning_of(finding: Finding, trait: Trait, reference: Figure | None, items: bool) -> str:
    """Empty for a finding that has no accuracy.

    A headline may quote a few words of all that the finding's model read, so each gets its figure.
    """
    if finding.accuracy is None or finding.chance is None:
        return ""
    accuracy, whole = "accuracy" if items else "balanced accuracy", share(finding.accuracy)
    own, chance = trait.alone or (finding.accuracy, finding.chance)
    model = f"A model of {finding.view or 'this cue'}"
    # A thing in photos is scored for one class against the rest, so guessing does better there.
    easier = abs(chance - finding.chance) > _CHANCE_TOLERANCE
    guessing = f", where guessing gives {share(finding.chance)}" if easier else ""
    sentences = [
        f"{'This cue alone' if trait.alone else model} gives {share(own)} {accuracy}, where "
        f"guessing gives {share(chance)}.",
        f"{model} gives {whole}{guessing}." * (share(own) != whole),
        on_correlation(finding),
    ]
    for one in finding.classes[:1]:
        if one.status and one.strength > 2 * (finding.strength or 0):
            sentences.append(f"For {one.name!r} against the rest it gives {share(one.accuracy)}.")
    sentences.append(_for_a_test(finding))
    if reference and abs(reference.chance - finding.chance) < _CHANCE_TOLERANCE:
        sentences.append(
            f"The audit's best model of the whole input has {share(reference.accuracy)}."
        )
    return " ".join(filter(None, sentences))


def on_correlation(finding: Finding) -> str:
    if finding.correlation is None:
        return ""
    return f"Its guesses have a rank correlation of {finding.correlation:.2f} with the label."


def _for_a_test(finding: Finding) -> str:
    if not finding.splits:
        return UNSPLIT
    split = finding.splits[-1]
    there = f"On the {split.name} split it gives {share(split.accuracy)}"
    high = (split.interval[1] - split.chance) / max(1 - split.chance, 1e-9)
    if abs(split.chance - (finding.chance or 0)) > _CHANCE_TOLERANCE:
        return f"{there}, where guessing gives {share(split.chance)}."
    if high < (finding.strength or 0) / 2:
        return f"{there}, so a model that leans on the cue will do worse there than in training."
    if split.interval[0] <= split.chance:
        return f"{there}, which may be chance."
    return f"{there}, so a score there can overstate what a model has learned."
