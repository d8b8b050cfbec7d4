import os
import pwd
import subprocess
import tempfile
from itertools import takewhile
from pathlib import Path

import pytest

from enginesmith_guard import Guard, Limits, Message, Sandbox, confinement, scratch_folder
from tests.guard.children import MIB, lines, python, run

landlock = pytest.mark.skipif("landlock" not in confinement(Sandbox()), reason="the kernel has no Landlock")
root = pytest.mark.skipif(os.geteuid() != 0, reason="changing account needs root")

BUILD = """
    import faulthandler, numpy, tensorrt_rtx as trt
    faulthandler.register(signal.SIGUSR1)
    builder = trt.Builder(trt.Logger())
    network = builder.create_network(1 << int(trt.NetworkDefinitionCreationFlag.STRONGLY_TYPED))
    tensor = network.add_input("x", trt.float32, (1, 256, 8, 8))
    weights = [numpy.random.rand(256, 256, 3, 3).astype("float32") for _ in range(int(os.environ["LAYERS"]))]
    for kernel in weights:
        layer = network.add_convolution_nd(tensor, 256, (3, 3), kernel)
        layer.padding_nd = (1, 1)
        tensor = layer.get_output(0)
    network.mark_output(tensor)
    def build():
        emit("result")
        while os.environ.get("FOR_EVER"):
            builder.build_serialized_network(network, builder.create_builder_config())
        return builder.build_serialized_network(network, builder.create_builder_config())
    open("engine", "wb").write(build())
"""


def allowed(folder, sandbox, commands):
    """Which of these shell commands succeed in the sandbox."""
    script = "".join(f"({command}) >/dev/null 2>&1 && echo '{command}'\n" for command in commands)
    with Guard(["/bin/sh", "-c", script], folder=folder, env={"PATH": os.defpath}, sandbox=sandbox) as guard:
        return lines(guard.events())


@landlock
def test_hidden_paths_are_closed_and_the_rest_stays_open(tmp_path):
    home, token = tmp_path / "home", tmp_path / "etc" / "token"
    token.parent.mkdir()
    for file in (token, token.with_name("config")):
        file.write_text("text")
    (tmp_path / "shortcut").symlink_to(home)
    with (
        scratch_folder(home) as own,
        scratch_folder(home) as other,
        subprocess.Popen(["cat"], stdin=subprocess.PIPE) as worker,
    ):
        (other / "model").write_text("text")
        fine = [
            "mkdir a b && echo 1 >a/x && ln a/x b/x && echo 2 >b/x && rm -r a",
            f"cat {token.parent}/config && ls {token.parent}",
            "cat /proc/meminfo /etc/passwd && head -c1 /dev/urandom",
            "echo name >/proc/self/comm",
        ]
        closed = [
            f"cat {token}",
            f"echo 1 >{token}",
            f"ln {token} copy",
            f"ls {home}",
            f"cat {other}/model",
            f"rm {other}/model",
            f"cat {tmp_path}/shortcut/{other.name}/model",
            f"cat /proc/{worker.pid}/environ",
        ]
        assert allowed(own, Sandbox(hidden=(tmp_path / "shortcut", token)), fine + closed) == fine


@landlock
def test_only_the_folder_and_temporary_folders_are_writable(tmp_path):
    here = Path(__file__).resolve().parent
    if here.is_relative_to("/tmp") or here.is_relative_to("/var/tmp"):
        pytest.skip("the checkout is in a temporary folder")
    with tempfile.NamedTemporaryFile(dir=here) as file:
        fine = ["rm $(mktemp)", f"cat {file.name}"]
        assert allowed(tmp_path, Sandbox(), [*fine, f"echo 1 >>{file.name}", f"rm {file.name}"]) == fine


@root
def test_another_account_can_use_the_folder_and_nothing_of_the_workers():
    with tempfile.TemporaryDirectory(dir="/tmp") as name, scratch_folder(Path(name)) as folder:
        Path(name).chmod(0o711)
        token, blob = Path(name, "token"), Path(name, "blob")
        token.touch(0o600)
        blob.touch(0o644)
        os.link(blob, folder / "model")
        (folder / "input").touch(0o600)
        fine = [f"test $(id -u) = {pwd.getpwnam('nobody').pw_uid}", "cat model input >engine"]
        sandbox = Sandbox(user="nobody")
        assert allowed(folder, sandbox, [*fine, f"cat {token}", "echo 1 >model"]) == fine
        assert "user" in confinement(sandbox)


def test_an_unknown_account_is_named(tmp_path):
    events = run(tmp_path, "", sandbox=Sandbox(user="no-such-account"))
    assert events[-1].code == 127
    assert "no account named 'no-such-account'" in lines(events)[0]


def test_the_real_compiler_builds_in_the_sandbox(tmp_path):
    pytest.importorskip("tensorrt_rtx")
    with scratch_folder(tmp_path) as folder:
        limits = Limits(timeout=120, stall=30, host_memory=2048 * MIB)
        events = run(folder, BUILD, limits, env={"LAYERS": "1"}, sandbox=Sandbox(hidden=(tmp_path,)))
        assert (events[-1].code, events[-1].stop) == (0, None), lines(events)
        assert (folder / "engine").stat().st_size > 2 * MIB


@pytest.mark.parametrize("reason", ["host_memory", "timeout"])
def test_the_real_compiler_is_stopped(tmp_path, reason):
    pytest.importorskip("tensorrt_rtx")
    with Guard(python(BUILD), folder=tmp_path, env={"LAYERS": "20", "FOR_EVER": "1"}) as guard:
        guard.arm(Limits(timeout=120))
        guard.send({})
        *_, before = takewhile(lambda e: not isinstance(e, Message), guard.events())
        memory = Limits(host_memory=before.host + 20 * MIB, timeout=120)
        guard.arm(memory if reason == "host_memory" else Limits(timeout=0.3))
        stop = list(guard.events())[-1].stop
    assert stop.reason == reason
    assert any(line.endswith("in build") for line in stop.stack) == (reason == "timeout")
