"""The two ways of building that the GPU benchmarks compare, and the models they build."""

import json
import os
import secrets
import subprocess
import sys
import time
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager
from pathlib import Path

import psutil

from tests.support.deployment import Deployment, node_settings
from tests.support.servers import Redis, until

HERE = Path(__file__).parent


def output_of(*command):
    return subprocess.run(
        list(map(str, command)), check=True, stdout=subprocess.PIPE, text=True
    ).stdout.splitlines()[-1]


class ByHand:
    def __init__(self, folder):
        self.folder, self.script = folder, (os.environ["ENGINESMITH_TENSORRT_PYTHON"], HERE / "by_hand.py")

    def cache(self, name, level=None):
        return self.folder / f"{name}.{level}.cache"

    def build(self, name, seed, case, level=None):
        """One run gives both times: to the engine on disk, and to the end of its check."""
        model, tensors = self.folder / f"{name}-{seed}.onnx", self.folder / "tensors.npz"
        words = ["--model", model, "--engine", self.folder / f"{name}.{case}.engine", "--fp16"]
        words += ["--cache", self.cache(name, level), *(["--level", level] if level is not None else [])]
        started = time.time()
        built = output_of(
            *self.script, "build", *words, "--inputs", self.folder / f"{name}.npz", "--outputs", tensors
        )
        error = float(output_of(sys.executable, HERE / "agree.py", model, tensors))
        return {
            "off": json.loads(built)["written_at"] - started,
            "auto": time.time() - started,
            "error": error,
        }

    def race(self, name, engines, *options):
        words = ["--inputs", self.folder / f"{name}.npz", *options, "--engines", *engines]
        found = json.loads(output_of(*self.script, "race", *words))
        return {Path(engine).name.split(".")[1]: milliseconds for engine, milliseconds in found.items()}


class Ours:
    def __init__(self, folder, deployment, level):
        self.folder, self.deployment, self.level = folder, deployment, level
        deployment.serve()
        self.worker = deployment.worker(**node_settings())

    def build(self, name, seed, case, check, rested=True):
        """Each model has two projects, with and without the check, so that each starts with no timings."""
        project, spec = f"{name}-{check}", self.folder / f"{secrets.token_hex(4)}.json"
        spec.write_text(json.dumps({"precision": "fp16", "check": check, "optimization_level": self.level}))
        token = self.deployment.client().create_token("benchmark", "submit", project=project).secret
        words = [
            "build",
            self.folder / f"{name}-{seed}.onnx",
            "--target",
            "tensorrt",
            "--spec",
            spec,
            "--json",
        ]
        if rested:
            self.await_warm_runner()
        started = time.time()
        engine = self.folder / f"{name}.{case}-{check}-{self.level}.engine"
        done = self.deployment.cli(*words, "-o", engine, token=token)
        seconds = time.time() - started
        assert done.returncode == 0, done.stderr
        phases = [
            (phase["name"], phase["seconds"]) for one in done.json["attempts"] for phase in one["phases"]
        ]
        return {
            "seconds": seconds,
            "reuse": done.json["reuse"],
            "check": done.json["check"],
            "phases": phases,
        }

    def burst(self, name, seed):
        with ThreadPoolExecutor(20) as pool:
            builds = list(
                pool.map(lambda _: self.build(name, seed, "burst", "auto", rested=False), range(20))
            )
        return {"compiles": sum(build["reuse"] != "result" for build in builds)}

    def await_warm_runner(self):
        """Until the worker's processes have stopped using the CPU, so that its chores are done too."""

        def at_rest():
            before = self._cpu_seconds()
            time.sleep(0.5)
            return abs(self._cpu_seconds() - before) < 0.05

        until(at_rest, 600, psutil.NoSuchProcess)

    def await_chores(self):
        def none_left():
            lines = [
                json.loads(line) for line in self.worker.log.read_text().splitlines() if line.startswith("{")
            ]
            events = [line["event"] for line in lines if line["event"] in ("build claimed", "build ended")]
            return (
                events.count("build claimed") * 2 == len(events)
                and time.time() - self.worker.log.stat().st_mtime > 2
            )

        until(none_left, 1800)

    def _cpu_seconds(self):
        return sum(
            sum(child.cpu_times()[:2])
            for child in psutil.Process(self.worker.popen.pid).children(recursive=True)
        )


@contextmanager
def service(folder, name, level=None):
    """A service of its own, so that no build waits for another model's refittable twin."""
    with Redis() as redis, Deployment(folder / f"service-{name}", broker_url=redis.url, poll=1) as deployment:
        yield Ours(folder, deployment, level)


def export(python, folder, seeds):
    def one(job):
        if not (folder / "{}-{}.onnx".format(*job)).exists():
            command = [python, "-W", "ignore", HERE / "architectures.py", job[0], folder, str(job[1])]
            subprocess.run(command, check=True, env=os.environ | {"OMP_NUM_THREADS": "2"})

    with ThreadPoolExecutor(os.cpu_count()) as pool:
        list(pool.map(one, [(name, seed) for name, count in seeds.items() for seed in range(count)]))
