"""Ray's own autoscaler, with its provider of local nodes. Their GPUs exist only as counts."""

import json
import sys

import yaml

import audit
from tests.cluster.conftest import new_cluster
from tests.cluster.servers import HEAD, ROOT
from tests.datasets import pairs, write_rows

COMMANDS = "initialization setup head_setup worker_setup head_start_ray worker_start_ray"
HEAD_ID = "fffffffffffffffffffffffffffffffffffffffffffffffffff00000"
# It can be built only where half a GPU is held.
FACTORY = """
import ray
from audit.engine import capacity
from audit.text.architectures import BUILT_IN

capacity.try_gpu = lambda: (2**34, "a count")  # or the run would find them useless

def build(classes, words):
    assert ray.get_runtime_context().get_assigned_resources()["GPU"] == 0.5
    return BUILT_IN["bag"](classes, words)
"""


def group(most, **resources):
    resources["object_store_memory"] = 200_000_000
    return {"resources": resources, "node_config": {}, "min_workers": 0, "max_workers": most}


def check_places(found):
    assert (found["gpus started"], found["at once"], found["cpu work"]) == (0, 1, ["cpu"] * 8)
    assert found["flows"] == [[["cpu", "cpu"]] * 2, [["cpu", "gpu-work"]] * 2]
    # One worker loads the model once for both steps, and ends when idle, which frees the GPU.
    assert found["gpu calls"] == [["gpu-work", *found["gpu calls"][0][1:]]] * 10
    assert found["held"] == {"GPU": 1}
    assert found["workers left"] == 0


def test_nodes_are_added_from_zero_and_trials_share_a_gpu(tmp_path):
    manifest = yaml.safe_load((ROOT / "deploy" / "base" / "ray-cluster.yaml").read_text())
    labels = {one["groupName"]: one.get("labels") for one in manifest["spec"]["workerGroupSpecs"]}
    scaling = {
        "cluster_name": "tests",
        "max_workers": 2,
        "provider": {
            # Named as external, because Ray's wheel lacks this provider's file of defaults.
            "type": "external",
            "module": "ray.autoscaler._private.fake_multi_node.node_provider.FakeMultiNodeProvider",
            "gcs_address": HEAD,
            "head_node_id": HEAD_ID,
            "use_node_id_as_ip": True,
            "disable_node_updaters": True,
            "disable_launch_config_check": True,
            "launch_multiple": True,
        },
        "head_node_type": "ray.head.default",
        "available_node_types": {
            "ray.head.default": group(0, CPU=0),
            "cpu": group(1, CPU=1),
            "gpu": group(1, CPU=2, GPU=1) | {"labels": labels["gpu"]},
        },
        "auth": {},
        "file_mounts": {},
        "cluster_synced_files": [],
        "idle_timeout_minutes": 5,
        **{f"{name}_commands": [] for name in COMMANDS.split()},
    }
    (tmp_path / "scaling.json").write_text(json.dumps(scaling))
    (tmp_path / "mine.py").write_text(FACTORY)
    source = write_rows(tmp_path / "a.csv", pairs(600, "label"))

    def run(workers):
        own = f'factory = "{tmp_path}/mine.py:build", learning_rates = [0.01], workers = {workers}'
        (tmp_path / "a.toml").write_text(
            "resources.gpus_per_trial = 0.5\ntext.paraphrase_rows = 0\nhull.rows = 50\n"
            f'search.models = [{{name = "a", {own}}}, {{name = "b", {own}}}]'
        )
        flags = ["--out", tmp_path / "run", "--config", tmp_path / "a.toml", "--address", HEAD]
        return cluster.command("run", source, *flags)

    with new_cluster() as cluster:
        cluster.start_head(
            f"--autoscaling-config={tmp_path}/scaling.json",
            "--include-dashboard=false",
            AUTOSCALER_UPDATE_INTERVAL_S="1",
            RAY_FAKE_CLUSTER="1",
            RAY_enable_autoscaler_v2="1",
            RAY_CLOUD_INSTANCE_ID=HEAD_ID,
            RAY_OVERRIDE_NODE_ID_FOR_TESTING=HEAD_ID,
        )
        assert len(cluster.head.running("raylet/raylet")) == 1
        driver = cluster.start([sys.executable, "-m", "tests.cluster.placing", HEAD])
        assert driver.finish() == 0, driver.text + cluster.head.text
        check_places(json.loads(driver.text.splitlines()[-1]))
        scaled = run(workers=1)
        assert scaled.finish() == 0, scaled.text + cluster.head.text
        too_large = run(workers=2)
        assert too_large.finish() == 2 and "asks for 2 workers" in too_large.text
    assert audit.load_report(tmp_path / "run").findings[0].status == "shortcut"
    assert audit.load_report(tmp_path / "run").hull_ids
