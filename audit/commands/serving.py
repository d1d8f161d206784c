"""A run's page on this machine alone, with every row read from the source at full size."""

import json
import re
import secrets
import sqlite3
from collections.abc import Iterator
from contextlib import closing, contextmanager
from http import HTTPStatus
from http.server import BaseHTTPRequestHandler, HTTPServer
from typing import Any

from audit.data.parts import Source
from audit.data.rows import raw_rows
from audit.errors import InputError
from audit.images.decoding import decode
from audit.images.drawing import data_uri
from audit.images.patches import jpeg
from audit.pipeline.earlier import reopened, stored_settings
from audit.report.document import Document, is_private, read_document
from audit.report.explorer import EXPLORER_FILE
from audit.report.html import render_html
from audit.storage import Location

_HOST = "127.0.0.1"
_TILE_SIDE, _TILE_TEXT = 160, 400


class _Rows:
    """The explorer's rows, by their number. No request can name a file."""

    def __init__(self, source: Source, document: Document, ids: list[str]) -> None:
        self._source, self._scale = source, document.dataset.scale
        # Without a name it is a temporary file, so a table of images need not fit in memory.
        self._held = sqlite3.connect("", check_same_thread=False)
        self._held.execute("create table rows (row integer primary key, part, path, image, texts)")
        numbers, task = {name: at for at, name in enumerate(ids)}, source.task
        for at, part in enumerate(source.parts):
            for row, _ in raw_rows(part):
                # A row whose id recurs is known by its place.
                if (number := numbers.get(row["place"], numbers.get(row["id"]))) is None:
                    continue
                texts = [] if task.has_images else [row[name] for name in task.inputs]
                held = (number, at, row.get("image_path"), row.get("image"), json.dumps(texts))
                self._held.execute("insert or ignore into rows values (?, ?, ?, ?, ?)", held)

    def sample(self, number: int, whole: bool) -> dict[str, Any] | None:
        query = "select part, path, image, texts from rows where row = ?"
        if not (found := self._held.execute(query, [number]).fetchone()):
            return None
        (part, path, content, texts), shown = found, dict[str, Any]()
        if texts := json.loads(texts):
            own = self._source.task.as_shown(texts)
            shown["texts"] = [[one if whole else one[:_TILE_TEXT]] for _, one in own]
        if path and (file := self._source.parts[part].root.listed(path)).info().is_file:
            content = file.read_bytes()
        if content and not isinstance(decoded := decode(content, self._scale, whole), str):
            image = decoded.image if whole else decoded.image.resize((_TILE_SIDE, _TILE_SIDE))
            shown["picture"] = data_uri(jpeg(image), "jpeg")
        return shown

    def close(self) -> None:
        self._held.close()


@contextmanager
def serving(run: Location, port: int = 0) -> Iterator[tuple[HTTPServer, str]]:
    """The server, and the page's address. That holds a secret, which other users and sites lack."""
    document = read_document(run)
    if is_private(document):
        raise InputError(
            f"{run} is private, so it shows no samples. Audit again without --private."
        )
    if not (run / EXPLORER_FILE).exists():
        raise InputError(f"{run} has no {EXPLORER_FILE}. Repeat the run's command to write it.")
    source = reopened(run, [None], stored_settings(run, document.dataset.image_size))
    ids = (run / EXPLORER_FILE).read_table(["id"])["id"].to_pylist()
    page, secret = render_html(run, document, served=True).encode(), secrets.token_urlsafe(16)

    class Handler(BaseHTTPRequestHandler):
        timeout = 2  # browsers open connections that they never use

        def do_GET(self) -> None:
            asked = re.fullmatch(rf"/{secret}/(?:(small|whole)/(\d{{1,9}}))?", self.path)
            if asked and not asked[1]:
                self._reply("text/html", page)
            elif asked and (sample := rows.sample(int(asked[2]), asked[1] == "whole")):
                self._reply("application/json", json.dumps(sample).encode())
            else:
                self.send_error(HTTPStatus.NOT_FOUND)

        def _reply(self, kind: str, content: bytes) -> None:
            self.send_response(HTTPStatus.OK)
            self.send_header("Content-Type", f"{kind}; charset=utf-8")
            self.send_header("Cache-Control", "no-store")
            self.end_headers()
            self.wfile.write(content)

        def log_message(self, *_: Any) -> None:
            pass

    try:
        server = HTTPServer((_HOST, port), Handler)
    except (OSError, OverflowError) as error:
        raise InputError(f"Cannot serve on port {port} ({error}). Change --port.") from error
    with server, closing(rows := _Rows(source, document, ids)):
        yield server, f"http://{_HOST}:{server.server_port}/{secret}/"
