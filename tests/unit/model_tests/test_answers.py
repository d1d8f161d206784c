"""The parts of `stress` that need no Ray, against known answers."""

import json

import numpy as np
import pytest
import safetensors.torch
import timm
import torch
from torch import nn

from audit import InputError
from audit.checks.handles.base import DISPLACED, Sample
from audit.checks.handles.images import Background, Region, Thing
from audit.checks.handles.texts import Words
from audit.data.task import TASKS
from audit.findings.finding import Finding
from audit.model_tests import rates
from audit.model_tests.answers import all_tested
from audit.model_tests.cases import paired
from audit.model_tests.effects import Edited
from audit.model_tests.explaining import explain
from audit.model_tests.gaps import Scored
from audit.model_tests.labels import Matching, likelier_order
from audit.model_tests.models import UserModel
from audit.model_tests.predictions import read_predictions, spread_over
from audit.model_tests.request import request_of
from audit.report.wording import stress_outcome
from tests.datasets import CUES, noise_images, pairs

NLI = ["contradiction", "entailment", "neutral"]
FINDING = Finding(id="marks", check="marks", status="shortcut", summary="")


def answer_of(finding, scored, sides, edited):
    sides, edited = ({} if one is None else {finding.id: one} for one in (sides, edited))
    return all_tested([finding], {finding.id: finding.id}, scored, sides, edited)[0]


def test_outputs_are_matched_by_name():
    assert Matching(NLI, None).of_outputs(3, ["ENTAILMENT", "Neutral", "contradiction"]) == [
        *NLI[1:], NLI[0]
    ]  # fmt: skip
    folded = Matching(["entailment", "not_entailment"], None)
    assert folded.of_scores(np.array([[0.3, 0.4, 0.3], [0.6, 0.2, 0.2]]), NLI) == folded.classes
    imagenet = ["tench, Tinca tinca", "toaster", "golf ball"]
    assert Matching(["golf_ball", "tench"], None).of_scores(np.array([[1, 9, 2]]), imagenet) == [
        "golf_ball"
    ]
    by_synonym = Matching(["fish", "ball"], "Tinca tinca=fish, golf ball=ball")
    assert by_synonym.of_outputs(3, imagenet) == ["fish", None, "ball"]
    assert by_synonym.of_names(imagenet[:1]) == ["fish"]


@pytest.mark.parametrize(
    "given",
    ["b, <=5", ["b", "<=5"], "LABEL_0=b,LABEL_1=<=5", "1=<=5,0=b", {0: "b", "LABEL_1": "<=5"}],
)
def test_every_spelling_of_a_mapping(given):
    matching = Matching(["<=5", "b"], given)
    assert matching.of_outputs(2, ["LABEL_0", "LABEL_1"]) == ["b", "<=5"]
    assert matching.of_names(["0", "LABEL_1", "b"]) == ["b", "<=5", "b"]


@pytest.mark.parametrize("classes", [NLI, ["0", "1", "2"]])
@pytest.mark.parametrize("own", [None, ["LABEL_0", "LABEL_1", "LABEL_2"]])
def test_position_is_never_enough(classes, own):
    with pytest.raises(InputError, match=r"LABEL_0.*a mapping is needed"):
        Matching(classes, None).of_outputs(3, own)


def test_a_wrong_order_is_noticed():
    labels = np.arange(300) % 3
    assert "67 points higher" in likelier_order(labels, np.array([1, 0, 2])[labels], NLI)
    assert likelier_order(labels, np.random.default_rng(0).integers(3, size=300), NLI) is None


@pytest.mark.parametrize(
    ("name", "content"),
    [
        ("a.csv", "\ufeffid,label,prediction\r\nx,neutral,Entailment \r\n7,neutral,neutral\r\n"),
        ("a.txt", "pairID;gold_label\nx;entailment\n7;neutral\n"),
        ("a.tsv", "id\tneutral\tentailment\tcontradiction\nx\t0\t.9\t.1\n7\t2\t-1\t0\n"),
        ("a.jsonl", '{"id": "x", "pred": "entailment"}\n{"id": 7, "pred": "neutral"}\n'),
    ],
)
def test_files_of_predictions(tmp_path, name, content):
    (tmp_path / name).write_bytes(content.encode())
    found = read_predictions(str(tmp_path / name), Matching(NLI, None), "utf-8")
    assert found == {"x": "entailment", "7": "neutral"}


@pytest.mark.parametrize(
    ("content", "cause"),
    [
        ("id,prediction\nx,0\n", "a mapping is needed"),
        ("id,prediction\nx,neutral\nx,entailment\n", "differing predictions for 'x'"),
        ("id,prediction\nx,\n", "row 1 lacks"),
        ("id,label,guess\nx,neutral,neutral\n", "no column of predictions"),
        ("prediction\nneutral\n", "no column of ids"),
    ],
)
def test_unclear_predictions_are_refused(tmp_path, content, cause):
    (tmp_path / "a.csv").write_text(content)
    with pytest.raises(InputError, match=cause):
        read_predictions(str(tmp_path / "a.csv"), Matching(NLI, None), "utf-8")


