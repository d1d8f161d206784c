"""How the data was read: every guess, for the top of `inspect`, the terminal and the report."""

from collections import Counter

from audit.data.index import Index
from audit.data.parts import Source
from audit.data.remarks import Quoting


def readings_of(source: Source, index: Index) -> list[str]:
    told = [*source.notes, *index.readings]
    ids, reasons, paths = (index.skipped[name].to_pylist() for name in ("id", "reason", "path"))
    for reason, count in Counter(reasons).items():
        start, first = f"Skipped: {count:,} ({reason})", reasons.index(reason)
        told.append(
            Quoting.instead(f"{start}, such as {paths[first] or ids[first]!r}.", f"{start}.")
        )
    return list(dict.fromkeys(told))
