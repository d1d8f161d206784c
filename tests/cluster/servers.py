"""Ray nodes and an S3 server, as processes of the tests' own."""

import json
import os
import secrets
import shlex
import subprocess
import sys
import time
from contextlib import suppress
from pathlib import Path

import psutil
import pyarrow.fs as pafs

ROOT = Path(__file__).parents[2]
HEAD = "127.0.0.2:6379"
S3 = "127.0.0.1:8333"
ACCESS_KEY, SECRET_KEY = f"access{secrets.token_hex(6)}", f"secret{secrets.token_hex(12)}"


def wait_for(what, condition, seconds=400):
    deadline = time.monotonic() + seconds
    while not (found := condition()):
        assert time.monotonic() < deadline, f"timed out waiting for {what}"
        time.sleep(0.1)
    return found


class Process:
    def __init__(self, words, log, env=None, cwd=None):
        self.log = log
        with open(log, "w") as file:
            self.popen = subprocess.Popen(
                list(map(str, words)),
                stdout=file,
                stderr=subprocess.STDOUT,
                env=env,
                cwd=cwd,
                start_new_session=True,
            )

    @property
    def text(self):
        return self.log.read_text()

    def wait_until(self, what, condition):
        def met():
            running, found = self.popen.poll() is None, condition()
            assert found or running, f"ended before {what}:\n{self.text}"
            return found

        return wait_for(what, met)

    def wait_for_line(self, line):
        self.wait_until(repr(line), lambda: line in self.text)

    def finish(self):
        return self.popen.wait(timeout=600)

    def family(self):
        if self.popen.poll() is not None:
            return []
        root = psutil.Process(self.popen.pid)
        return [root, *root.children(recursive=True)]

    def running(self, title):
        found = []
        for process in self.family():
            with suppress(psutil.Error):
                found += [process] * (title in " ".join(process.cmdline()))
        return found

    def kill(self):
        for process in self.family():
            with suppress(psutil.Error):
                process.kill()
        self.popen.wait()


def start_s3(folder):
    keys = [{"accessKey": ACCESS_KEY, "secretKey": SECRET_KEY}]
    identity = {"name": "tests", "credentials": keys, "actions": ["Admin", "Read", "List", "Write"]}
    (folder / "s3.json").write_text(json.dumps({"identities": [identity]}))
    flags = [f"-dir={folder}", "-ip=127.0.0.1", "-s3", f"-s3.config={folder}/s3.json"]
    flags += ["-master.volumeSizeLimitMB=200", "-volume.max=40"]
    server = Process(["weed", "server", *flags], folder / "log", cwd=folder)
    filesystem = pafs.S3FileSystem(
        access_key=ACCESS_KEY,
        secret_key=SECRET_KEY,
        region="us-east-1",
        endpoint_override=f"http://{S3}",
        allow_bucket_creation=True,
    )

    def ready():
        with suppress(OSError):
            filesystem.create_dir("bucket")
            with filesystem.open_output_stream("bucket/ready") as stream:
                stream.write(b"1")
            return True

    server.wait_until("S3", ready)
    return server, filesystem


class Cluster:
    """A head without CPUs. Each node has its own temporary folder and its own `disk`."""

    def __init__(self, folder):
        self.folder, self.disk = folder, folder / "disk"
        self.disk.mkdir()
        (folder / "ray_bootstrap_config.yaml").write_text("{}")  # no cloud-metadata look-ups
        self.env = os.environ | {
            "HOME": str(folder),
            "PYTHONUNBUFFERED": "1",
            "RAY_AUTH_MODE": "token",
            "RAY_AUTH_TOKEN": secrets.token_hex(32),
            "RAY_USAGE_STATS_ENABLED": "0",
            "RAY_USAGE_STATS_REPORT_URL": "http://127.0.0.1:9",
            "RAY_API_SERVER_ADDRESS": "http://127.0.0.1:8265",
            "RAY_worker_niceness": "0",
        }
        self.env.pop("PYTHONPATH", None)
        self.head, self.workers, self._started = None, [], []

    def start_head(self, *flags, **env):
        host, port = HEAD.split(":")
        flags = ["--head", f"--node-ip-address={host}", f"--port={port}", "--num-cpus=0", *flags]
        self.head = self._node(flags, self.env | env, own_disk=False)

    def add_worker(self):
        number = len(self._started)
        ports = [f"--min-worker-port={20000 + 200 * number}"]
        ports += [f"--max-worker-port={20199 + 200 * number}"]
        flags = [f"--address={HEAD}", f"--node-ip-address=127.0.0.{number + 3}", "--num-cpus=1"]
        self.workers.append(self._node(flags + ports, self.env, own_disk=True))

    def lose(self, worker):
        worker.kill()
        self.workers.remove(worker)

    def submit(self, *arguments, script="jobs/full_audit.py"):
        words = ["ray", "job", "submit", "--working-dir", ".", "--", "python", script, *arguments]
        return self.start(words)

    def command(self, *arguments):
        return self.start([sys.executable, "-m", "audit", *arguments])

    def start(self, words, env=None):
        log = self.folder / f"{len(self._started)}.log"
        self._started.append(Process(words, log, env or self.env, cwd=ROOT))
        return self._started[-1]

    def close(self):
        for process in reversed(self._started):
            process.kill()

    def _node(self, flags, env, own_disk):
        words = ["ray", "start", "--block", "--disable-usage-stats", *flags]
        words += ["--object-store-memory=300000000", "--dashboard-agent-listen-port=0"]
        words += [f"--temp-dir={self.folder}/{len(self._started)}"]
        if own_disk:
            mount = f'mount -t tmpfs none {shlex.quote(str(self.disk))} && exec "$@"'
            words = ["unshare", "--mount", "sh", "-c", mount, "sh", *words]
        # Not in the checkout, so that workers get the code only as a real cluster's would.
        log = self.folder / f"{len(self._started)}.log"
        self._started.append(node := Process(words, log, env, cwd=self.folder))
        node.wait_for_line("Ray runtime started")
        return node
