"""A place where one build runs at a time: a GPU, or a share of the CPU, with the toolchains that use it."""

import hashlib
import threading
from collections.abc import Sequence
from contextlib import AbstractContextManager, nullcontext
from dataclasses import dataclass

from enginesmith.api.leases import TargetOffer
from enginesmith.api.targets import Identity
from enginesmith.errors import BuildFailed
from enginesmith.spec import Spec
from enginesmith_worker import onnx_steps, plan
from enginesmith_worker.gpu_lock import GpuLock
from enginesmith_worker.journal import Journal
from enginesmith_worker.node import Gpu, Node
from enginesmith_worker.shop import GuardedShop, Order
from enginesmith_worker.steps import TRANSFORMS_VERSION
from enginesmith_worker.toolchains.base import Toolchain

PROBE_SPEC = {"limits": {"timeout": "5m"}}


@dataclass(frozen=True)
class Tool:
    """A toolchain, and the target that it builds for on this bench."""

    toolchain: Toolchain
    offer: TargetOffer


class Bench:
    def __init__(self, node: Node, gpu: Gpu | None, *, resident: bool = True) -> None:
        """A bench that is not resident serves one command, so it prepares for no later build."""
        self.node, self.gpu, self._resident = node, gpu, resident
        self.tools: dict[str, Tool] = {}
        self._lock = GpuLock(node.settings.lock_dir, gpu.uuid or "jetson") if gpu else None
        self._spare: GuardedShop | None = None
        self._changing = threading.Lock()

    def probe(self, toolchains: Sequence[Toolchain]) -> dict[Toolchain, BuildFailed]:
        """Adds the toolchains that work here, and returns the failures of the others."""
        shop, journal, failures = self.new_shop(), Journal(), {}
        journal.begin([])
        shop.take(Order(journal, Spec.model_validate(PROBE_SPEC)))
        for toolchain in toolchains:
            try:
                found = toolchain.probe(shop)
            except BuildFailed as failure:
                failures[toolchain] = failure
                shop.dismiss()
                continue
            facts = f"{plan.REVISION} {TRANSFORMS_VERSION} {found.capabilities.model_dump_json()}"
            revision = hashlib.sha256(facts.encode()).hexdigest()[:16]
            offer = TargetOffer(
                identity=self._placed(found.identity),
                capabilities=found.capabilities,
                revision=revision,
                plugins=self.node.plugins.digests if "plugins" in found.capabilities.fields else {},
            )
            self.tools[offer.identity.id] = Tool(toolchain, offer)
        if self._resident and not self.node.keeps_runner_warm(self.gpu):
            shop.close()
        else:
            self._spare = self._warmed(shop)  # Its runners have paid for their start already.
        return failures

    def shop(self) -> GuardedShop:
        """A shop that no build has used, with its runners started if the node can afford that."""
        with self._changing:
            shop, self._spare = self._spare or self.new_shop(), None
        return shop

    def prepare(self) -> None:
        """Starts the runners of the next build.

        Call it only while the bench is reserved: TensorRT loads its kernels onto the GPU as it starts, which
        upsets the timings by which a build chooses kernels. The start outlasts the reservation, so a GPU on
        which another worker may build meanwhile goes without.
        """
        if self._lock and self._lock.is_shared():
            return
        with self._changing:
            if self._spare is None and self._resident and self.node.keeps_runner_warm(self.gpu):
                self._spare = self._warmed(self.new_shop())

    def reserved(self) -> AbstractContextManager[bool]:
        """Whether a build may run here now. No other worker gets the GPU meanwhile."""
        return self._lock.turn() if self._lock else nullcontext(True)

    def close(self) -> None:
        with self._changing:
            self._resident = False
            if self._spare:
                self._spare.close()
        if self._lock:
            self._lock.close()

    def new_shop(self) -> GuardedShop:
        return GuardedShop(self.node, self.gpu, (self._lock.fd,) if self._lock else ())

    def _warmed(self, shop: GuardedShop) -> GuardedShop:
        for tool in self.tools.values():
            if tool.toolchain.runner:
                shop.warm(tool.toolchain.runner)
            if tool.offer.capabilities.runs_engines:  # Then nearly every build starts with a reference.
                shop.warm(onnx_steps.PROGRAM)
        return shop

    def _placed(self, identity: Identity) -> Identity:
        """CUDA knows a Jetson only by its chip, which an AGX Orin shares with an Orin NX."""
        board = self.node.jetson
        if not (board and self.gpu):
            return identity
        facts = {
            "device": board.module or identity.device,
            "l4t": board.l4t,
            "compute_capability": identity.compute_capability or board.compute_capability,
        }
        return identity.model_copy(update=facts)
