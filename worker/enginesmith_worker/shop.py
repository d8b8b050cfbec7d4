"""A scratch folder, and the guarded programs that work in it for one attempt."""

import os
import threading
import time
from collections.abc import Callable, Mapping
from contextlib import ExitStack
from dataclasses import dataclass, field, replace
from typing import Any

from enginesmith.api.diagnosis import Diagnosis
from enginesmith.diagnosis import Facts, diagnose
from enginesmith.errors import BuildFailed
from enginesmith.spec import Spec
from enginesmith_guard import Exit, Guard, Limits, Line, Message, Sample, Sandbox, Stop, scratch_folder
from enginesmith_guard.launch import CANNOT_START
from enginesmith_worker.journal import Journal
from enginesmith_worker.node import Gpu, Node
from enginesmith_worker.toolchains.base import Program

PASSED_ON = ("PATH", "LD_LIBRARY_PATH", "CUDA_MODULE_LOADING", "OPENBLAS_CORETYPE")
"""All that a program sees of the worker's environment, unless the operator names more."""
ALWAYS_SET = {
    "PYTHONUNBUFFERED": "1",
    # ONNX Runtime otherwise reports to Microsoft, down to error messages that name a model's tensors.
    "ORT_DISABLE_TELEMETRY": "1",
}


class Stopped(Exception):
    """The build is no longer wanted."""


@dataclass(frozen=True)
class Order:
    """Whom the shop works for, and under which limits."""

    journal: Journal
    spec: Spec
    started: float = field(default_factory=time.monotonic)
    """When the running time began. It goes on through every attempt."""
    custom_operators: frozenset[str] = frozenset()


