"""The command line: flags to settings, then the API."""

import sys
import traceback
from enum import StrEnum
from typing import Annotated, Any

import typer

from audit.errors import InputError, printable

app = typer.Typer(
    help="Finds out whether a dataset's labels can be predicted for the wrong reason, and where.",
    add_completion=False,
    no_args_is_help=True,
    pretty_exceptions_enable=False,
)

GATE_FAILED, BAD_INPUT, FAILED = 1, 2, 3


class FailOn(StrEnum):
    shortcut = "shortcut"
    suspect = "suspect"


def _option(metavar: str, description: str) -> Any:
    return typer.Option(metavar=metavar, help=description, show_default=False)


@app.command()
def run(
    source: Annotated[
        str, typer.Argument(help="A folder of classes, or a table of texts or images.")
    ],
    out: Annotated[str, _option("DIR", "The run folder. The same command resumes it.")],
    validation: Annotated[str | None, _option("SOURCE", "A validation split to score too.")] = None,
    test: Annotated[str | None, _option("SOURCE", "A test split to score too.")] = None,
    suite: Annotated[
        str | None, _option("NAME", "probes (no networks) or small (default).")
    ] = None,
    label: Annotated[str | None, _option("COL", "The label's column.")] = None,
    premise: Annotated[str | None, _option("COL", "A pair's first sentence.")] = None,
    hypothesis: Annotated[str | None, _option("COL", "A pair's second sentence.")] = None,
    text: Annotated[str | None, _option("COL", "The column of single texts.")] = None,
    image: Annotated[str | None, _option("COL", "The column of images or their paths.")] = None,
    group: Annotated[str | None, _option("COL", "Rows that share it stay in one split.")] = None,
    config: Annotated[str | None, _option("FILE.toml", "Settings; flags win over them.")] = None,
    seed: Annotated[int | None, _option("N", "Seed of splits and models (default 0).")] = None,
    fail_on: Annotated[
        FailOn | None,
        typer.Option(help="Exit with 1 at this verdict or worse, or if inconclusive."),
    ] = None,
) -> None:
    """Audit a dataset, and write its report."""
    from audit import api

    report = api.run(
        source,
        out,
        validation=validation,
        test=test,
        suite=suite,
        label=label,
        premise=premise,
        hypothesis=hypothesis,
        text=text,
        image=image,
        group=group,
        config=config,
        seed=seed,
    )
    _show(out)
    if fail_on and report.verdict in ("shortcut", "inconclusive", fail_on):
        raise typer.Exit(GATE_FAILED)


@app.command()
def report(run: Annotated[str, typer.Argument(help="The folder of a finished run.")]) -> None:
    """Draw a run's report again."""
    _show(run, redraw=True)


def _show(run: str, redraw: bool = False) -> None:
    from audit.report.document import read_document
    from audit.report.html import write_html
    from audit.report.terminal import print_report
    from audit.storage import Location

    folder = Location.parse(run)
    document = read_document(folder)
    if redraw:
        write_html(folder, document)
    print_report(document, folder)


def job() -> None:
    """`run` for jobs/full_audit.py, which audits the demo when it is given no source."""
    from audit.demo import write_demo
    from audit.storage import Location

    arguments = sys.argv[1:]
    if len(arguments) % 2 == 0 and "--out" in arguments[::2]:
        source = arguments[arguments.index("--out") + 1].rstrip("/") + "-digits.parquet"
        if not Location.parse(source).exists():
            write_demo(Location.parse(source))
        arguments.append(source)
    main(["run", *arguments])


def main(arguments: list[str] | None = None) -> None:
    try:
        app(arguments, prog_name="shortcut-audit")
    except InputError as error:
        print(f"Error: {printable(str(error))}", file=sys.stderr)
        sys.exit(BAD_INPUT)
    except Exception:
        traceback.print_exc()
        sys.exit(FAILED)
