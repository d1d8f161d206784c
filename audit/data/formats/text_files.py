"""A file for each text, in a folder for each class."""

from collections.abc import Iterator, Sequence

from audit.data.formats.base import Header, Record, Table, TableFile
from audit.settings import DataSettings
from audit.storage import Location


class TextFiles(TableFile):
    def __init__(self, root: Location, settings: DataSettings, labels: dict[str, str]) -> None:
        """`labels` are by each file's path below the root."""
        super().__init__(root, settings)
        self._labels = labels

    def header(self) -> Header:
        return Header(["id", "text", "label"])

    def pieces(self) -> Sequence[tuple[Table, int | None]]:
        return [(self, len(self._labels))]

    def records(self, columns: Sequence[str]) -> Iterator[Record]:
        for name, label in self._labels.items():
            file = self.file / name
            text = "".join(self.lines(file)) if file.exists() else None
            yield {"id": name, "text": text, "label": label}
