"""The command line: flags to settings, then the API."""

import io
import os
import sys
import traceback
from contextlib import suppress
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any, Literal

import typer

from audit.errors import ExplainedError, InputError, printable, without_credentials

if TYPE_CHECKING:
    from audit.settings import Settings
    from audit.topology.dataset import Topology

app = typer.Typer(
    help="Finds out whether a dataset's labels can be predicted for the wrong reason, and where.",
    add_completion=False,
    no_args_is_help=True,
    pretty_exceptions_enable=False,
)
generators = typer.Typer(help="Write a benchmark dataset that `run` reads.", no_args_is_help=True)
app.add_typer(generators, name="generate")

GATE_FAILED, BAD_INPUT, FAILED = 1, 2, 3


def _option(metavar: str, description: str) -> Any:
    return typer.Option(metavar=metavar, help=description, show_default=False)


Address = Annotated[
    str | None, _option("HOST:PORT", "A Ray cluster to join, or auto (default: RAY_ADDRESS).")
]
LabelColumn = Annotated[
    list[str] | None, _option("COL", "The label's column or, repeated, one of 0 and 1 for each.")
]
PremiseColumn = Annotated[str | None, _option("COL", "A pair's first sentence.")]
HypothesisColumn = Annotated[str | None, _option("COL", "A pair's second sentence.")]
TextColumn = Annotated[list[str] | None, _option("COL", "A text to examine. Repeatable.")]
ContextColumn = Annotated[
    list[str] | None,
    _option("COL", "A text that the label needs too, such as a question. Repeatable."),
]
ChoicesColumn = Annotated[
    list[str] | None, _option("COL", "A list of options or, repeated, each option.")
]
Answers = Annotated[
    str | None, _option("HOW", "How to read answers: from_0, from_1, letter, name or text.")
]
Target = Annotated[str | None, _option("KIND", "What the label's numbers are: classes or number.")]
Columns = Annotated[str | None, _option("A,B,C", "The columns of a file without a header.")]
ImageColumn = Annotated[str | None, _option("COL", "The column of images or their paths.")]
GroupColumn = Annotated[str | None, _option("COL", "Rows that share it stay in one split.")]
Metadata = Annotated[
    str | None, _option("FILE", "A table of facts about the rows, joined by id or file name.")
]
ConfigFile = Annotated[str | None, _option("FILE.toml", "Settings; flags win over them.")]
Encoding = Annotated[str | None, _option("NAME", "Of text files, such as cp1252 (default UTF-8).")]
Validation = Annotated[str | None, _option("SOURCE", "A validation split to score too.")]
Test = Annotated[str | None, _option("SOURCE", "A test split to score too.")]
Outside = Annotated[
    list[str] | None, _option("SOURCE", "A text set such as HANS to score too. Repeatable.")
]
Run = Annotated[str, typer.Argument(help="The folder of a finished run.")]
Source = Annotated[str, typer.Argument(help="A folder of classes, or a table of texts or images.")]
Variant = Annotated[str | None, _option("NAME", "paper (default), or balanced against pixel sums.")]
Candidates = Annotated[int | None, _option("N", "Drawn for each class (default 1,000,000).")]
Keep = Annotated[int | None, _option("N", "Kept of each class (default 10,000).")]


def _settings(parsed: dict[str, Any]) -> "Settings":
    """From all of a command's flags that are settings."""
    from audit.settings import resolve_settings

    others = ("source", "out", "validation", "test", "baseline", "address")
    flags = {name: one for name, one in parsed.items() if name not in others}
    # A repeatable flag or a switch that was not given must not win over the settings file.
    flags = {name: one for name, one in flags.items() if one not in ((), []) and one is not False}
    text, columns = flags.get("text"), flags["columns"]
    flags["text"] = text[0] if text and len(text) == 1 else text
    flags["columns"] = columns and [one.strip() for one in columns.split(",")]
    flags["metadata_file"] = flags.pop("metadata")
    return resolve_settings(**flags)


