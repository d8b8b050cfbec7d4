"""When a worker starts TensorRT ahead of a build."""

import psutil

from tests.support.deployment import reaches
from tests.support.servers import until


def runners(deployment):
    family = psutil.Process(deployment.process.popen.pid).children(recursive=True)
    return {one.pid for one in family if any("enginesmith_runner" in word for word in one.cmdline())}


def test_the_next_runner_starts_only_when_the_build_has_left_the_gpu(deployment, client, gate, convnet):
    (warm,) = until(lambda: runners(deployment), errors=psutil.Error)

    # A sparse engine gets no refittable twin, whose build would start a runner of its own.
    build = reaches(client.build(convnet, {"sparsity": True}), "compile")
    assert until(lambda: runners(deployment), errors=psutil.Error) == {warm}
    gate.touch()
    assert build.wait().state == "succeeded"
    assert len(until(lambda: runners(deployment) - {warm}, errors=psutil.Error)) == 1
