import os

import pytest
from hypothesis import settings

from tests.support import zoo
from tests.support.deployment import Deployment
from tests.support.servers import S3, Postgres, Redis

os.environ["ORT_DISABLE_TELEMETRY"] = "1"  # Before any test imports ONNX Runtime.

settings.register_profile("seeded", derandomize=True, deadline=None, database=None)
settings.load_profile("seeded")


@pytest.fixture(scope="session")
def postgres():
    with Postgres() as server:
        yield server


@pytest.fixture(scope="session")
def s3():
    with S3() as server:
        yield server


@pytest.fixture
def redis():
    with Redis() as server:
        yield server


@pytest.fixture
def deployment(tmp_path):
    with Deployment(tmp_path / "deployment") as made:
        yield made


@pytest.fixture
def convnet(tmp_path):
    return zoo.convnet(tmp_path / "convnet.onnx")