@app.command()
def run(
    invocation: typer.Context,
    source: Source,
    out: Annotated[str, _option("DIR", "The run folder. The same command resumes it.")],
    validation: Validation = None,
    test: Test = None,
    outside: Outside = None,
    suite: Annotated[
        str | None, _option("NAME", "probes (no networks), small (default) or paper.")
    ] = None,
    label: LabelColumn = None,
    premise: PremiseColumn = None,
    hypothesis: HypothesisColumn = None,
    text: TextColumn = None,
    context: ContextColumn = None,
    choices: ChoicesColumn = None,
    answers: Answers = None,
    target: Target = None,
    columns: Columns = None,
    image: ImageColumn = None,
    group: GroupColumn = None,
    metadata: Metadata = None,
    encoding: Encoding = None,
    config: ConfigFile = None,
    seed: Annotated[int | None, _option("N", "Seed of splits and models (default 0).")] = None,
    fail_on: Annotated[
        Literal["shortcut", "suspect"] | None,
        typer.Option(help="Exit with 1 at this verdict or worse, or if inconclusive."),
    ] = None,
    baseline: Annotated[
        str | None, _option("REPORT.json", "An earlier release's; only what got worse then fails.")
    ] = None,
    slices: Annotated[
        list[str] | None,
        typer.Option("--slice", metavar="COL", help="Repeat the views in each value. Repeatable."),
    ] = None,
    private: Annotated[
        bool, typer.Option("--private", help="Leave samples out of the report.")
    ] = False,
    time_budget: Annotated[
        float | None, _option("MINUTES", "Sample rows and shorten training to fit.")
    ] = None,
    address: Address = None,
) -> None:
    """Audit a dataset, and write its report."""
    # Checked before the API is imported, so that a mistake is answered at once.
    settings = _settings(invocation.params)
    from audit import api

    report = api.run(
        source,
        out,
        validation=validation,
        test=test,
        config=settings.model_dump(exclude_unset=True),
        baseline=baseline,
        address=address,
    )
    _show(out)
    if report.passed is False:
        raise typer.Exit(GATE_FAILED)


@app.command()
def inspect(
    invocation: typer.Context,
    source: Source,
    out: Annotated[
        str, typer.Option(metavar="FILE.toml", help="Where to write settings, if it is new.")
    ] = "audit.toml",
    validation: Validation = None,
    test: Test = None,
    label: LabelColumn = None,
    premise: PremiseColumn = None,
    hypothesis: HypothesisColumn = None,
    text: TextColumn = None,
    context: ContextColumn = None,
    choices: ChoicesColumn = None,
    answers: Answers = None,
    target: Target = None,
    columns: Columns = None,
    image: ImageColumn = None,
    group: GroupColumn = None,
    metadata: Metadata = None,
    encoding: Encoding = None,
    config: ConfigFile = None,
) -> None:
    """Show what a run would read, without Ray, and write commented settings."""
    settings = _settings(invocation.params)
    from audit.commands.inspection.reading import inspect_source
    from audit.commands.inspection.writing import describe, settings_file
    from audit.data.sources import open_source
    from audit.storage import Location

    found = inspect_source(open_source(source, validation, test, settings.data), settings)
    print(printable(describe(found)))
    if (file := Location.parse(out)).exists():
        print(
            printable(f"\n{file} exists, and was left alone. Give --out a new name for settings.")
        )
        return
    file.write_bytes(settings_file(found, settings).encode())
    print(printable(f"\nSettings to edit and pass as --config: {file}"))


@generators.command()
def digits(out: Annotated[str, _option("DIR", "A new folder for the images.")]) -> None:
    """Odd and even digits with a stamp on most odd ones, for a first audit."""
    from audit.commands.digits import write_digits
    from audit.storage import Location

    folder = Location.parse(out)
    print(printable(f"{write_digits(folder):,} images are in {folder}"))


@generators.command()
def topology(
    level: Annotated[int, _option("N", "Difficulty: 7 + 2N nodes a side.")],
    out: Annotated[str, _option("DIR", "A folder for the Parquet files.")],
    variant: Variant = None,
    candidates: Candidates = None,
    keep: Keep = None,
    seed: Annotated[
        int | None, _option("N", "The same seed gives the same rows (default 0).")
    ] = None,
    address: Address = None,
) -> None:
    """Loops on a lattice, in three classes that differ in topology."""
    recipe = _topology(level=level, variant=variant, candidates=candidates, keep=keep, seed=seed)
    from audit.commands.generate import generate
    from audit.runs.progress import Progress
    from audit.storage import Location

    folder = Location.parse(out)
    generate(recipe, folder, Progress(), address)
    print(printable(f"{3 * recipe.keep:,} images are in {folder}"))


