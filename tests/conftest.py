import gc
import os
from contextlib import contextmanager, nullcontext
from pathlib import Path

import huggingface_hub.utils
import pytest

from audit.text.modality import Texts
from benchmarks.in_process import in_process

TESTS = Path(__file__).parent
gc.set_threshold(100_000)  # as in the plain executor's workers, whose work this process does


def folder_of(item):
    return item.path.relative_to(TESTS).parts[0]


def pytest_itemcollected(item):
    if folder_of(item) == "slow" or "real_data" in item.fixturenames:
        item.add_marker("slow")


@contextmanager
def without_ray():
    """Every command runs its work in this process."""
    with in_process(), pytest.MonkeyPatch.context() as patch:
        # The encoder takes longer than most of these audits, so tests that need it name it.
        patch.setattr(Texts, "suite_settings", lambda self, name: {"text": {"encoder": ""}})
        yield


@pytest.fixture(autouse=True)
def executor(request):
    with nullcontext() if folder_of(request.node) in ("on_ray", "cluster") else without_ray():
        yield


@pytest.fixture
def offline(tmp_path, monkeypatch):
    monkeypatch.setattr("huggingface_hub.constants.HF_HUB_OFFLINE", True)
    monkeypatch.setattr("huggingface_hub.constants.HF_HUB_CACHE", str(tmp_path / "empty"))
    # Before 1.0, the hub's client reads that flag only when it opens a session.
    reopen = getattr(huggingface_hub.utils, "reset_sessions", lambda: None)
    reopen()
    yield
    reopen()


@pytest.fixture(scope="session")
def real_data():
    if not os.environ.get("AUDIT_TEST_DATA"):
        pytest.skip("AUDIT_TEST_DATA does not name the folder of real datasets")
    return Path(os.environ["AUDIT_TEST_DATA"])
