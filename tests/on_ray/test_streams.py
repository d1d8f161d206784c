"""Flows on Ray Data."""

import os
import time
import uuid

import pytest
import ray

from audit import InputError, engine
from audit.engine.calls import Model
from audit.engine.capacity import Slot
from audit.engine.streams import streamed
from audit.runs.executor import Flow
from audit.runs.progress import Progress
from audit.settings import Settings


@pytest.fixture
def stream():
    with engine.on_ray(None, Settings(suite="probes"), Progress(False)) as executor:
        yield lambda *steps, **more: executor.stream(Flow(*steps, **more), "")


def test_one_reader_feeds_several_workers_and_results_keep_their_order(stream):
    def read(count):
        return ((number,) for number in range(count))

    def work(number):
        time.sleep(0.3 * (number % 2 == 0))
        return number, os.getpid()

    numbers, workers = zip(*stream([(40,), (0,), (2,)], work, read), strict=True)
    assert numbers == (*range(40), 0, 1)
    assert len(set(workers[:40])) >= min(len(os.sched_getaffinity(0)), 2)


def test_with_many_pieces_no_batch_is_queued_between_reading_and_work(stream):
    def read(_):
        for _ in range(3):
            yield (ray.get_runtime_context().get_task_id(),)

    def work(reader):
        return reader == ray.get_runtime_context().get_task_id()

    pieces = [(n,) for n in range(4 * int(ray.cluster_resources()["CPU"]))]
    assert stream(pieces, work, read) == [True] * 3 * len(pieces)


@pytest.mark.parametrize("step", ["read", "work"])
def test_bad_input_in_either_step_is_a_plain_error(stream, step):
    def refuse(*_):
        raise InputError("line 7")

    with pytest.raises(InputError, match=r"^line 7$"):
        stream([(1,)], **{"work": abs, step: refuse})


def test_a_worker_loads_a_model_once_in_tasks_and_in_actors(stream):
    flow = ([(n,) for n in range(12)], lambda model, n: (os.getpid(), model, n))
    by_actors = streamed(Flow(*flow), Slot(), Slot(limit=1), Model(uuid.uuid4))
    for found in (stream(*flow, model=uuid.uuid4), [one for _, one in sorted(by_actors)]):
        assert [one[2] for one in found] == list(range(12))
        assert len({one[:2] for one in found}) == len({one[0] for one in found}) < 12


def test_a_long_flow_from_one_reader_gives_each_task_several_batches():
    def work(number):
        return number, ray.get_runtime_context().get_task_id()

    count = 30 * int(ray.cluster_resources()["CPU"]) + 1
    flow = Flow([(count,)], work, lambda own: ((n,) for n in range(own)), batches=count)
    numbers, tasks = zip(
        *(one for _, one in sorted(streamed(flow, Slot(), Slot(), None))), strict=True
    )
    assert numbers == tuple(range(count)) and len(set(tasks)) <= count // 3 + 1
