import socket
import tempfile
from contextlib import closing, contextmanager
from pathlib import Path

import pytest

from tests.cluster.servers import ACCESS_KEY, S3, SECRET_KEY, Cluster, start_s3


@pytest.fixture(scope="session", autouse=True)
def loopback_only():
    if [name for _, name in socket.if_nameindex()] != ["lo"]:
        pytest.exit("These tests need a loopback-only namespace. Run make test-cluster.", 2)
    with pytest.MonkeyPatch.context() as patch:
        patch.setenv("AWS_EC2_METADATA_DISABLED", "true")
        patch.setenv("AWS_REGION", "us-east-1")
        yield


@pytest.fixture(scope="session")
def bucket(tmp_path_factory):
    server, filesystem = start_s3(tmp_path_factory.mktemp("s3"))
    with pytest.MonkeyPatch.context() as patch:
        patch.setenv("AWS_ENDPOINT_URL", f"http://{S3}")
        patch.setenv("AWS_ACCESS_KEY_ID", ACCESS_KEY)
        patch.setenv("AWS_SECRET_ACCESS_KEY", SECRET_KEY)
        yield filesystem
    server.kill()


@contextmanager
def new_cluster():
    # Ray's socket paths would be too long below pytest's own folder.
    with (
        tempfile.TemporaryDirectory(ignore_cleanup_errors=True) as folder,
        closing(Cluster(Path(folder))) as cluster,
    ):
        yield cluster
