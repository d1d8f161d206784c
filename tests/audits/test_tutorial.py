import re
from pathlib import Path

import numpy as np
from PIL import Image

import audit
from tests.datasets import exit_code

TUTORIAL = Path(__file__).parents[2] / "docs" / "tutorial.md"


def test_the_tutorial_does_what_it_says(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    made = {}
    exec("".join(re.findall(r"```python\n(.*?)```", TUTORIAL.read_text(), re.DOTALL)), made)
    cause = made["report"].to_dict()["causes"][0]
    assert (cause["status"], cause["finding"]) == ("shortcut", "marks")
    assert "'odd'" in cause["headline"] and cause["misleading"]
    assert made["result"]["findings"][0]["answer"] == "relies"
    assert made["summary"]["method"] == "mask" and made["summary"]["verdict"] != "shortcut"


def test_the_readmes_first_command_finds_the_stamp(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    first = re.search(
        "^shortcut-audit .*", (TUTORIAL.parents[1] / "README.md").read_text(), re.MULTILINE
    )
    commands = [one.split()[1:] for one in first[0].split("&&")]
    assert [exit_code(*one) for one in commands] == [0, 0]
    cause = audit.load_report("runs/digits").to_dict()["causes"][0]
    stamped = [np.array(Image.open(one))[1, 1] == 255 for one in Path("digits/odd").iterdir()]
    assert (cause["finding"], cause["counts"]["odd"]) == ("marks", [sum(stamped), len(stamped)])
    assert exit_code(*commands[0]) == 2  # it writes over nothing
