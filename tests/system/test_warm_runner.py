"""When a worker starts TensorRT ahead of a build."""

import fcntl

import psutil

from tests.support.deployment import reaches
from tests.support.gpu_node import GpuNode
from tests.support.servers import until


def runners(worker):
    family = psutil.Process(worker.popen.pid).children(recursive=True)
    return {one.pid for one in family if any("enginesmith_runner" in word for word in one.cmdline())}


def test_the_next_runner_starts_only_when_the_build_has_left_the_gpu(deployment, client, gate, convnet):
    (warm,) = until(lambda: runners(deployment.process), errors=psutil.Error)

    # A sparse engine gets no refittable twin, whose build would start a runner of its own.
    build = reaches(client.build(convnet, {"sparsity": True}), "compile")
    assert until(lambda: runners(deployment.process), errors=psutil.Error) == {warm}
    gate.touch()
    assert build.wait().state == "succeeded"
    assert len(until(lambda: runners(deployment.process) - {warm}, errors=psutil.Error)) == 1


def test_a_worker_starts_no_runner_ahead_while_another_uses_its_gpu(deployment, node, convnet, tmp_path):
    deployment.serve()
    ours = deployment.worker(**node.settings, warm_runner=True)
    older = GpuNode(tmp_path / "older", version="8.5.2")  # The same GPU, under another TensorRT.
    theirs = deployment.worker(**older.settings, warm_runner=True)
    client = deployment.client()
    target = next(worker.targets for worker in client.workers() if worker.name == ours.name)[0]

    def build():
        done = client.build(convnet, {"sparsity": True}, target=target, force=True).wait()
        assert done.state == "succeeded"

    build()
    with (deployment.folder / "GPU-0.lock").open() as lock:
        fcntl.flock(lock, fcntl.LOCK_EX)  # So the turn is over, and with it the time to start a runner.
    until(lambda: not list(ours.work_dir.glob("*scratch*")), 20)  # A waiting runner keeps a folder.

    theirs.kill()
    build()
    assert until(lambda: runners(ours), errors=psutil.Error)
