"""A whole stress test: read the run's data again, try the model, and add that to the report."""

from collections.abc import Sequence
from typing import Any

from audit import engine
from audit.data.formats.logs import Log
from audit.data.task import TASKS
from audit.errors import InputError
from audit.model_tests.labels import Matching
from audit.model_tests.logged import answers_in
from audit.model_tests.predictions import read_predictions
from audit.model_tests.request import Request
from audit.model_tests.testing import ModelTest
from audit.pipeline.earlier import audited_document, ingest_again, reopened, stored_settings
from audit.records import redacted
from audit.report.document import is_private, read_document
from audit.report.publishing import require_own_pages, write_report
from audit.report.tested import StressedModel
from audit.runs.folder import RunFolder
from audit.runs.progress import Progress
from audit.storage import Location


def stress_model(
    run: Location, request: Request, sources: Sequence[Any], progress: Progress, address: str | None
) -> StressedModel:
    document = audited_document(run)
    require_own_pages(run)
    task = TASKS[document.dataset.kind]
    settings = stored_settings(run, document.dataset.image_size, "small")
    matching = Matching(list(document.dataset.classes), request.labels, document.dataset.cuts)
    free = task.has_options or document.dataset.measured or document.dataset.about_images
    names_classes = not (request.weights or free)
    if (origin := request.origin) and origin.outputs and names_classes:
        matching.of_outputs(len(origin.outputs), origin.outputs)
    if origin and origin.library == "timm" and not task.has_images:
        raise InputError(f"{request.name} is a model of images, but the run's data is text.")
    if task.has_options and (request.outside or request.preprocess or request.weights):
        raise InputError("--outside, --preprocess and --weights are for classifiers. Drop them.")
    given = request.predictions and read_predictions(
        request.predictions, matching, settings.data.encoding
    )
    if isinstance(given, Log) and not task.has_options:
        raise InputError(f"{given} is a log of multiple choice, but the run has no options.")
    source, folder = reopened(run, sources, settings), RunFolder(run)
    with folder.claimed(), engine.on_ray(address, settings, progress) as executor:
        document = read_document(run, whole=True)  # another may have added to it meanwhile
        weights = [Location.parse(request.weights)] if request.weights else []
        executor.check_workers([folder.lock.file, *source.first_files, *weights], [])
        again = ingest_again(source, folder, settings, executor, document.dataset)
        if isinstance(given, Log):
            given = executor.call(answers_in, given, again.samples)
        scratch = again.stage("scratch", 1, type(None)).folder
        stressing = ModelTest(again, document, request, scratch)
        try:
            result = stressing.of_file(given) if given else stressing.of_model(matching)
        finally:
            scratch.remove()
        others = [one for one in document.stress if one.name != result.name]
        folder.lock.require_held()
        write_report(run, document.model_copy(update={"stress": [*others, result]}))
    return redacted(result) if is_private(document) else result
