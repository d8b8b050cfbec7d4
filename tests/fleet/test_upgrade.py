"""An upgrade from end to end, with real processes and real TensorRT-RTX engines."""

import json
import sys

from enginesmith.files import sha256
from enginesmith.fleet import Fleet
from tests.fleet.device import run_script
from tests.support import zoo
from tests.support.deployment import stop_gracefully
from tests.support.jetson import write
from tests.support.servers import until

# The installed compiler under another version number, which crashes on one model while a file exists.
NEXT_RELEASE = """
import os
import tensorrt_rtx_bindings
from tensorrt_rtx_bindings import *

__version__ = "1.99.0.1"

class Builder(tensorrt_rtx_bindings.Builder):
    def build_serialized_network(self, network, config):
        if network.get_input(0).name == "x49" and os.path.exists(os.path.dirname(__file__) + "/bug"):
            os.abort()
        return super().build_serialized_network(network, config)
"""


def write_project(folder):
    for number in range(50):
        net = zoo.Net()
        net.node("Relu", "y", f"x{number}")
        zoo.save(net.model({f"x{number}": [1, 4]}, {"y": [1, 4]}), folder / f"{number}.onnx")
    models = {f"m{number}": {"path": f"{number}.onnx", "tags": ["main"]} for number in range(50)}
    variants = {"default": {"spec": {"compute_capabilities": "8.6", "recovery": {"retries": 0}}}}
    (folder / "enginesmith.yaml").write_text(
        json.dumps({"targets": "rtx", "variants": variants, "models": models})
    )


def test_an_upgrade_of_fifty_engines(deployment, postgres, tmp_path):
    deployment.settings["database_url"] = postgres.new_database()
    api, old_worker = deployment.serve(), deployment.worker(toolchains="tensorrt-rtx")
    fleet, cli = Fleet(client := deployment.client()), deployment.cli
    (old,) = client.targets()
    fleet.alias("rtx", old.id)
    write_project(deployment.folder)
    built = cli("build-all", "--promote", "--json")
    assert built.returncode == 0, built.stderr
    assert [engine["promoted"] for engine in built.json["engines"]] == [False] * 50  # They are unchecked.
    for engine in built.json["engines"]:
        fleet.promote(engine["build"]["id"], approve=True)

    stop_gracefully(old_worker)
    release = write(tmp_path / "release", {"tensorrt_rtx.py": NEXT_RELEASE, "bug": ""})
    deployment.worker(toolchains="tensorrt-rtx", PYTHONPATH=release, runner_env="PYTHONPATH")
    assert cli("targets", "alias", "rtx", "tensorrt-rtx-1.99.0.1").returncode == 0
    assert len(list(fleet.engines(stale=True))) == len(list(fleet.dry_run(select={"tag": "main"}))) == 50

    started = cli("rebuilds", "start", "--stale", "--canary", "3", "--wait", "--json")
    assert (started.returncode, started.json["state"]) == (1, "halted")
    assert started.json["counts"] == {
        "waiting": 47,
        "building": 0,
        "succeeded": 2,
        "failed": 1,
        "cancelled": 0,
    }
    fleet.steer(rebuild := started.json["id"], "resume")
    until(lambda: fleet.get_rebuild(rebuild).counts["building"])
    api.kill()
    api.start()
    *_, finished = fleet.follow(rebuild)
    assert (finished.state, finished.counts["succeeded"], finished.promoted) == ("finished", 49, 0)
    assert len(list(client.builds(target="rtx"))) == 50

    report = fleet.report(rebuild)
    assert [(group.cause, group.examples[0].model) for group in report.failures] == [
        ("compiler_crash", "m49")
    ]
    assert (report.changes["size"].count, report.unpromoted) == (49, 49)
    assert "1 failed with compiler_crash" in cli("rebuilds", "report", rebuild).stdout

    token = client.create_token("camera", "device", project="default").secret

    def fetch(name, *libraries):
        path = tmp_path / name
        done = run_script("m0", path, python=sys.executable, libraries=libraries, url=api.url, token=token)
        return sha256(path) if done.returncode == 0 else done.returncode

    assert fetch("upgraded", release) == 2
    assert cli("rebuilds", "approve", rebuild, "--json").json["promoted"] == 49
    assert fetch("upgraded", release) == next(fleet.engines(model="m0")).build.artifacts[0].digest
    assert [engine.model for engine in fleet.engines(stale=True)] == ["m49"]

    (release / "bug").unlink()
    assert cli("rebuilds", "retry", rebuild, "--wait").returncode == 0
    assert cli("rebuilds", "rollback", rebuild, "--json").json["promoted"] == 0
    assert fetch("upgraded", release) == 2
    assert fetch("not upgraded") == sha256(deployment.folder / "engines/m0/default/rtx.engine")
