"""Enginesmith against TensorRT by hand, in FP16 on one GPU. Run it again to resume.

usage: python -m benchmarks.gpu FOLDER [--new MODEL...] [--all-cases MODEL...] [--level N]

Runs at several levels can share a folder, and so their baselines.
It needs ENGINESMITH_TENSORRT_PYTHON, and a Python with torch and torchvision to export the models.
"""

import argparse
import json
import os
import secrets
import subprocess
import sys
import time
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import psutil

from benchmarks.results import Results, print_table
from tests.support.deployment import Deployment
from tests.support.servers import Redis, until

HERE = Path(__file__).parent
MODELS = ["resnet50", "mobilenet_v2", "ssd300", "vit_b_16", "bert6", "gpt6"]
SEEDS = 4


def output_of(*command):
    return subprocess.run(
        list(map(str, command)), check=True, stdout=subprocess.PIPE, text=True
    ).stdout.splitlines()[-1]


class ByHand:
    def __init__(self, folder):
        self.folder, self.script = folder, (os.environ["ENGINESMITH_TENSORRT_PYTHON"], HERE / "by_hand.py")

    def build(self, name, seed, case, level=None):
        """One run gives both times: to the engine on disk, and to the end of its check."""
        model, tensors = self.folder / f"{name}-{seed}.onnx", self.folder / "tensors.npz"
        words = ["--model", model, "--engine", self.folder / f"{name}.{case}.engine", "--fp16"]
        words += [
            "--cache",
            self.folder / f"{name}.{level}.cache",
            *(["--level", level] if level is not None else []),
        ]
        started = time.time()
        built = output_of(
            *self.script, "build", *words, "--inputs", self.folder / f"{name}.npz", "--outputs", tensors
        )
        agree = ("env", "ORT_DISABLE_TELEMETRY=1", sys.executable, HERE / "agree.py")
        error = float(output_of(*agree, model, tensors))
        return {
            "off": json.loads(built)["written_at"] - started,
            "auto": time.time() - started,
            "error": error,
        }

    def race(self, name, engines):
        found = json.loads(
            output_of(*self.script, "race", "--inputs", self.folder / f"{name}.npz", "--engines", *engines)
        )
        return {Path(engine).name.split(".")[1]: milliseconds for engine, milliseconds in found.items()}


class Ours:
    def __init__(self, folder, deployment, level):
        self.folder, self.deployment, self.level = folder, deployment, level
        deployment.serve()
        self.worker = deployment.worker(
            **{k: v for k, v in os.environ.items() if k.startswith("ENGINESMITH_")}
        )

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

    def burst(self, name):
        with ThreadPoolExecutor(20) as pool:
            builds = list(
                pool.map(lambda _: self.build(name, SEEDS - 1, "burst", "auto", rested=False), range(20))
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


def export(python, folder, seeds):
    def one(job):
        if not (folder / "{}-{}.onnx".format(*job)).exists():
            command = [python, "-W", "ignore", HERE / "architectures.py", job[0], folder, str(job[1])]
            subprocess.run(command, check=True, env=os.environ | {"OMP_NUM_THREADS": "2"})

    with ThreadPoolExecutor(os.cpu_count()) as pool:
        list(pool.map(one, [(name, seed) for name, count in seeds.items() for seed in range(count)]))


def measure(name, all_cases, folder, level, step):
    hand = ByHand(folder)
    step(f"{name} hand new", hand.build, name, 0, "hand")
    if all_cases:
        step(f"{name} hand retrained", hand.build, name, 1, "hand-retrained")
    if level is not None:
        step(f"{name} hand level {level}", hand.build, name, 0, f"hand-{level}", level)

    # A service of its own, so that no build waits for another model's refittable twin.
    home = folder / f"service-{name}-{level}"
    with Redis() as redis, Deployment(home, broker_url=redis.url, poll=1) as deployment:
        ours = Ours(folder, deployment, level)

        def case(kind, seed, check, rested=True):
            step(f"{name} {kind} {check} {level}", ours.build, name, seed, kind, check, rested)

        for check in ("auto", "off") if all_cases else ("auto",):
            case("new", 0, check)
            if all_cases:
                case("same", 0, check, rested=False)
                ours.await_chores()
                case("retrained", 1, check)
                case("back-to-back", 2, check, rested=False)
        if all_cases:
            step(f"{name} burst {level}", ours.burst, name)
    engines = sorted(folder.glob(f"{name}.*.engine"))
    step(f"{name} latency of {len(engines)}", hand.race, name, engines)


def report(results):
    races = {key.split()[0]: latency for key, latency in results.items() if " latency " in key}
    rows = []
    for key, found in results.items():
        match key.split():
            case [name, "hand", "level", level]:
                case, check, engine, seconds = "new, by hand", "auto", f"hand-{level}", found["auto"]
            case [name, case, "auto" | "off" as check, level]:
                engine, seconds = f"{case}-{check}-{level}", found["seconds"]
            case _:
                continue
        if engine in (latency := races.get(name, {})):
            hand = results[f"{name} hand {'new' if case.startswith('new') else 'retrained'}"][check]
            change = latency[engine] / latency["hand"] - 1
            figures = [f"{hand:.1f} s", f"{seconds:.2f} s", f"{hand / seconds:.1f}x", f"{change:+.1%}"]
            level = "default" if level == "None" else level
            rows.append([name, level, case, check, found.get("reuse", ""), *figures])
    print_table(["Model", "Level", "Case", "Check", "Reuse", "Baseline", "Time", "Gain", "Latency"], rows)


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("folder", type=lambda text: Path(text).absolute())
    parser.add_argument("--new", nargs="*", default=MODELS, help="models to build as never seen")
    parser.add_argument("--all-cases", nargs="*", default=["resnet50", "bert6"], help="models for every case")
    parser.add_argument(
        "--level", type=int, help="our optimization level; the product's default if not given"
    )
    parser.add_argument("--torch-python", default=sys.executable)
    args = parser.parse_args()
    args.folder.mkdir(exist_ok=True)
    results = Results(args.folder / "results.json")
    seeds = dict.fromkeys(args.new, 1) | dict.fromkeys(args.all_cases, SEEDS)
    export(args.torch_python, args.folder, seeds)
    for name in seeds:
        measure(name, name in args.all_cases, args.folder, args.level, results.measure)
    report(results)
