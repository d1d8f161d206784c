import re
from pathlib import Path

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
