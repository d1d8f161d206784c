"""The evaluation framework: audit the lowest level, then see how high each model climbs."""

from collections.abc import Callable, Sequence

from audit.data.parts import Source
from audit.data.sources import open_source
from audit.downloads import require
from audit.engine.capacity import within_capacity
from audit.engine.generate import generate
from audit.engine.ingest import ingest
from audit.engine.pipeline import Audit, audit_source, publish
from audit.engine.planning import downloads_of, plan, planned_models, with_models
from audit.engine.probing import measure_views
from audit.engine.run_folder import RunFolder
from audit.engine.runtime import ray_session
from audit.engine.search import search
from audit.errors import InputError
from audit.findings.finding import Figure
from audit.findings.scoring import Score, Scores
from audit.images.modality import Images
from audit.learning.trials import best_of_each_model
from audit.report.document import Ladder, Rung, TrialRecord
from audit.report.progress import Progress
from audit.settings import Settings
from audit.storage import Location
from audit.topology.dataset import Topology
from audit.topology.lattice import image_side
from audit.user_code import UserCode

# Makes a level if it has to, in the given folder, and says where its source is.
Levels = Callable[[int, Location], Location]


def topology_levels(topology: Topology, settings: Settings, progress: Progress) -> Levels:
    images = Images(image_side(0))
    planned = with_models(settings, planned_models(images, settings, evaluation=True))
    require(downloads_of(images, planned))  # fail before generating

    def make(level: int, folder: Location) -> Location:
        generate(topology.model_copy(update={"level": level}), folder, progress)
        return folder

    return make


def own_levels(source: str, top: int) -> Levels:
    """`source` is a path with {level} in it, or a generator such as `file.py:function`."""
    if "{level}" in source:
        found = [Location.parse(source.replace("{level}", str(level))) for level in range(top + 1)]
        if missing := [where for where in found if not where.exists()]:
            raise InputError(f"{missing[0]} does not exist. Add that level, or lower --levels.")
        return lambda level, folder: found[level]
    if ":" not in source:
        raise InputError(
            f"{source!r} has no levels. Give topology, a path with {{level}} in it, or a generator "
            "as file.py:function."
        )
    generator = UserCode(source)
    made_by = [source, generator.digest]

    def make(level: int, folder: Location) -> Location:
        done = folder.parent / f"{folder.name}.json"
        if not (done.exists() and done.read_json() == made_by):
            done.remove()
            folder.remove()
            folder.filesystem.create_dir(folder.path)
            generator(level, str(folder))
            done.write_json(made_by)
        return folder

    return make


def climb(
    name: str,
    levels: Levels,
    top: int,
    out: Location,
    given: Settings,
    progress: Progress,
    address: str | None = None,
) -> None:
    if given.time_budget:
        raise InputError("A ladder compares fully trained models. Drop time_budget.")
    folder = RunFolder(out)
    with folder.claimed():
        with ray_session(address), within_capacity(given):
            audit = _climb(levels, top, folder, given, progress)
        audit.document.dataset.name = f"{name}, level 0"
        publish(audit, folder)


def _climb(
    levels: Levels, top: int, folder: RunFolder, given: Settings, progress: Progress
) -> Audit:
    def source_of(level: int) -> Source:
        return open_source(
            levels(level, folder.root / "levels" / str(level)), None, None, given.data
        )

    source = source_of(0)
    folder.keep_outside(source)
    evaluated = plan(source, given, evaluation=True)
    audit = audit_source(source, folder, plan(source, given), progress)
    climbing = names = [model.name for model in evaluated.search.models]
    rungs: list[Rung] = []
    for level in range(top + 1):
        source = source_of(level) if level else source
        rungs.append(_rung(level, source, folder, given, climbing, progress))
        climbing = rungs[-1].learned
        if not climbing and rungs[-1].linear.accuracy < evaluated.ladder.learned:
            break
    audit.document.ladder = Ladder(
        needed=evaluated.ladder.learned,
        top=top,
        diagnostic_passed=audit.document.verdict == "none_found",
        rungs=rungs,
        highest={
            model: max((rung.level for rung in rungs if model in rung.learned), default=None)
            for model in names
        },
    )
    return audit


def _rung(
    level: int,
    source: Source,
    folder: RunFolder,
    given: Settings,
    climbing: Sequence[str],
    progress: Progress,
) -> Rung:
    settings = plan(source, given, evaluation=True)
    settings = with_models(settings, [m for m in settings.search.models if m.name in climbing])
    context = ingest(source, folder, settings, progress)[0]
    modality = context.modality
    whole = next(view for view in modality.views() + modality.reference_views() if view.full_input)
    probe = measure_views(context, [whole])[0][1]
    part = context.full_part
    outcomes = [one.outcome for one in search(context, [part])]
    results = [
        Figure.of(best.model, _final(best.held_out, best.supplied))
        for best in best_of_each_model(outcomes, part)
        if best.held_out
    ]
    return Rung(
        level=level,
        linear=Figure.of("linear probe", _final(probe.held_out, probe.supplied)),
        results=results,
        learned=[one.name for one in results if one.accuracy >= settings.ladder.learned],
        trials=[TrialRecord.of(outcome, admitted=False) for outcome in outcomes],
    )


def _final(held_out: Scores, supplied: dict[str, Score]) -> Score:
    """The level's own test rows if it has any. Nothing was chosen on them."""
    return supplied.get("test", held_out.overall)
