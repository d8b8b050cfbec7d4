"""Sees one leased build through: attempts, recovery, and delivery of the result."""

import errno
import time
from dataclasses import dataclass, field
from pathlib import Path

import structlog

from enginesmith.api.diagnosis import Diagnosis
from enginesmith.api.leases import Failure, Outcome, Release, Success
from enginesmith.errors import BuildFailed, EnginesmithError, Unavailable
from enginesmith.units import format_size
from enginesmith_worker.attempt import Attempt, NothingToFold, Product
from enginesmith_worker.bench import Bench, Tool
from enginesmith_worker.lease import Lease
from enginesmith_worker.plan import Plan, first_plan
from enginesmith_worker.recovery import Recovery, Setback
from enginesmith_worker.shop import GuardedShop, Order, Stopped

log = structlog.get_logger()

CROWDED = 0.5
"""A node or GPU with less than this share of its memory free is taken to be busy with other programs."""
OF_OUR_MAKING = ("workspace_too_small", "timeout", "invalid_spec")
"""What a remedy can itself cause. The log may name a part of the network that no spec can."""


@dataclass
class Assignment:
    lease: Lease
    bench: Bench
    tool: Tool
    _shop: GuardedShop | None = None
    _plan: Plan = field(init=False)

    def build(self) -> Product | Outcome:
        """The part that needs the GPU."""
        try:
            return self._attempts()
        except Exception as error:
            return self._outcome_of(error)
        finally:
            if self._shop:
                self._shop.stop()

    def vacate(self) -> None:
        """Waits until the build's programs have ended, which for a large compiler takes a moment."""
        if shop := self._shop:
            shop.dismiss()

    def deliver(self, built: Product | Outcome) -> None:
        """The part that needs only the network."""
        try:
            try:
                outcome = self._upload(built) if isinstance(built, Product) else built
            except Exception as error:
                outcome = self._outcome_of(error)
            # The caches are to blame if the build only worked without them.
            blamed = isinstance(outcome, Success) and not self._plan.timing_caches
            self.lease.finish(outcome, bad_timing_caches=blamed)
            log.info("build ended", build=self.lease.job.build, outcome=outcome.outcome)
        except EnginesmithError as error:
            log.warning("result not delivered", build=self.lease.job.build, error=str(error))
        finally:
            self.lease.close()
            self._close_shop()

    def _attempts(self) -> Product | Outcome:
        job, journal, gpu = self.lease.job, self.lease.journal, self.bench.gpu
        unified = bool(gpu and gpu.unified)
        capabilities = self.tool.offer.capabilities
        recovery, started = Recovery(job, capabilities), time.monotonic()
        plan: Plan | None = first_plan(job, capabilities, self._free_gpu_memory(), unified)
        operators = job.model.info.operators if job.model.info else []
        custom = frozenset(operator.type for operator in operators if operator.domain)
        verdict = None
        while plan:
            self._plan = plan
            journal.begin(list(plan.changes))
            try:
                product = self._attempt(plan, Order(journal, plan.spec, started, custom))
            except NothingToFold:
                journal.note("Folding constants did not change the model.")
                journal.end(verdict)
                break
            except BuildFailed as failure:
                found = failure.diagnosis
            else:
                journal.end()
                return product
            phase = journal.progress.phase if journal.progress else None
            journal.end(found)
            # What went wrong after we gave the build less, or folded its named nodes away, is not the user's.
            ours = OF_OUR_MAKING if plan.degraded else ("invalid_spec",) if plan.fold else ()
            verdict = verdict if found.cause in ours else found
            self._close_shop()
            plan = recovery.after(
                Setback(plan, found, phase, self._free_gpu_memory(), unified, self._crowded(found))
            )
            if plan:
                journal.note(f"{found.cause}: {found.summary}")
                journal.note(f"Trying again: {'; '.join(plan.changes)}.")
        assert verdict
        return Failure(diagnosis=verdict, needs_larger_node=recovery.may_move(verdict))

    def _attempt(self, plan: Plan, order: Order) -> Product:
        if plan.wait_for_memory:
            self._wait_for_memory(order)
        # A chore leaves the warm runner to the real build that may come at any moment.
        self._shop = shop = self.bench.new_shop() if self.lease.job.rival else self.bench.shop()
        self.lease.on_interrupt = shop.stop
        if self.lease.over.is_set():
            raise Stopped
        shop.take(order)
        return Attempt(
            self.lease, shop, self.bench, self.tool.toolchain, self.tool.offer.capabilities, plan
        ).run()

    def _wait_for_memory(self, order: Order) -> None:
        order.journal.phase("waiting for memory")
        cause = order.journal.attempts[-2].diagnosis
        settings = self.bench.node.settings
        time_left = order.started + (order.spec.limits.timeout or settings.timeout) - time.monotonic()
        deadline = time.monotonic() + min(settings.memory_wait, time_left / 2)
        while (
            cause and self._crowded(cause) and time.monotonic() < deadline and not self.lease.over.wait(0.25)
        ):
            pass

    def _crowded(self, diagnosis: Diagnosis) -> bool:
        node, gpu, limits = self.bench.node, self.bench.gpu, self.lease.job.spec.limits
        if gpu and diagnosis.cause == "device_out_of_memory":
            (free, total), limit = gpu.memory(), limits.gpu_memory
        else:
            free, total, limit = node.free_memory(), node.memory - node.memory_floor, limits.memory
        return free < min(CROWDED * total, limit or total)

    def _free_gpu_memory(self) -> int | None:
        return self.bench.node.free_memory(self.bench.gpu) if self.bench.gpu else None

    def _upload(self, product: Product) -> Success:
        self.lease.journal.phase("upload")
        artifacts = [self.lease.store(name, self._vetted(path)) for name, path in product.files.items()]
        cache = (
            self.lease.store("timing.cache", self._vetted(product.timing_cache))
            if product.timing_cache
            else None
        )
        return Success(
            engine=product.engine,
            artifacts=artifacts,
            reuse=product.reuse,
            revision=self.tool.offer.revision,
            timing_cache=cache.digest if cache else None,
        )

    def _vetted(self, path: Path) -> Path:
        """A path from a compiler is uploaded only if it is a plain file of this build, within the cap."""
        if not (
            self._shop
            and path.resolve().is_relative_to(self._shop.folder)
            and path.is_file()
            and path.stat().st_size
        ):
            raise BuildFailed.because(
                "compiler_bug", f"The compiler reported {path.name} but did not write it."
            )
        size, limit = path.stat().st_size, self.bench.node.settings.max_artifact_size
        if size > limit:
            summary = f"{path.name} has {format_size(size)}, over the node's limit of {format_size(limit)}."
            raise BuildFailed.because(
                "artifact_too_large", summary, "Use a lower precision, or ask the operator."
            )
        return path

    def _outcome_of(self, error: Exception) -> Outcome:
        if self.lease.over.is_set():
            return Release()
        if isinstance(error, OSError) and error.errno in (errno.ENOSPC, errno.EDQUOT):
            summary = f"The disk of the node {self.bench.node.settings.worker_name} is full."
            found = Diagnosis(
                cause="disk_full", summary=summary, fix="Ask the node's operator to free space."
            )
        elif isinstance(error, BuildFailed | Unavailable):
            found = error.diagnosis
        elif isinstance(error, EnginesmithError):  # The service refused a transfer.
            too_large = error.diagnosis.cause == "limit_exceeded"
            found = error.diagnosis.model_copy(
                update={"cause": "artifact_too_large" if too_large else "service_fault"}
            )
        else:
            log.exception("build failed inside the worker", build=self.lease.job.build)
            found = Diagnosis(
                cause="service_fault", summary=f"The worker failed: {type(error).__name__}: {error}"
            )
        self.lease.journal.end(found)
        return Failure(diagnosis=found)

    def _close_shop(self) -> None:
        if self._shop:
            self._shop.close()
        self._shop = None
