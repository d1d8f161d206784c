"""Each overlay against a real API server. No operator runs, and no pod is scheduled."""

import json
import secrets
import shlex
import subprocess
from importlib.metadata import version

import pytest
import typer
import yaml
from ray.scripts.scripts import start as ray_start

from audit.cli import app, job_command
from tests.cluster.servers import ROOT, Process

OVERLAYS = sorted(path.name for path in (ROOT / "deploy" / "overlays").iterdir())
DRY_RUN = ("create", "--dry-run=server", "--validate=strict", "-f", "-")


@pytest.fixture(scope="module")
def kubectl(real_data, tmp_path_factory):
    folder, token = tmp_path_factory.mktemp("kubernetes"), secrets.token_hex(16)
    (folder / "tokens.csv").write_text(f"{token},admin,1,system:masters\n")
    subprocess.run(["openssl", "genrsa", "-out", folder / "key", "2048"], check=True)
    etcd = "etcd --listen-client-urls={0}79 --advertise-client-urls={0}79 --listen-peer-urls={0}80"
    api = (
        "kube-apiserver --etcd-servers={0}79 --bind-address=127.0.0.1 --secure-port=6443 "
        "--advertise-address=127.0.0.1 --endpoint-reconciler-type=none --cert-dir=. "
        "--token-auth-file=tokens.csv --authorization-mode=RBAC "
        "--service-cluster-ip-range=10.0.0.0/24 --service-account-issuer=https://127.0.0.1:6443 "
        "--service-account-key-file=key --service-account-signing-key-file=key"
    )
    servers = [
        Process(line.format("http://127.0.0.1:23").split(), folder / f"{number}.log", cwd=folder)
        for number, line in enumerate((etcd, api))
    ]

    def call(*words, content=None):
        login = ["--server=https://127.0.0.1:6443", f"--token={token}", f"--cache-dir={folder}"]
        login += [f"--certificate-authority={folder}/apiserver.crt"]
        text = json.dumps(content)
        return subprocess.run(
            ["kubectl", *login, *words], input=text, text=True, capture_output=True
        )

    try:
        for words in (
            ("get", "--raw", "/readyz"),
            ("apply", "--server-side", "-f", real_data / "kuberay"),
            ("apply", "-f", ROOT / "deploy" / "base" / "namespace.yaml"),
            ("create", "serviceaccount", "default", "-n", "shortcut-audit"),
            ("get", "rayjobs,rayclusters"),
        ):
            servers[1].wait_until(words, lambda words=words: call(*words).returncode == 0)
        yield call
    finally:
        for server in servers:
            server.kill()


def rendered(overlay):
    text = subprocess.check_output(["kubectl", "kustomize", ROOT / "deploy" / "overlays" / overlay])
    return list(yaml.safe_load_all(text))


def parts(overlay):
    """The Ray resource, its cluster's spec, and that cluster's groups."""
    (resource,) = [one for one in rendered(overlay) if one["kind"].startswith("Ray")]
    spec = resource["spec"].get("rayClusterSpec", resource["spec"])
    return resource, spec, [spec["headGroupSpec"], *spec["workerGroupSpecs"]]


def pod(template):
    names = {"name": "a", "namespace": "shortcut-audit"}
    return {"apiVersion": "v1", "kind": "Pod", "metadata": names, "spec": template["spec"]}


@pytest.mark.parametrize("overlay", OVERLAYS)
def test_the_server_accepts_every_manifest_and_every_pod(kubectl, overlay):
    resource, _, groups = parts(overlay)
    assert resource["kind"] == ("RayJob" if overlay.startswith("job") else "RayCluster")
    templates = [group["template"] for group in groups]
    templates += filter(None, [resource["spec"].get("submitterPodTemplate")])
    items = [*rendered(overlay), *map(pod, templates)]
    content = {"apiVersion": "v1", "kind": "List", "items": items}
    done = kubectl("apply", *DRY_RUN[1:], content=content)
    assert done.returncode == 0, done.stderr
    assert done.stdout.count("(server dry run)") == len(items)


def test_the_server_refuses_a_misspelt_field_and_a_root_pod(kubectl):
    resource, spec, groups = parts("job-claim")
    spec["enableAutoscaling"] = True
    assert "unknown field" in kubectl(*DRY_RUN, content=resource).stderr
    groups[0]["template"]["spec"]["securityContext"]["runAsUser"] = 0
    assert "violates PodSecurity" in kubectl(*DRY_RUN, content=pod(groups[0]["template"])).stderr


@pytest.mark.parametrize("overlay", OVERLAYS)
def test_what_the_schema_cannot_see(overlay):
    _, spec, groups = parts(overlay)
    claims = {one["metadata"]["name"] for one in rendered(overlay) if "Claim" in one["kind"]}
    (settings,) = [one["data"] for one in rendered(overlay) if one["kind"] == "ConfigMap"]
    flags = {flag for option in ray_start.params for flag in option.opts}
    assert spec["rayVersion"] == version("ray")
    for group in groups:
        assert {f"--{name}" for name in group["rayStartParams"]} <= flags
        volumes, (container,) = (group["template"]["spec"][k] for k in ("volumes", "containers"))
        assert {one["persistentVolumeClaim"]["claimName"] for one in volumes} == claims
        mounted = ("s3://", *(one["mountPath"] for one in container["volumeMounts"]))
        assert settings["AUDIT_RUNS"].startswith(mounted) and settings["HF_HOME"].startswith(
            mounted
        )
        assert container["image"] == f"shortcut-audit:{version('shortcut-audit')}"


@pytest.mark.parametrize("overlay", [name for name in OVERLAYS if name.startswith("job")])
def test_the_entrypoint_parses(overlay, monkeypatch):
    monkeypatch.setenv("AUDIT_RUNS", "/shared/runs")
    _, script, *arguments = shlex.split(parts(overlay)[0]["spec"]["entrypoint"])
    assert "job(sys.argv[1:])" in (ROOT / script).read_text()
    name, *rest = job_command(arguments)
    parsed = typer.main.get_command(app).commands[name].make_context(name, rest).params
    assert parsed["out"] == "/shared/runs/topology"


def test_the_policy_admits_either_operator_and_lets_the_autoscaler_out():
    (policy,) = [one["spec"] for one in rendered("job-claim") if one["kind"] == "NetworkPolicy"]
    operator = policy["ingress"][1]["from"][0]["podSelector"]["matchLabels"]
    assert operator == {"app.kubernetes.io/component": "kuberay-operator"}
    anywhere = {
        one["port"] for rule in policy["egress"] if "to" not in rule for one in rule["ports"]
    }
    assert anywhere == {53, 443, 6443}


@pytest.mark.parametrize("overlay", OVERLAYS)
def test_no_shared_claim_is_left_to_the_default_class(overlay):
    claims = [one["spec"] for one in rendered(overlay) if "Claim" in one["kind"]]
    assert claims and all(one.get("storageClassName") for one in claims)


def test_the_image_finds_the_driver_and_a_compiler():
    recipe = (ROOT / "deploy" / "Dockerfile").read_text()
    assert "LD_LIBRARY_PATH=/usr/local/nvidia/lib64" in recipe and " g++ " in recipe
