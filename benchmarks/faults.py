"""Submits real builds to Postgres, Redis, S3, two APIs and three workers, while breaking all of them.

usage: python -m benchmarks.faults [--builds 1000] [--seed 1]
"""

import argparse
import json
import random
import signal
import tempfile
import threading
import time
from collections import Counter
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import psutil

from enginesmith import Client
from tests.support import zoo
from tests.support.deployment import ADMIN_TOKEN, Deployment, stop_gracefully
from tests.support.servers import S3, Postgres, Redis, until

LEASE = 6
IN_FLIGHT = 16


class Saboteur(threading.Thread):
    """Goes through every kind of fault in a seeded order, over and over, mending each before the next."""

    def __init__(self, seed, postgres, redis, s3, apis, workers):
        super().__init__()
        self.random, self.done, self.dealt = random.Random(seed), threading.Event(), Counter()
        self.faults = {
            "kill worker": lambda: self.restart(self.random.choice(workers)),
            "pause worker": lambda: self.pause(self.random.choice(workers)),
            "kill API": lambda: self.restart(self.random.choice(apis)),
            "pause API": lambda: self.pause(self.random.choice(apis)),
            "flush Redis": redis.client.flushall,
            "restart Redis": lambda: self.restart(redis),
            "restart Postgres": lambda: self.restart(postgres),
            "pause store": lambda: self.pause(s3),
        }

    def restart(self, process):
        process.kill(getattr(process, "stop_signal", signal.SIGKILL))
        time.sleep(self.random.uniform(0, 2))
        process.start()

    def pause(self, process):
        process.send(signal.SIGSTOP)
        time.sleep(self.random.uniform(1, 1.5 * LEASE))
        process.send(signal.SIGCONT)

    def run(self):
        while not self.done.is_set():
            for name in self.random.sample(list(self.faults), len(self.faults)):
                time.sleep(self.random.uniform(0.5, 2))
                self.faults[name]()
                self.dealt[name] += 1


def run(count, seed, folder):
    models = [zoo.convnet(folder / f"net{n}.onnx", seed=n, external=n % 2) for n in range(8)]
    models.append(zoo.custom_op(folder / "broken.onnx"))
    with (
        Postgres(durable=True) as postgres,
        Redis() as redis,
        S3() as s3,
        Deployment.production(folder / "run", postgres, redis, s3, lease=LEASE, poll=2) as deployment,
    ):
        apis = [deployment.serve(), deployment.serve()]
        workers = [deployment.worker(url=apis[n % 2].url) for n in range(3)]
        clients = [Client(api.url, ADMIN_TOKEN, patience=300) for api in apis]
        for client in clients:
            assert list(client.targets())

        def one(number):
            luck = random.Random(f"{seed}/{number}")
            spec = {"workspace": (1 << 30) + (number if luck.random() < 0.9 else 0)}
            build = clients[number % 2].build(luck.choice(models), spec, priority=luck.randrange(3))
            if luck.random() < 0.05:
                build.cancel()
            if build.wait(600).state == "succeeded":
                build.download(folder / f"{number}.engine").unlink()  # It raises unless the digest matches.
            return build

        saboteur = Saboteur(seed, postgres, redis, s3, apis, workers)
        saboteur.start()
        started = time.monotonic()
        try:
            with ThreadPoolExecutor(IN_FLIGHT) as pool:
                seen = list(pool.map(one, range(count)))
        finally:
            seconds = round(time.monotonic() - started)
            saboteur.done.set()
            saboteur.join()

        stored = {build.id: build for build in clients[0].builds()}
        assert sorted(stored) == sorted(build.id for build in seen), "a build was lost or made twice"
        for build in seen:
            first, last = (
                (item.state, item.finished_at, item.artifacts) for item in (build, stored[build.id])
            )
            assert first == last, f"{build.id} changed after it had ended"
            allowed = ("cancelled", "worker_lost", "missing_plugin" if build.name == "broken" else None)
            assert not build.diagnosis or build.diagnosis.cause in allowed, build.diagnosis
        for worker in workers:
            stop_gracefully(worker)
        until(lambda: not left_running(folder) and not list(folder.glob("run/node*/*scratch*")), 10)

    return {
        "seed": seed,
        "seconds": seconds,
        "faults": dict(saboteur.dealt),
        "outcomes": dict(
            Counter(build.diagnosis.cause if build.diagnosis else "succeeded" for build in seen)
        ),
        "reused": sum(build.reuse == "result" for build in seen),
        "leases_lost": sum(
            attempt.diagnosis.cause == "worker_lost"
            for build in seen
            for attempt in build.attempts
            if attempt.diagnosis
        ),
    }


def left_running(folder):
    return [process for process in psutil.process_iter(["cwd"]) if str(folder) in (process.info["cwd"] or "")]


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--builds", type=int, default=1000)
    parser.add_argument("--seed", type=int, default=1)
    args = parser.parse_args()
    with tempfile.TemporaryDirectory() as scratch:
        print(json.dumps(run(args.builds, args.seed, Path(scratch)), indent=2))