def test_an_id_of_two_splits_is_refused():
    sets = {"training": ["1", "2"], "test": ["test/2", "test/3"]}
    answers, strangers = spread_over({"3": "a", "9": "a"}, sets)
    assert (list(answers["test"]), strangers) == ([None, "a"], 1)
    with pytest.raises(InputError, match="could be a row of training or of test"):
        spread_over({"2": "a"}, sets)


def test_intervals_cover_the_truth_when_rows_come_in_groups():
    random, groups, covered = np.random.default_rng(0), np.arange(400) // 4, []
    for _ in range(400):
        first, second = (np.repeat(random.random(100) < p, 4).astype(float) for p in (0.8, 0.6))
        one, other = rates.rate(first, groups), rates.rate(second, groups)
        found = [one, rates.difference(one, other), rates.mean(first - second, groups)]
        covered.append(
            [
                r.interval[0] <= t <= r.interval[1]
                for r, t in zip(found, (0.8, 0.2, 0.2), strict=True)
            ]
        )
    assert all(0.93 <= share <= 0.99 for share in np.mean(covered, axis=0))


def test_words_are_edited_and_the_rest_is_left_alone():
    handle = Words("", ("nobody", "outside"))
    own, donor = Sample("a", ("P.", "Nobody isn't here.")), Sample("b", ("Q.", "Go outside"))
    assert handle.apply(("removed", None), own, None) == ("P.", "isn't here.")
    assert handle.apply(("swapped", None), own, donor) == ("P.", "outside isn't here.")
    assert handle.apply(("swapped", None), Sample("c", ("A dog",)), donor) == ("A outside dog",)
    assert "Nobody" in handle.apply(("removed", DISPLACED), own, None)[1]


