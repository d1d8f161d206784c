import pytest

from audit import InputError
from audit.checks import require_known_checks
from audit.downloads import require
from audit.images.modality import Images
from audit.settings import ModelSettings, resolve_settings
from audit.text.modality import Texts


def test_flags_win_over_the_file_and_the_file_over_defaults(tmp_path):
    file = tmp_path / "audit.toml"
    file.write_text('\ufeffseed = 3\nsuite = "probes"\n[data]\nlabel = "y"\ngroup = "site"\n')
    settings = resolve_settings(file, seed=0, label="gold", suite=None)
    assert (settings.seed, settings.suite) == (0, "probes")
    assert (settings.data.label, settings.data.group) == ("gold", "site")
    assert settings.intent.min_extent is None


@pytest.mark.parametrize(
    ("config", "message"),
    [
        ({"sede": 1}, "sede: no such setting"),
        ({"suite": "huge"}, "suite: .*'huge'"),
        ({"intent": {"min_extent": 3}}, r"intent.min_extent: .*\(got 3\)"),
        ({"intent": {"allow": ["color"]}}, "'colour'"),
        ({"intent": {"allow": ["size"], "rule_out": ["size"]}}, "size is in both"),
        ({"data": {"premise": "a"}}, "name both"),
        ({"data": {"text": "a", "choices": ["b"]}}, "name either"),
        ({"thresholds": {"suspect": 0.9}}, "must not exceed"),
        ({"search": {"models": ["cnn", "cnn"]}}, "share a name"),
        ({"search": {"models": [{"name": "a", "learning_rates": [0]}]}}, "greater than 0"),
        ("missing.toml", "Cannot read missing.toml"),
    ],
)
def test_bad_settings_are_named(config, message):
    with pytest.raises(InputError, match=message):
        require_known_checks(resolve_settings(config))


@pytest.mark.parametrize(
    ("modality", "model", "message"),
    [
        (Images(16), {"name": "lstm"}, "not built in"),
        (Images(16), {"name": "a", "timm": "resnet19x"}, "timm has no model"),
        (Images(16), {"name": "a", "factory": "nowhere.py:build"}, "Cannot load .nowhere"),
        (Texts(("text",)), {"name": "a", "timm": "resnet18"}, "the data is text"),
        (Texts(("text",)), {"name": "a", "huggingface": "not a name"}, "Cannot get .not a name"),
    ],
)
def test_models_are_checked_before_any_work(modality, model, message):
    with pytest.raises(InputError, match=message):
        require([modality.download(modality.complete(ModelSettings(**model)))])


def test_a_recipe_fills_only_what_the_user_left_out():
    assert Images(16).complete(ModelSettings(name="cnn", learning_rates=[0.5])).learning_rates == (
        0.5,
    )
    assert Images(16).complete(ModelSettings(name="cnn")).learning_rates == (0.01,)
