import os
from pathlib import Path

import pytest


@pytest.fixture(scope="session")
def real_data():
    if not os.environ.get("AUDIT_TEST_DATA"):
        pytest.skip("AUDIT_TEST_DATA does not name the folder of real datasets")
    return Path(os.environ["AUDIT_TEST_DATA"])
