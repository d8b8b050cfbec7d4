"""The loop of one bench: wait, claim, build, deliver."""

import random
import secrets
import threading
from collections.abc import Callable

import structlog

from enginesmith.api.leases import Job
from enginesmith.errors import EnginesmithError
from enginesmith.signals import await_signal
from enginesmith_worker.assignment import Assignment
from enginesmith_worker.bench import Bench
from enginesmith_worker.file_cache import FileCache
from enginesmith_worker.lease import Lease
from enginesmith_worker.membership import Membership

log = structlog.get_logger()

DELIVERY_GRACE = 2
"""Seconds to wait for a delivery before claiming beside it: the next build may want its timing cache."""
ADMISSION_POLL = 0.5


class Slot:
    def __init__(
        self, bench: Bench, membership: Membership, cache: FileCache, on_idle: Callable[[], None]
    ) -> None:
        self.bench, self.busy = bench, False
        self._membership, self._cache, self._on_idle = membership, cache, on_idle
        self._wake = threading.Event()
        self._draining = self._aborted = False
        self._leases: list[Lease] = []
        self._delivery: threading.Thread | None = None
        self._claim_id = secrets.token_hex(16)
        self._shortage: str | None = None
        self._rested = False
        self._ended = threading.Event()

    def start(self) -> None:
        threading.Thread(target=self._run, name="slot", daemon=True).start()

    def join(self) -> None:
        await_signal(self._ended)  # Unlike Thread.join, this can be interrupted and called again.

    def wake(self) -> None:
        self._wake.set()
        self._interrupt(chores_only=True)

    def drain(self, *, abort: bool = False) -> None:
        """Claims no more. With `abort`, the build at hand goes back to the queue."""
        self._draining, self._aborted = True, self._aborted or abort
        self._interrupt(chores_only=not abort)
        self._wake.set()

    def _interrupt(self, *, chores_only: bool) -> None:
        for lease in self._leases:
            if lease.job.rival or not chores_only:
                lease.interrupt()

    def _run(self) -> None:
        while not self._draining:
            self._wake.clear()
            try:
                pause = self._turn()
            except Exception as error:
                log.warning(
                    "claim failed", error=str(error), exc_info=not isinstance(error, EnginesmithError)
                )
                pause = min(self._membership.poll_seconds, 1)
            self._rested = False
            if pause:
                self.busy = False
                self._on_idle()
                self._rested = not self._wake.wait(pause * random.uniform(0.5, 1))
        if self._delivery:
            self._delivery.join()
        self._ended.set()

    def _turn(self) -> float:
        """Builds once if it can, and returns how long to rest."""
        with self.bench.reserved() as reserved:
            job = self._claim(admit=reserved and self._admits())
            if job is None:
                return self._membership.poll_seconds if reserved and not self._shortage else ADMISSION_POLL
            self.busy = not job.rival  # A chore gives way, so its slot still listens for wake-ups.
            if job.rival:
                self._on_idle()
            log.info("build claimed", build=job.build, target=job.target, chore=bool(job.rival))
            lease = Lease(self._membership.transport, job, self._cache, self.bench.node.settings.worker_name)
            self._leases = [*self._leases[-1:], lease]
            if self._draining:
                self.drain(abort=self._aborted)
            assignment = Assignment(lease, self.bench, self.bench.tools[job.target])
            built = assignment.build()
            if self._delivery:
                self._delivery.join()
            self._delivery = threading.Thread(target=assignment.deliver, args=(built,), daemon=True)
            self._delivery.start()
            assignment.vacate()
            if not self._draining:
                self.bench.prepare()
        self._delivery.join(DELIVERY_GRACE)
        return 0

    def _claim(self, *, admit: bool) -> Job | None:
        """A slot that cannot build still claims, for no target, to show that the worker is live."""
        # A claim whose answer was lost is repeated under the same id, and so finds its build again.
        try:
            targets = list(self.bench.tools) if admit else []
            job = self._membership.claim(self._claim_id, targets, idle=self._rested)
        except EnginesmithError as error:
            if error.diagnosis.cause != "conflict":
                raise
            job = None
        self._claim_id = secrets.token_hex(16)
        return job

    def _admits(self) -> bool:
        node = self.bench.node
        if shortage := node.shortage(self.bench.gpu):
            self._cache.make_room()
            if not self._shortage:
                log.warning("taking no builds", reason=shortage)
        self._shortage = shortage
        return not shortage
