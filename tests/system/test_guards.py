"""Each guard through the whole service: what the user is told, and that the node carries on."""

import psutil
import pytest

from enginesmith.api.builds import MemorySample
from enginesmith.units import GIB
from tests.support import zoo
from tests.support.deployment import reaches
from tests.support.gpu_node import GpuNode
from tests.support.servers import until

ONCE = {"recovery": {"retries": 0}, "check": "off"}
HANG = "print('pid', os.getpid(), flush=True); time.sleep(600)"


def compiler_of(build):
    return psutil.Process(
        int(next(line for line in build.logs(follow=True) if line.startswith("pid ")).split()[1])
    )


def has_ended(process):
    return not process.is_running() or process.status() == psutil.STATUS_ZOMBIE


def test_the_real_compiler_is_stopped_at_its_limits(deployment, tmp_path, convnet):
    deployment.up()
    model = zoo.resnet50(tmp_path / "resnet50.onnx")
    short = deployment.cli("build", model, "--memory-limit", "150MiB", "--json")
    assert (short.returncode, short.json["diagnosis"]["cause"]) == (1, "host_out_of_memory")
    assert "limit of 150 MiB" in short.json["diagnosis"]["summary"]
    hasty = deployment.cli("build", model, "--timeout", "200ms", "--json")
    assert (hasty.returncode, hasty.json["diagnosis"]["cause"]) == (1, "timeout")
    brief = deployment.cli("build", convnet, "--timeout", "1ms", "--json")
    assert brief.json["diagnosis"]["cause"] == "timeout"
    assert not list(deployment.folder.glob("*.engine"))

    done = deployment.cli("build", model, "--json").json
    samples = deployment.client().transport.call("GET", f"/builds/{done['id']}/memory").json()
    assert (
        max(MemorySample(**sample).host for sample in samples)
        == done["attempts"][0]["peak_memory"]
        > 150 << 20
    )


def test_only_an_idle_silent_compiler_is_stalled(client, node, convnet):
    spec = ONCE | {"limits": {"stall": "2s"}}
    node.script("def wait_for_subgraph(): time.sleep(600)\nwait_for_subgraph()")
    diagnosis = client.build(convnet, spec).wait().diagnosis
    assert (diagnosis.cause, "'compile'" in diagnosis.summary) == ("stalled", True)
    assert any("wait_for_subgraph" in line for line in diagnosis.evidence)
    node.script("end = time.monotonic() + 3\nwhile time.monotonic() < end: pass")
    assert client.build(convnet, spec).wait().state == "succeeded"


def test_gpu_memory_is_limited_and_the_next_build_succeeds(client, node, convnet):
    node.script(HANG)
    build = client.build(convnet, ONCE | {"limits": {"gpu_memory": "1GiB"}})
    compiler_of(build)
    node.use(2 * GIB)
    assert (build.wait().diagnosis.cause, build.attempts[0].peak_gpu_memory) == (
        "device_out_of_memory",
        2 * GIB,
    )
    node.script("")
    assert client.build(convnet).wait().state == "succeeded"


@pytest.mark.parametrize(
    ("signal", "cause"), [("SIGSEGV", "compiler_crash"), ("SIGKILL", "host_out_of_memory")]
)
def test_a_bare_death_is_named(client, node, convnet, signal, cause):
    node.script(f"os.kill(os.getpid(), signal.{signal})")
    assert client.build(convnet, ONCE).wait().diagnosis.cause == cause


def test_cancel_and_a_killed_worker_end_the_compiler_and_clean_up(client, deployment, node, convnet):
    node.script(f"open('litter', 'w').close(); {HANG}")
    build = client.build(convnet, ONCE)
    compiler = compiler_of(build)
    [litter] = deployment.folder.glob("home/work/*scratch*/litter")
    assert deployment.cli("cancel", build.id, "--json").json["state"] == "cancelled"
    until(lambda: has_ended(compiler) and not litter.parent.exists())

    compiler = compiler_of(client.build(convnet, ONCE))
    deployment.process.kill()
    until(lambda: has_ended(compiler) and not list(deployment.folder.glob("home/work/*scratch*")))


def test_the_compiler_sees_no_token(client, node, convnet):
    node.script("print('environment', dict(os.environ))")
    [line] = [line for line in client.build(convnet, ONCE).wait().logs() if line.startswith("environment")]
    assert "TOKEN" not in line


def test_onnx_runtime_queues_no_telemetry(client, node, convnet):
    # The check's reference is computed first, and telemetry keeps its queue in the home folder.
    node.script("import pathlib; print('queued', list(pathlib.Path.home().rglob('onnxruntime.db')))")
    build = client.build(convnet, {"check": "required"}).wait()
    assert (build.state, "queued []" in build.logs()) == ("succeeded", True)


def test_log_scratch_and_artifact_are_capped(deployment, node, convnet):
    deployment.up(**node.settings, max_log_size="100kB", max_scratch_size="20MB", max_artifact_size="1kB")
    node.script("for n in range(100_000): print('line', n)")
    build = deployment.client().build(convnet, ONCE).wait()
    lines = list(build.logs())
    assert ({"line 0", "line 99999"} <= set(lines), len(lines) < 20_000) == (True, True)
    assert build.diagnosis.cause == "artifact_too_large"
    node.script("open('big', 'wb').write(bytes(40_000_000)); time.sleep(600)")
    assert deployment.client().build(convnet, ONCE).wait().diagnosis.cause == "disk_full"


def test_each_gpu_runs_one_build_and_only_when_it_has_room(deployment, tmp_path, convnet):
    node = GpuNode(tmp_path / "node", gpus=2)
    node.script(HANG)
    node.use(16 * GIB, index=1)
    deployment.serve()
    for _ in range(2):  # Two workers on one node share its GPUs.
        deployment.worker(**node.settings, warm_runner=False)
    client = deployment.client()
    first, second, third = (client.build(convnet, ONCE, force=True) for _ in range(3))
    reaches(first, "compile")
    with pytest.raises(TimeoutError, match="queued"):
        second.wait(1.5)
    node.use(0, index=1)
    assert compiler_of(second).environ()["CUDA_VISIBLE_DEVICES"] == "GPU-1"
    assert third.refresh().state == "queued"
    first.cancel()
    reaches(third, "compile")
