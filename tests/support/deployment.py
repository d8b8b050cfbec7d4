"""Enginesmith as its users run it: real `up`, `serve` and `worker` processes, and the real CLI."""

import json
import os
import secrets
import signal
import subprocess
import sys
from functools import partial
from pathlib import Path

import httpx

from enginesmith import Client
from tests.support.servers import Process, free_port, until

CLI = [sys.executable, "-m", "enginesmith"]
ADMIN_TOKEN = "the-first-admin-token"


def environment(**settings):
    """This process's, with only these ENGINESMITH_* settings. A name in capitals is taken as it is."""
    kept = {
        name: value for name, value in os.environ.items() if not name.startswith(("ENGINESMITH_", "AWS_"))
    }
    named = {
        name if name.isupper() else f"ENGINESMITH_{name.upper()}": value for name, value in settings.items()
    }
    return kept | {name: str(value) for name, value in named.items()}


def node_settings():
    """The caller's own settings, which tell a worker where the real toolchains are."""
    return {name: value for name, value in os.environ.items() if name.startswith("ENGINESMITH_")}


def cli(*words, cwd=None, stdin="", prefix=(), **settings):
    """The finished command, with its output as `.json` if it was given `--json`."""
    done = subprocess.run(
        [*map(str, (*prefix, *CLI, *words))],
        env=environment(**settings),
        cwd=cwd,
        input=stdin,
        capture_output=True,
        text=True,
    )
    assert "Traceback" not in done.stderr, done.stderr
    done.json = json.loads(done.stdout) if "--json" in words else None
    return done


class ApiProcess(Process):
    def __init__(self, url, command, log, **options):
        super().__init__(command, log, **options)
        self.url = url

    def start(self):
        def alive():
            return httpx.get(f"{self.url}/healthz").is_success

        return super().start().await_ready(alive, httpx.TransportError)


class Deployment:
    def __init__(self, folder, **settings):
        """Without settings for them, it uses SQLite, a folder and no broker, so workers claim on a timer."""
        self.folder, self.processes, self.url = Path(folder), [], None
        self.folder.mkdir(exist_ok=True)
        self.settings = {
            "database_url": f"sqlite:///{self.folder}/db.sqlite",
            "store_url": (self.folder / "store").as_uri(),
            "broker_url": "memory://",
            "admin_token": ADMIN_TOKEN,
            "poll": 5 if "broker_url" in settings else 0.2,
        } | settings

    @classmethod
    def production(cls, folder, postgres, redis, s3, **settings):
        parts = {
            "database_url": postgres.new_database(),
            "broker_url": redis.url,
            "store_url": s3.new_store(),
        }
        return cls(folder, **parts, **s3.env, **settings)

    def __enter__(self):
        return self

    def __exit__(self, *_):
        for process in reversed(self.processes):
            process.kill()

    def up(self, **settings):
        self.url = f"http://127.0.0.1:{(port := free_port())}"
        settings = {
            "home": self.folder / "home",
            "admin_token": ADMIN_TOKEN,
            "lock_dir": self.folder,
        } | settings
        process = self._start("up", ["up", "--port", port], settings)
        return process.await_ready(lambda: "is ready" in process.log.read_text())

    def serve(self, **settings):
        url = f"http://127.0.0.1:{(port := free_port())}"
        self.url = self.url or url
        return self._start(
            "api", ["serve", "--port", port], self.settings | settings, partial(ApiProcess, url)
        )

    def worker(self, **settings):
        """It gets what a node in a lab gets: a worker token and the broker, and no database or bucket."""
        name = f"node-{secrets.token_hex(3)}"
        with self.client() as admin:
            token = admin.create_token(name, "worker", targets=["*"]).secret
            own = {
                "url": self.url,
                "token": token,
                "broker_url": self.settings["broker_url"],
                "worker_name": name,
            }
            folders = {"work_dir": self.folder / name, "lock_dir": self.folder}
            process = self._start(name, ["worker"], own | folders | settings)
            process.name, process.token, process.work_dir = name, token, self.folder / name
            return process.await_ready(lambda: any(worker.name == name for worker in admin.workers()))

    def client(self, token=ADMIN_TOKEN, **options):
        return Client(self.url, token, **options)

    def cli(self, *words, **options):
        return cli(*words, **{"url": self.url, "token": ADMIN_TOKEN, "cwd": self.folder} | options)

    def _start(self, name, words, settings, kind=Process):
        log = self.folder / f"{name}-{secrets.token_hex(2)}.log"
        command = [*settings.pop("prefix", ()), *CLI, *words]
        self.processes.append(process := kind(command, log, env=environment(**settings)))
        return process.start()


def stop_gracefully(process):
    process.kill(signal.SIGTERM)
    return process.popen.returncode


def reaches(build, phase):
    """Waits until the build is in this phase."""
    until(lambda: build.refresh().done or (build.progress and build.progress.phase == phase))
    assert not build.done, build.diagnosis
    return build
