"""Changes values in JSON text, and leaves the spelling of all the rest."""

import json
import re
from typing import Any

DROP = object()
_SPACE = re.compile(r"[\s\ufeff]*")
_value_at = json.JSONDecoder().raw_decode


class Patch(dict):
    """For an object's names or an array's places: a new value, DROP, or a Patch of that member."""

    def __missing__(self, key: Any) -> "Patch":
        return self.setdefault(key, Patch())


def patched(text: str, patch: Patch) -> str:
    """Members that the text lacks are added at its end."""
    opening = _past_space(text, 0)
    is_object, at, left = text[opening] == "{", opening + 1, dict(patch)
    members, gaps = [], list[str]()
    while text[start := _past_space(text, at)] not in "]}":
        if gaps:
            start = _past_space(text, start + 1)  # the comma
        gaps.append(text[at:start])
        key, value = len(gaps) - 1, start
        if is_object:
            key, at = _value_at(text, start)
            value = _past_space(text, _past_space(text, at) + 1)  # the colon
        at = _value_at(text, value)[1]
        if (new := left.pop(key, Patch())) is not DROP:
            members.append((gaps[-1], text[start:value] + _written(new, text[value:at])))
    gap = gaps[-1] if gaps[1:] else ", "
    for key, new in left.items():
        if new is not DROP:
            name = f"{json.dumps(key)}:{' ' * (gap != ',')}" * is_object
            members.append((gap, name + json.dumps(new, ensure_ascii=text.isascii())))
    body = "".join((own if n else "".join(gaps[:1])) + one for n, (own, one) in enumerate(members))
    return text[: opening + 1] + body + text[at:]


def _written(new: Any, old: str) -> str:
    if type(new) in (dict, list) and type(before := json.loads(old)) is type(new):
        keys = [list(one if type(one) is dict else range(len(one))) for one in (new, before)]
        if keys[0] == keys[1]:
            new = Patch({key: new[key] for key in keys[0] if new[key] != before[key]})
    if isinstance(new, Patch):
        return patched(old, new) if new else old
    return json.dumps(new, ensure_ascii=old.isascii())


def _past_space(text: str, at: int) -> int:
    space = _SPACE.match(text, at)
    assert space
    return space.end()
