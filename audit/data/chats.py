"""Texts in turns: a dialogue's messages, each with a role and its content, or plain passages."""

import re
from collections.abc import Callable, Mapping
from difflib import SequenceMatcher
from typing import Any

from audit.data.printed_lists import parsed_list, printed_like

_PIECE = re.compile(r"\w+|\W")


def is_chat(cell: Any) -> bool:
    return (
        isinstance(cell, list | tuple)
        and len(cell) > 0
        and all(isinstance(one, Mapping) and ("content" in one or "value" in one) for one in cell)
    )


def unprinted(cell: Any) -> Any:
    """A dialogue that a CSV file holds as text."""
    printed = isinstance(cell, str) and cell.startswith("[{")
    return chat if printed and is_chat(chat := parsed_list(cell)) else cell


def said(message: Mapping[str, Any]) -> str:
    content = message.get("content", message.get("value"))
    if isinstance(content, list):
        return "\n".join(plain(one.get("text")) for one in content if isinstance(one, Mapping))
    return plain(content)


def plain(value: Any) -> str:
    return value if isinstance(value, str) else ""


def as_text(cell: Any) -> Any:
    """A message, a dialogue or passages as what is said there, a turn a line. Other cells stay."""
    if isinstance(cell, list | tuple) and all(isinstance(one, str) for one in cell):
        return "\n".join(cell)
    chat = [cell] if is_chat([cell]) else unprinted(cell)
    return "\n".join(map(said, chat)) if is_chat(chat) else cell


def with_texts(cell: Any, change: Callable[[str], str]) -> Any:
    """A text, a message or a dialogue, with all that is said in it changed."""
    if isinstance(cell, str) and (chat := unprinted(cell)) is not cell:
        return cell if (new := with_texts(chat, change)) == chat else printed_like(cell, new)
    if isinstance(cell, str):
        return change(cell)
    if isinstance(cell, list | tuple):
        return [with_texts(one, change) for one in cell]
    if not isinstance(cell, Mapping):
        return cell
    keys = [one for one in ("content", "value", "text") if one in cell][:1]
    return {**cell, **{key: with_texts(cell[key], change) for key in keys}}


def with_whole_text(cell: Any, change: Callable[[str], str]) -> Any:
    """`change` sees a dialogue as the audit did, in one piece. Each turn keeps what was its own."""
    turns: list[str] = []

    def noted(text: str) -> str:
        turns.append(text)
        return text

    with_texts(cell, noted)
    if len(turns) < 2:
        return with_texts(cell, change)
    old = [(at, one) for at, turn in enumerate(turns) for one in (*_PIECE.findall(turn), None)][:-1]
    new, kept = _PIECE.findall(change("\n".join(turns))), [""] * len(turns)
    matcher = SequenceMatcher(None, [piece or "\n" for _, piece in old], new)
    for kind, start, end, first, last in matcher.get_opcodes():
        for at, piece in old[start:end] if kind == "equal" else ():
            kept[at] += piece or ""
        if kind in ("replace", "insert"):
            kept[old[min(start, len(old) - 1)][0]] += "".join(new[first:last])
    rest = iter(kept)
    return with_texts(cell, lambda _: next(rest))