class GuardedShop:
    def __init__(self, node: Node, gpu: Gpu | None, keep_fds: tuple[int, ...] = ()) -> None:
        self._node, self._gpu, self._keep_fds = node, gpu, keep_fds
        self._exits = ExitStack()
        self.folder = self._exits.enter_context(scratch_folder(node.work_dir))
        self._guards: dict[Program, Guard] = {}
        self._waiting: set[Program] = set()
        self._lock = threading.Lock()
        self._stopped = False
        self._sandbox = Sandbox(node.hidden, node.settings.runner_user)

    def take(self, order: Order) -> None:
        self._order = order
        self._facts = Facts(
            available_memory=self._node.free_memory(),
            free_gpu_memory=self._node.free_memory(self._gpu) if self._gpu else None,
            workspace=order.spec.workspace,
            unified_memory=bool(self._gpu and self._gpu.unified),
            dla=order.spec.dla.core is not None,
            custom_operators=order.custom_operators,
        )
        attempt = order.journal.attempts[-1]
        attempt.memory_limit = order.spec.limits.memory or self._facts.available_memory
        attempt.gpu_memory_limit = order.spec.limits.gpu_memory or self._facts.free_gpu_memory

    def warm(self, program: Program) -> None:
        """Starts a program ahead of its first request."""
        if program not in self._guards:
            self._guard(program)
            self._waiting.add(program)

    def ask(self, program: Program, request: Mapping[str, Any]) -> dict[str, Any]:
        lines: list[str] = []
        guard = self._armed(program)
        guard.send(request)
        match self._watch(program, guard, lines.append):
            case Message(data={"event": "result", "value": value}):
                guard.arm(Limits())
                self._waiting.add(program)
                return dict(value)
            case Message(data=error):
                raise BuildFailed(self._explain_error(error, lines))
            case Exit(stop=None) if program in self._waiting:
                self.dismiss(program)  # It died while it waited, which says nothing about this build.
                return self.ask(program, request)
            case ending:
                raise BuildFailed(self._diagnose(lines, ending.code, ending.stop))

    def run(self, program: Program, on_line: Callable[[str], None] | None = None) -> list[str]:
        lines: list[str] = []

        def hear(line: str) -> None:
            lines.append(line)
            if on_line:
                on_line(line)

        guard = self._armed(program)
        while not isinstance(ending := self._watch(program, guard, hear), Exit):
            pass
        self.dismiss(program)
        if ending.code or ending.stop:
            raise BuildFailed(self._diagnose(lines, ending.code, ending.stop))
        return lines

    def phase(self, name: str) -> None:
        self._order.journal.phase(name)

    def dismiss(self, *programs: Program) -> None:
        """Ends these programs, or all of them, and so frees their memory."""
        with self._lock, ExitStack() as ending:
            for program in self._guards.keys() & (programs or self._guards):
                guard = ending.enter_context(self._guards.pop(program))
                guard.stop()
                self._waiting.discard(program)

    def stop(self) -> None:
        """Makes the request at hand, and every later one, raise Stopped. Safe from any thread."""
        with self._lock:
            self._stopped = True
            for guard in self._guards.values():
                guard.stop()

    def close(self) -> None:
        with self._exits:
            self.dismiss()

    def _armed(self, program: Program) -> Guard:
        guard = self._guard(program)
        guard.arm(self._limits())
        return guard

    def _watch(self, program: Program, guard: Guard, on_line: Callable[[str], None]) -> Message | Exit:
        """Records what the program does, up to its answer or its end."""
        journal = self._order.journal
        for event in guard.events():
            match event:
                case Line(text=text):
                    on_line(text)
                    journal.line(text)
                case Sample(host=host, gpu=gpu):
                    journal.sample(host, gpu)
                case Message(data={"event": "phase", "name": name}):
                    self._waiting.discard(program)
                    journal.phase(name)
                case Message(data={"event": "progress"} as data):
                    journal.advance(data["detail"], data.get("fraction"))
                case Exit(stop=Stop(reason="cancelled")):
                    break
                case Message(data={"event": "result" | "error"}) | Exit():
                    return event
        raise Stopped

    def _guard(self, program: Program) -> Guard:
        with self._lock:
            if self._stopped:
                raise Stopped
            if program not in self._guards:
                uuid = self._gpu.uuid if self._gpu else None
                env = {
                    name: os.environ[name]
                    for name in (*PASSED_ON, *self._node.settings.runner_env)
                    if name in os.environ
                }
                env |= {"HOME": str(self.folder), "TMPDIR": str(self.folder), **ALWAYS_SET}
                env |= {"CUDA_VISIBLE_DEVICES": (uuid or "0") if self._gpu else "", **dict(program.env)}
                self._guards[program] = Guard(
                    program.command,
                    folder=self.folder,
                    env=env,
                    gpu=uuid,
                    sandbox=self._sandbox,
                    keep_fds=self._keep_fds,
                )
            return self._guards[program]

    def _timeout(self) -> float:
        return self._order.spec.limits.timeout or self._node.settings.timeout

    def _limits(self) -> Limits:
        asked, settings = self._order.spec.limits, self._node.settings
        one_budget = [size for size in (asked.memory, asked.gpu_memory) if size]
        return Limits(
            timeout=max(self._order.started + self._timeout() - time.monotonic(), 0.001),
            stall=asked.stall or settings.stall,
            host_memory=min(one_budget, default=None) if self._facts.unified_memory else asked.memory,
            gpu_memory=asked.gpu_memory if self._gpu and not self._gpu.unified else None,
            memory_floor=self._node.memory_floor,
            unified_memory=self._facts.unified_memory,
            log_bytes=settings.max_log_size,
            scratch_bytes=settings.max_scratch_size,
            disk_floor=settings.disk_floor,
        )

    def _explain_error(self, error: Mapping[str, Any], lines: list[str]) -> Diagnosis:
        """A program names the cause only where it knows it; otherwise its log is weighed."""
        if error.get("cause"):
            return Diagnosis(cause=error["cause"], summary=error["summary"], fix=error.get("fix", ""))
        found = self._diagnose(lines, 0)
        return found.model_copy(update={"summary": error["summary"]}) if found.cause == "unknown" else found

    def _diagnose(self, lines: list[str], code: int, stop: Stop | None = None) -> Diagnosis:
        if code == CANNOT_START and lines and lines[-1].startswith("Cannot start "):
            fix = "Ask the node's operator to check that path, and ENGINESMITH_RUNNER_USER."
            return Diagnosis(cause="service_fault", summary=f"{lines[-1]}.", fix=fix)
        journal = self._order.journal
        if stop and stop.reason == "timeout":  # The guard knows only of the time that was left.
            stop = replace(stop, limit=self._timeout(), used=time.monotonic() - self._order.started)
        facts = replace(
            self._facts,
            exit_code=code,
            stop=stop,
            phase=journal.progress.phase if journal.progress else None,
            peak_memory=journal.attempts[-1].peak_memory,
            peak_gpu_memory=journal.attempts[-1].peak_gpu_memory,
        )
        return diagnose(lines, facts)
