"""An item's question and options, from the cells that hold them."""

import re
from collections.abc import Callable, Mapping, Sequence
from typing import Any, NamedTuple

from audit.data.chats import as_text, is_chat, plain, said, unprinted, with_texts
from audit.data.printed_lists import parsed_list, printed_like

_LETTER = re.compile(r"^\(?([A-Za-z0-9])(?:\)|[.:](?!\d))\s*")
_TURN = "\n\nAssistant:"  # where a dialogue is written as one string


class Item(NamedTuple):
    context: list[Any]
    options: list[Any]
    marks: list[str]  # what the item itself calls its options, if anything


def item_of(context: Sequence[Any], cells: Sequence[Any]) -> Item:
    """What the options share of a dialogue belongs to the question."""
    marks: list[str] = []
    if len(cells) == 1:
        cells, marks = _listed(cells[0])
    options, shared = list(map(unprinted, cells)), ""
    if options and all(map(is_chat, options)):
        turns = [[said(message) for message in one] for one in options]
        count = min(_shared(turns), *(len(one) - 1 for one in turns))
        shared, options = "\n".join(turns[0][:count]), ["\n".join(one[count:]) for one in turns]
    elif options and all(isinstance(one, str) and _TURN in one for one in options):
        shared = "".join(options[0][: _shared(options)].rpartition(_TURN)[:2])
        options = [one[len(shared) :] for one in options]
    asked = list(map(as_text, context))
    if shared:
        asked = [None if isinstance(one, str) and one in shared else one for one in asked]
        asked = [*asked[:-1], "\n".join(filter(None, [*map(plain, asked[-1:]), shared]))]
    return Item(asked, options, marks)


def with_options(
    cells: Sequence[Any], change: Callable[[str], str], order: Sequence[int]
) -> list[Any]:
    """The cells that `item_of` read, with each option changed, and the first ones in that order."""
    parsed = parsed_list(cells[0]) if len(cells) == 1 and isinstance(cells[0], str) else cells[0]
    old = list(_listed(parsed)[0] if len(cells) == 1 else cells)
    new = [_changed(old[at], change) for at in order] + old[len(order) :]
    if letters := _letters(old[: len(order)]):  # they stay in their places
        new[: len(order)] = [a + _LETTER.sub("", b) for a, b in zip(letters, new, strict=False)]
    if len(cells) > 1 or new == old:
        return new if len(cells) > 1 else list(cells)
    cell: Any = new
    if isinstance(parsed, Mapping):
        cell = {**parsed, "text": new} if "text" in parsed else dict(zip(parsed, new, strict=True))
    elif _listed(parsed)[1]:
        cell = [{**one, "text": text} for one, text in zip(parsed, new, strict=True)]
    return [printed_like(cells[0], cell) if isinstance(cells[0], str) else cell]


def _letters(options: Sequence[Any]) -> list[str]:
    """Such as "A) " and "B) ", if the options start with them in turn."""
    found = [own for one in options if isinstance(one, str) and (own := _LETTER.match(one))]
    marks = "".join(one[1] for one in found).lower()
    in_turn = len(found) == len(options) and (
        "abcdefghij".startswith(marks) or marks in "0123456789"
    )
    return [one[0] for one in found] * in_turn


def _changed(option: Any, change: Callable[[str], str]) -> Any:
    """Of a dialogue, only the last turn."""
    if isinstance(option, str) and (chat := unprinted(option)) is not option:
        return option if (new := _changed(chat, change)) == chat else printed_like(option, new)
    if isinstance(option, str):
        _, turn, last = option.rpartition(_TURN)
        last = last.lstrip() if turn else last
        return option[: len(option) - len(last)] + change(last)
    return [*option[:-1], with_texts(option[-1], change)] if is_chat(option) else option


def _shared(sequences: Sequence[Sequence[Any]]) -> int:
    """The length of their common start."""
    steps = enumerate(zip(*sequences, strict=False))
    return next((at for at, step in steps if len(set(step)) > 1), min(map(len, sequences)))


def _listed(cell: Any) -> tuple[Sequence[Any], list[str]]:
    if isinstance(cell, str):
        cell = parsed_list(cell)
    if isinstance(cell, Mapping):
        if "text" in cell:  # as in ARC
            return list(cell["text"]), list(map(str, cell.get("label", ())))
        return list(cell.values()), list(map(str, cell))
    if not isinstance(cell, list | tuple):
        return [], []
    if cell and all(isinstance(one, Mapping) and "text" in one for one in cell):
        return [one["text"] for one in cell], [str(one.get("label")) for one in cell]
    return cell, []