@app.command()
def ladder(
    source: Annotated[
        str,
        typer.Argument(
            help="topology, a path with {level} in it, or a generator as file.py:function."
        ),
    ],
    out: Annotated[str, _option("DIR", "The run folder. The same command resumes it.")],
    levels: Annotated[
        int, typer.Option(metavar="N", min=0, max=60, help="The highest level to try.")
    ] = 0,
    suite: Annotated[str | None, _option("NAME", "probes, small (default) or paper.")] = None,
    variant: Variant = None,
    candidates: Candidates = None,
    keep: Keep = None,
    config: ConfigFile = None,
    seed: Annotated[
        int | None, _option("N", "Seed of data, splits and models (default 0).")
    ] = None,
    address: Address = None,
) -> None:
    """Audit level 0, then find the highest level that each model learns."""
    from audit.settings import resolve_settings

    settings = resolve_settings(config, suite=suite, seed=seed)
    if source != "topology" and (variant, candidates, keep) != (None, None, None):
        raise InputError("--variant, --candidates and --keep apply only to topology. Drop them.")
    recipe = _topology(
        level=0, variant=variant, candidates=candidates, keep=keep, seed=settings.seed
    )
    from audit.commands.ladder import climb, own_levels, topology_levels
    from audit.runs.progress import Progress
    from audit.storage import Location

    progress = Progress()
    if source == "topology":
        name = f"topology ({recipe.variant} variant)"
        make = topology_levels(recipe, settings, progress)
    else:
        name, make = _last_name(source), own_levels(source, levels)
    climb(name, make, levels, Location.parse(out), settings, progress, address)
    _show(out)


def _last_name(where: str) -> str:
    path = where.partition("?")[0] if "://" in where else where
    return without_credentials(path).rstrip("/").rpartition("/")[2]


def _topology(**flags: Any) -> "Topology":
    from audit.settings import validated
    from audit.topology.dataset import Topology

    return validated(
        Topology, {name: one for name, one in flags.items() if one is not None}, "flags"
    )


@app.command()
def stress(
    invocation: typer.Context,
    run: Run,
    model: Annotated[
        str | None, _option("NAME", "A timm or Hugging Face name or folder, or file.py:object.")
    ] = None,
    weights: Annotated[
        str | None, _option("FILE", "Safetensors, for the architecture that --model names.")
    ] = None,
    preprocess: Annotated[
        str | None, _option("FILE.py:NAME", "From a sample to a torch module's input.")
    ] = None,
    predictions: Annotated[
        str | None, _option("FILE", "A table of ids and predicted labels, instead of a model.")
    ] = None,
    labels: Annotated[
        str | None, _option("A,B", "The outputs' classes in order, or LABEL_0=a,LABEL_1=b.")
    ] = None,
    name: Annotated[str | None, _option("NAME", "What the report calls the model.")] = None,
    outside: Outside = None,
    rows: Annotated[int | None, _option("N", "Rows to run the model on (default 1,000).")] = None,
    address: Address = None,
) -> None:
    """Test whether a trained model relies on a run's causes, and add that to the report."""
    from audit import api
    from audit.report.terminal import print_stress
    from audit.report.tested import StressedModel
    from audit.storage import Location

    done = api.stress(**invocation.params)
    print_stress(StressedModel.model_validate(done), Location.parse(run))


@app.command()
def repair(
    run: Run,
    out: Annotated[str, _option("DIR", "A new folder for the repaired dataset.")],
    finding: Annotated[
        str | None, _option("ID", "The finding to repair (default: a shortcut).")
    ] = None,
    method: Annotated[
        str | None,
        _option(
            "NAME",
            "mask, crop, strip, shuffle, weights, balance, thin, aflite, deduplicate or resplit.",
        ),
    ] = None,
    preview: Annotated[
        bool, typer.Option("--preview", help="Write only a page of samples before and after.")
    ] = False,
    address: Address = None,
) -> None:
    """Write a copy of a run's data with a shortcut taken out, and audit the copy."""
    from audit import api
    from audit.commands.repair import AUDIT
    from audit.repairing.journal import PAGE
    from audit.repairing.summary import Repair, describe_repair
    from audit.storage import Location

    done = api.repair(run, out, finding=finding, method=method, preview=preview, address=address)
    folder = Location.parse(out)
    if preview:
        print(printable(f"\nIt would repair {done['finding']} by {done['method']}. {done['why']}"))
    else:
        print(printable(f"\n{describe_repair(Repair.model_validate(done))}"))
        print(printable(f"Dataset: {folder}\nIts report: {folder / AUDIT / 'report.html'}"))
    print(printable(f"Before and after: {folder / PAGE}"))


