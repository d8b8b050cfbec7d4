"""A real trtexec on a real GPU, through the service. ENGINESMITH_TRTEXEC names it."""

import pytest

from tests.support import zoo
from tests.support.deployment import node_settings

pytestmark = [pytest.mark.gpu, pytest.mark.timeout(300)]


def test_trtexec_builds_an_fp16_engine_that_runs(deployment, tmp_path):
    node = node_settings()
    deployment.serve()
    deployment.worker(**node | {"ENGINESMITH_TOOLCHAINS": "trtexec"})
    spec = {
        "precision": "fp16",
        "optimization_level": 0,
        "profiles": {"image": "1x3x32x32:2x3x32x32:4x3x32x32"},
    }
    build = deployment.client().build(zoo.convnet(tmp_path / "net.onnx", batch="n"), spec, target="trtexec")
    log = list(build.logs(follow=True))
    print(*log, build.model_dump_json(include={"attempts", "check"}), sep="\n")

    manifest = build.manifest()
    print(manifest.model_dump_json())
    assert (manifest.target.toolchain, len(build.attempts)) == ("trtexec", 1)
    assert any("&&&& PASSED TensorRT.trtexec" in line and "--fp16" in line for line in log)
    assert [(tensor.name, tensor.shape) for tensor in manifest.outputs] == [("logits", ["n", 10])]
    # Only Python bindings of the same version can compare the outputs.
    assert manifest.check.status == ("passed" if "ENGINESMITH_TENSORRT_PYTHON" in node else "ran")
    assert manifest.check.latency_ms > 0
