"""What only Ray can break. These tests share one embedded Ray."""

import pytest

from audit.engine.session import ray_session


@pytest.fixture(scope="package", autouse=True)
def cluster():
    with ray_session():
        yield