@app.command()
def fetch(
    source: Annotated[
        str | None, typer.Argument(help="The data to audit. Without it: for images and text.")
    ] = None,
    out: Annotated[
        str | None, _option("DIR", "A folder to mount as HF_HOME (default: the usual cache).")
    ] = None,
    suite: Annotated[str | None, _option("NAME", "small (default) or paper.")] = None,
    config: Annotated[str | None, _option("FILE.toml", "The audit's settings.")] = None,
) -> None:
    """Gather the models that an audit needs, for a machine with no network."""
    from audit.settings import resolve_settings

    settings = resolve_settings(config, suite=suite)
    if out and "://" in out:
        raise InputError("Models are loaded from a mounted folder. Give --out a path, not a URI.")
    from audit.commands import fetch as fetching
    from audit.data.sources import open_source
    from audit.data.task import IMAGES, PAIRS
    from audit.runs.progress import Progress

    tasks = [open_source(source, None, None, settings.data).task] if source else [IMAGES, PAIRS]
    downloads = fetching.needed(tasks, settings)
    home = Path(out).expanduser().resolve() if out else None
    fetching.fetch(downloads, home, Progress())
    variables = f"HF_HOME={home} HF_HUB_OFFLINE=1" if home else "HF_HUB_OFFLINE=1"
    done = f"Fetched {len(downloads)}. To use them without a network, set {variables}"
    print(printable(done) if downloads else "These settings need no download.")


@app.command()
def report(
    run: Run,
    serve: Annotated[
        bool, typer.Option("--serve", help="Show every row, on this machine.")
    ] = False,
    port: Annotated[int, _option("N", "For --serve. By default, any that is free.")] = 0,
) -> None:
    """Draw a run's report again."""
    if not serve:
        return _show(run, redraw=True)
    from audit.commands.serving import serving
    from audit.storage import Location

    with serving(Location.parse(run), port) as (server, address), suppress(KeyboardInterrupt):
        print(f"Open {address} in a browser. Ctrl-C stops it.", flush=True)
        server.serve_forever()


def _show(run: str, redraw: bool = False) -> None:
    from audit.report.document import read_document
    from audit.report.publishing import draw_report
    from audit.report.terminal import print_report
    from audit.storage import Location

    folder = Location.parse(run)
    document = read_document(folder)
    if redraw:
        draw_report(folder, document)
    print_report(document, folder)


def job(arguments: list[str]) -> None:
    main(job_command(arguments))


def job_command(arguments: list[str]) -> list[str]:
    """`run` if a source is given, and otherwise `ladder topology`, with a default --out."""
    values = {
        at + 1 for at, word in enumerate(arguments) if word.startswith("--") and "=" not in word
    }
    sources = [
        word for at, word in enumerate(arguments) if at not in values and not word.startswith("-")
    ]
    command = ["run", *arguments] if sources else ["ladder", "topology", *arguments]
    if any(word.partition("=")[0] == "--out" for word in arguments):
        return command
    name = _last_name(sources[0]).partition(".")[0] if sources else "topology"
    runs, mark, query = (os.environ.get("AUDIT_RUNS") or "~/shortcut-audit-runs").partition("?")
    return [*command, "--out", f"{runs.rstrip('/')}/{name or 'data'}{mark}{query}"]


def main(arguments: list[str] | None = None) -> None:
    if isinstance(sys.stdout, io.TextIOWrapper):
        sys.stdout.reconfigure(errors="backslashreplace")  # for labels in another script
    try:
        app(arguments, prog_name="shortcut-audit")
    except ExplainedError as error:
        print(f"Error: {printable(str(error))}", file=sys.stderr)
        sys.exit(BAD_INPUT if isinstance(error, InputError) else FAILED)
    except Exception:
        print(without_credentials(traceback.format_exc()), end="", file=sys.stderr)
        sys.exit(FAILED)
