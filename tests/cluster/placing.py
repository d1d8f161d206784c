"""A driver that gives the engine each kind of work, and prints where it ran."""

import json
import os
import sys
import time
import uuid
from contextlib import closing
from types import SimpleNamespace

import psutil
import ray

from audit import engine
from audit.engine import pool
from audit.engine.calls import Model
from audit.engine.capacity import Slot
from audit.engine.streams import streamed
from audit.engine.tasks import on_gpus
from audit.runs.executor import Flow
from audit.runs.progress import Progress
from audit.settings import Settings


def where(*_):
    time.sleep(0.2)
    return ray.get_runtime_context().get_node_labels().get("shortcut-audit/reserved-for", "cpu")


def held():
    return ray.get_runtime_context().get_assigned_resources()


def placed(executor):
    executor.map(where, [()] * 15, "")
    found = {"gpus started": ray.cluster_resources().get("GPU", 0)}
    model = Model(uuid.uuid4)
    calls = [lambda: (where(), os.getpid(), str(model.held()))] * 5
    actors = pool.ActorPool(Slot(1))
    found["gpu calls"] = [one for _, one in on_gpus(calls, actors, model)]
    found["held"] = dict(on_gpus([held], actors, model))[0]
    pool._SECONDS_TO_LINGER = 1
    found["gpu calls"] += [one for _, one in on_gpus(calls, actors, model)]
    workers = [one for one in psutil.process_iter() if one.pid == found["gpu calls"][0][1]]
    found["workers left"] = len(psutil.wait_procs(workers, 20)[1])
    # From here on, the GPU node has idle CPUs.
    found["at once"] = executor.at_once()
    found["cpu work"] = executor.map(where, [()] * 4, "")
    with closing(executor.pool(lambda: SimpleNamespace(where=where), 2)) as on_cpus:
        found["cpu work"] += on_cpus.map("where", [()] * 4)
    flow = Flow([(0,), (1,)], lambda *read: [read[-1], where()], lambda _: [(where(),)])
    found["flows"] = [
        [one for _, one in streamed(flow, Slot(), *given)]
        for given in ((Slot(), None), (Slot(1), model))
    ]
    return found


if __name__ == "__main__":
    settings = Settings(suite="probes", resources={"gpus": 0})
    with engine.on_ray(sys.argv[1], settings, Progress(False)) as executor:
        found = placed(executor)
    print(f"\n{json.dumps(found)}")
