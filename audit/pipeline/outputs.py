"""Which files of a run folder are the run's own. No other is replaced or removed."""

from collections.abc import Iterable, Iterator
from contextlib import suppress

from audit.checks import CHECKS, sections
from audit.data.parts import Source, TablePart
from audit.data.rows_file import ROWS_FILE
from audit.errors import InputError
from audit.pipeline.explaining import CAUSES_CSV
from audit.pipeline.ingest import SKIPPED_ROWS
from audit.pipeline.measuring import Audit
from audit.report.document import LABELS_FOLDER, WHOLE_JSON, is_private, read_document
from audit.report.publishing import REPORT_FILES, require_own_pages
from audit.runs.folder import SETTINGS_FILE, RunFolder
from audit.runs.ownership import remove_files, require_own

_SHARED_FILES = [name for name in REPORT_FILES if name != WHOLE_JSON]
_ALWAYS_WRITE = ("near_duplicates", "tokens")  # their first file, even with nothing to list


def outputs_of(audit: Audit) -> set[str]:
    whole = [WHOLE_JSON] * is_private(audit.document)
    return {*_SHARED_FILES, *whole, SETTINGS_FILE, *audit.files, *audit.parts}


def own_outputs(folder: RunFolder) -> set[str]:
    listed = folder.outputs()
    return set(_by_its_report(folder) if listed is None else listed)


def _by_its_report(folder: RunFolder) -> Iterator[str]:
    """For a run whose marker lists no outputs."""
    yield from (*_SHARED_FILES, SETTINGS_FILE, ROWS_FILE, SKIPPED_ROWS)
    with suppress(InputError):
        document = read_document(folder.root, whole=True)
        ran = {one.check for one in document.findings if one.status != "skipped"}
        yield from [WHOLE_JSON] * is_private(document) + [CAUSES_CSV] * bool(document.causes)
        yield from (one.folder for one in document.labels if one.folder)
        yield from (name for one in sections() if one.of(document) for name in one.files)
        for check in CHECKS:
            if check.section and check.name in ran and check.name in _ALWAYS_WRITE:
                yield check.section.files[0]


def require_room(audit: Audit, folder: RunFolder) -> None:
    require_own(folder.root, outputs_of(audit), own_outputs(folder))
    require_own_pages(folder.root)
    for name, part in audit.parts.items():
        require_room(part, RunFolder(folder.root / name))


def require_no_output_is_read(source: Source, folder: RunFolder) -> None:
    own = [f"{folder.root / name}/" for name in (*own_outputs(folder), "stages")]
    tables = [part.root / part.name for part in source.parts if isinstance(part, TablePart)]
    for file in (*source.first_files, *tables):
        if f"{file}/".startswith(tuple(own)):
            raise InputError(
                f"This run would replace its own source, {file}. Copy that elsewhere, or change "
                "--out."
            )


def remove_outputs(folder: RunFolder, names: Iterable[str]) -> set[str]:
    """Returns the labels' folders that stay, for what others put there."""
    kept = set()
    for name in names:
        if not name.startswith(f"{LABELS_FOLDER}/"):
            remove_files(folder.root, [name])
            continue
        try:
            part = RunFolder(folder.root / name)
        except InputError:  # it is no run any more
            continue
        with part.claimed():
            remove_outputs(part, own_outputs(part))
            part.list_outputs(())
            part.remove_stages()
        if not part.remove_if_bare():
            kept.add(name)
    return kept
