"""Real TensorRT on a real GPU, through API, Celery and runner. See docs/development.md for how to run it."""

import os
import subprocess
from pathlib import Path

import numpy as np
import pytest
from onnx import TensorProto

from benchmarks.agree import relative_error
from tests.support import zoo
from tests.support.deployment import Deployment, node_settings
from tests.support.servers import Redis

pytestmark = [pytest.mark.gpu, pytest.mark.timeout(900)]

BY_HAND = Path(__file__).parents[2] / "benchmarks" / "by_hand.py"


@pytest.fixture(scope="module")
def client(tmp_path_factory):
    with Redis() as redis, Deployment(tmp_path_factory.mktemp("gpu"), broker_url=redis.url) as deployment:
        deployment.serve()
        deployment.worker(**node_settings())
        yield deployment.client()


@pytest.fixture(scope="module")
def resnet50(tmp_path_factory):
    return zoo.resnet50(tmp_path_factory.mktemp("model") / "resnet50.onnx")


def finish(build):
    """Prints the log, which pytest shows if the test fails."""
    print(*build.logs(follow=True), build.model_dump_json(include={"attempts", "check"}), sep="\n")
    return build


def causes(build):
    return [attempt.diagnosis and attempt.diagnosis.cause for attempt in finish(build).attempts]


def images(path, count):
    np.savez(path, image=np.random.default_rng(0).random((count, 3, 224, 224), np.float32))
    return str(path)


def test_an_overflow_fails_the_check_and_fp32_layers_mend_it(client, tmp_path):
    model = zoo.overflowing(tmp_path / "overflowing.onnx")
    spec = {"precision": "fp16", "io": {"x": {"dtype": "fp16"}, "y": {"dtype": "fp16"}}}
    assert causes(client.build(model, spec, target="tensorrt")) == ["accuracy"]
    assert (
        finish(client.build(model, spec | {"fp32_layers": "big/*"}, target="tensorrt")).check.status
        == "passed"
    )


def test_a_build_over_its_gpu_memory_limit_is_stopped_and_the_next_succeeds(client, resnet50, convnet):
    spec = {"limits": {"gpu_memory": "1GiB"}, "workspace": "8GiB", "recovery": {"retries": 0}, "check": "off"}
    stopped = finish(client.build(resnet50, spec, target="tensorrt"))
    assert (stopped.diagnosis.cause, "limit of 1 GiB" in stopped.diagnosis.summary) == (
        "device_out_of_memory",
        True,
    )
    assert finish(client.build(convnet, target="tensorrt")).check.status == "passed"


def test_too_small_a_workspace_is_diagnosed_and_recovered(client, tmp_path):
    net = zoo.Net()
    net.node("ArgMax", "y", "x", axis=1)
    graph = net.model({"x": [1, 21, 512, 512]}, {"y": (TensorProto.INT64, [1, 1, 512, 512])})
    model = zoo.save(graph, tmp_path / "argmax.onnx")
    build = client.build(model, {"workspace": "1KiB", "recovery": {"allow": "workspace"}}, target="tensorrt")
    assert causes(build) == ["workspace_too_small", None]


def test_resnet50_in_fp16_agrees_with_onnx_runtime(client, resnet50, tmp_path):
    build = finish(client.build(resnet50, {"precision": "fp16", "optimization_level": 1}, target="tensorrt"))
    words = ["--engine", build.download(tmp_path / "engine"), "--inputs", images(tmp_path / "in.npz", 8)]
    python = os.environ["ENGINESMITH_TENSORRT_PYTHON"]
    subprocess.run([python, BY_HAND, "run", *words, "--outputs", tmp_path / "out.npz"], check=True)
    assert (build.check.status, relative_error(resnet50, tmp_path / "out.npz") < 0.01) == ("passed", True)


def test_resnet50_in_int8_calibrates_and_passes(client, resnet50, tmp_path):
    spec = {
        "precision": "int8",
        "optimization_level": 1,
        "calibration": {"data": images(tmp_path / "data.npz", 16)},
    }
    build = finish(client.build(resnet50, spec, target="tensorrt"))
    assert build.check.status == "passed"
    assert build.artifacts[0].size < 40e6  # In FP16 its weights alone are 51 MB.
    assert build.download(tmp_path / "cache", "calibration.cache").read_text().startswith("TRT-")