def test_a_swapped_background_spares_the_object_and_leaves_the_donors_out():
    def scene(ground, at, side):
        inside = np.zeros((side, side), dtype=bool)
        inside[at : at + side // 4, at : at + side // 4] = True
        return Sample("", np.dstack([np.where(inside, 255, ground).astype(np.uint8)] * 3), inside)

    own, handle = scene(10, 0, 16), Background("", lambda one: ~one.inside, (0, 0, 0))
    swapped = handle.apply(("swapped", None), own, scene(90, 8, 16))
    assert np.array_equal(swapped, scene(90, 0, 16).content)


def test_a_rough_outline_leaves_no_rim_of_the_old_background():
    def scene(ground):
        pixels = np.random.default_rng(0).integers(-9, 9, (224, 224, 3)) + ground
        pixels[70:150, 70:150] += np.subtract((200, 40, 40), ground)
        return Sample(str(ground), pixels.astype(np.uint8))

    rough = np.pad(np.ones((8, 8), bool), 4)
    handle = Background("", lambda _: ~rough, (0, 0, 0), rough=True)
    own, donor = scene((30, 160, 30)), scene((30, 30, 160))
    swapped = handle.apply(("swapped", None), own, donor)
    green = np.argwhere(swapped[..., 1] > 120)  # the rough outline has a rim of 14 pixels
    assert (np.abs(green - 109.5) < 42).all()
    assert np.array_equal(swapped[72:148, 72:148], own.content[72:148, 72:148])


def test_a_things_control_hides_the_same_pixels_without_the_thing():
    place = np.pad(np.ones((2, 2), bool), 7)
    own = Sample("own", np.zeros((16, 16, 3), np.uint8))
    donor = Sample("donor", np.dstack([np.where(place, 255, 9).astype(np.uint8)] * 3))
    handle = Thing("", lambda one: place & (one.id == "donor"), (0, 0, 0))
    swapped, control = (handle.apply(("swapped", one), own, donor) for one in (None, DISPLACED))
    assert np.array_equal(swapped[..., 0], 255 * place)
    assert np.array_equal(control[..., 0], 9 * place)


def answer(model, classes=4, marked=4, test_has_cue=True, rows=600):
    """The top left pixel holds the cue, and the rest of the image the class."""
    labels, region = np.arange(2 * rows) % classes, np.arange(16).reshape(4, 4) == 0
    images = np.repeat(labels + 1, 48).reshape(-1, 4, 4, 3).astype(np.uint8)
    images[(labels >= marked) | ((np.arange(2 * rows) < rows) & (not test_has_cue)), 0, 0] = 0
    seen = {row: Sample(str(row), one) for row, one in enumerate(images)}
    handle = Region("it", lambda _: region, (0, 0, 0), lambda one: one.content[0, 0, 0] > 0)
    scored = np.arange(rows)
    pairing = paired(handle, seen, labels, scored, scored + rows, 0)
    predicted = {
        variant: np.array([
            model(handle.apply(variant, seen[row], seen.get(donor))[..., 0].astype(int)) - 1
            for row, donor in enumerate(pairing.donors(variant)[0])
        ])[None]
        for variant in handle.variants
    }  # fmt: skip
    plain = np.array([model(one[..., 0].astype(int)) - 1 for one in images[:rows]])
    able = (plain == labels[:rows]).mean() > 2 / classes
    given = Scored(labels[:rows], plain, scored, list(map(str, range(classes))), able, False)
    return answer_of(FINDING, given, None, Edited(handle, pairing, predicted)).answer


def honest(image):
    return np.bincount(image.ravel()).argmax()


def leaning(image):
    return image[0, 0] or honest(image)


@pytest.mark.parametrize(
    "data", [{}, {"classes": 30, "marked": 1, "rows": 900}, {"test_has_cue": False}], ids=str
)
def test_a_model_that_reads_the_cue_relies_and_one_that_ignores_it_does_not(data):
    assert (answer(leaning, **data), answer(honest, **data)) == ("relies", "does_not")


def test_a_model_that_a_blank_confuses_does_not_rely_on_what_was_there():
    assert answer(lambda image: honest(image) if image[0, 0] else 1) == "does_not"


def test_weak_evidence_clears_no_model():
    def confused(image):
        return honest(image) if image[0, 0] in (0, honest(image)) else 1 + (honest(image) + 1) % 4

    assert answer(lambda image: 1) == "cannot_tell"
    assert answer(honest, rows=24) == "cannot_tell"
    assert answer(confused) == "cannot_tell"


def test_without_edits_a_gap_is_only_a_gap():
    labels, sides = np.arange(3000) % 3, np.where(np.arange(3000) < 600, -1, 1)

    def answered(right_when_misled, right_otherwise=0.9, seen=False):
        chances = np.where(sides < 0, right_when_misled, right_otherwise)
        right = np.random.default_rng(0).random(3000) < chances
        given = Scored(
            labels, np.where(right, labels, (labels + 1) % 3), np.arange(3000), NLI, True, seen
        )
        return stress_outcome(answer_of(FINDING, given, sides, None))

    assert [answered(one) for one in (0, 0.3, 0.75, 0.9)] == ["gap", "gap", "gap", "does_not"]
    assert (answered(1, 1), answered(1, 1, seen=True)) == ("does_not", "cannot_tell")


@pytest.mark.parametrize("complete", [True, False])
def test_a_gap_does_not_overrule_edits_that_changed_nothing(complete):
    labels, rows = np.arange(3000) % 3, np.arange(3000)
    predicted = np.where(rows < 600, (labels + 1) % 3, labels)  # hard rows, whatever their cue
    handle = Region("it", lambda _: np.ones((1, 1), bool), (0, 0, 0), complete=complete)
    seen = {row: Sample(str(row), np.zeros((1, 1, 3), np.uint8)) for row in rows}
    pairing = paired(handle, seen, labels, rows, rows, 0)
    edited = Edited(handle, pairing, dict.fromkeys(handle.variants, predicted[None]))
    given = Scored(labels, predicted, rows, NLI, True, False)
    found = answer_of(FINDING, given, np.where(rows < 600, -1, 1), edited)
    assert (found.gap.value, found.answer) == (1, "cannot_tell")


def test_a_gap_names_the_causes_that_mislead_on_the_same_rows():
    random, labels = np.random.default_rng(0), np.arange(3000) % 3
    mark, second, chance = random.random((3, 3000)) < 0.15
    misled = {"echo": mark | chance, "marks": mark, "second": second, "member": second}
    findings = [FINDING.model_copy(update={"id": name}) for name in misled]
    sides = {name: np.where(rows, -1, 1) for name, rows in misled.items()}
    scored = Scored(labels, (labels + (mark | second)) % 3, np.arange(3000), NLI, True, False)
    found = all_tested(
        findings, {one: one for one in misled} | {"member": "second"}, scored, sides, {}
    )
    assert {one.answer for one in found} == {"cannot_tell"}
    named = [["echo", "marks"], ["marks", "echo"], ["second"], ["second"]]
    assert [one.gap_causes for one in found] == named
    assert "could come from echo, or from marks, or from rows" in found[0].summary


def test_changed_meaning_is_not_taken_for_reliance():
    """A reader that is right on every real row, and whose answer an inserted word can change."""
    labels, cues = np.arange(900) % 3, (np.arange(900) + (np.arange(900) < 150)) % 3
    seen = {
        n: Sample(str(n), (f"{row['hypothesis']} {CUES[cues[n]]}",))
        for n, row in enumerate(pairs(900))
    }
    handle, rows = Words("", CUES), np.arange(900)
    pairing = paired(handle, seen, labels, rows, rows[150:], 0)
    predicted = dict.fromkeys(handle.variants, labels[None]) | {
        ("swapped", None): labels[pairing.other]
    }
    edited, sides = (
        Edited(handle, pairing, predicted),
        np.where(cues == labels, 1, -1),
    )
    for answers, expected in ((labels, "cannot_tell"), (cues, "relies")):
        assert (
            answer_of(
                FINDING, Scored(labels, answers, rows, NLI, True, False), sides, edited
            ).answer
            == expected
        )


def loaded(
    model, kind="image", classes=("a", "b", "c"), labels=None, weights=None, preprocess=None
):
    request = request_of(model, weights, preprocess, None, labels, None, None, None)
    return UserModel(request, TASKS[kind], Matching(classes, labels))


def test_a_timm_model_answers_alike_however_it_is_given(tmp_path):
    torch.manual_seed(0)
    module = timm.create_model("test_resnet", num_classes=3).eval()
    prepare = timm.data.create_transform(**timm.data.resolve_model_data_config(module))
    images = [one // (n % 5 + 1) for n, one in enumerate(noise_images(12, 20))]
    with torch.no_grad():
        logits = module(torch.stack([prepare(loaded(len).sample_of(one)) for one in images]))
        module.fc.bias -= logits.mean(dim=0)
    expected = ["cab"[one] for one in (logits - logits.mean(dim=0)).argmax(dim=1)]
    assert len(set(expected)) > 1
    timm.models.save_for_hf(module, tmp_path, {"label_names": list("cab")}, safe_serialization=True)
    weights, order = tmp_path / "model.safetensors", "c,a,b"
    (tmp_path / "own.py").write_text(
        "import timm\nbuild = lambda n: timm.create_model('test_resnet', num_classes=n)"
    )
    for model in (
        loaded(tmp_path),
        loaded("test_resnet", weights=weights, labels=order),
        loaded(f"{tmp_path}/own.py:build", weights=weights, labels=order, preprocess=prepare),
        loaded(module, labels=order, preprocess=prepare),
    ):
        assert model.answers(images) == expected
    safetensors.torch.save_file({"fc.bias": module.fc.bias}, weights)
    with pytest.raises(InputError, match="does not fit"):
        loaded("test_resnet", weights=weights, labels=order)


def test_an_untrained_head_is_refused():
    with pytest.raises(InputError, match="no trained classifier"):
        loaded("google/bert_uncased_L-2_H-128_A-2", "text", ("a", "b"), "a,b")


@pytest.mark.parametrize(
    "output",
    [
        ["b"],
        np.array(["b"]),
        [{"a": 0.1, "b": 0.9}],
        [[{"label": "a", "score": 0}, {"label": "b", "score": 1}]],
    ],
)
def test_a_function_may_answer_with_names(output):
    assert loaded(lambda texts: output, "text").answers([("x",)]) == ["b"]


@pytest.mark.parametrize("output", [[0.3], [[np.nan, 1, 2]], []])
def test_answers_that_name_no_class_are_refused(output):
    with pytest.raises(InputError, match="The model gave"):
        loaded(lambda texts: output, "text", labels="a,b,c").answers([("x",)])


def test_attribution_follows_the_models_own_cropping():
    module = nn.Sequential(nn.Flatten(), nn.Linear(3 * 64, 3, bias=False))
    module[1].weight.data.zero_()[0, 0] = 1  # the crop's first pixel, which is (4, 4)

    def prepare(image):
        return torch.tensor(np.asarray(image)[4:12, 4:12]).permute(2, 0, 1) / 128 - 1

    masks = [np.arange(256).reshape(16, 16) == at for at in (4 * 16 + 4, 0)]
    model, black = loaded(module, labels="a,b,c", preprocess=prepare), np.zeros((8, 8, 3), np.uint8)
    found = explain(model, np.full((16, 16, 3), 255, np.uint8), masks, black)
    assert (found.shares, found.extents) == ([1, 0], [1 / 64, 0])


def test_requests_that_cannot_work_say_why(tmp_path):
    (tmp_path / "config.json").write_text(json.dumps({"id2label": {"0": "a"}}))
    for arguments, cause in (
        ({"model": None}, "either --model or --predictions"),
        ({"model": "best.pt"}, "safetensors"),
        ({"model": "resnet18", "weights": "w.safetensors"}, "never matched by position"),
        ({"model": tmp_path, "preprocess": len}, "its own preprocessing"),
        ({"model": 3}, "cannot be called"),
    ):
        with pytest.raises(InputError, match=cause):
            loaded(**arguments)
