"""A shop that runs programs as plain subprocesses, without the guard. Only plain commands are diagnosed."""

import json
import os
import subprocess

from enginesmith.diagnosis import Facts, diagnose
from enginesmith.errors import BuildFailed
from enginesmith_worker.shop import ALWAYS_SET


def environment(program):
    return {"PATH": os.environ["PATH"], **ALWAYS_SET, **dict(program.env)}


class PlainShop:
    def __init__(self, folder):
        self.folder = folder
        self.events = []
        """Phases and progress, since the last request."""
        self.commands = []
        """Every plain command that was run."""
        self._log = folder / "shop.log"
        self._log_start = 0
        self._running = {}

    def __enter__(self):
        return self

    def __exit__(self, *error):
        for process, events in self._running.values():
            process.kill()
            process.communicate()
            events.close()

    @property
    def log(self):
        """What the programs printed since the last request."""
        return self._log.read_bytes()[self._log_start :].decode()

    @property
    def phases(self):
        return [event["name"] for event in self.events if event["event"] == "phase"]

    def pid(self, program):
        return self._running[program][0].pid

    def ask(self, program, request):
        self.events = []
        self._log_start = self._log.stat().st_size if self._running else 0
        if program not in self._running:
            self._running[program] = self._start(program)
        process, events = self._running[program]
        process.stdin.write(json.dumps(request).encode() + b"\n")
        process.stdin.flush()
        for event in map(json.loads, events):
            if event["event"] == "result":
                return event["value"]
            if event["event"] == "error":
                raise BuildFailed.because(event["cause"] or "unknown", event["summary"], event["fix"])
            self.events.append(event)
        raise BuildFailed.because("compiler_crash", f"Exit status {process.wait()}:\n{self.log}")

    def run(self, program, on_line=None):
        self.commands.append(program.command)
        env = environment(program)
        done = subprocess.run(
            program.command, stdout=subprocess.PIPE, stderr=subprocess.STDOUT, env=env, cwd=self.folder
        )
        lines = done.stdout.decode().splitlines()
        for line in lines if on_line else ():
            on_line(line)
        if done.returncode:
            raise BuildFailed(diagnose(lines, Facts(exit_code=done.returncode)))
        return lines

    def phase(self, name):
        self.events.append({"event": "phase", "name": name})

    def _start(self, program):
        reader, writer = os.pipe()
        env = environment(program) | {"ENGINESMITH_EVENTS_FD": str(writer)}
        with self._log.open("ab") as log:
            process = subprocess.Popen(
                program.command,
                stdin=subprocess.PIPE,
                stdout=log,
                stderr=log,
                env=env,
                pass_fds=[writer],
                cwd=self.folder,
            )
        os.close(writer)
        return process, os.fdopen(reader)
