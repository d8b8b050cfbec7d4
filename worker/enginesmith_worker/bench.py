"""A place where one build runs at a time: a GPU, or a share of the CPU, with the toolchains that use it."""

import fcntl
import hashlib
import os
import threading
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass

from enginesmith.api.leases import TargetOffer
from enginesmith.api.targets import Identity
from enginesmith.errors import BuildFailed
from enginesmith.spec import Spec
from enginesmith_worker import onnx_steps, plan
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
        self._lock_fds = (_open_lock(node, gpu),) if gpu else ()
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

        Never call it beside a build: TensorRT loads its kernels onto the GPU as it starts, which upsets the
        timings by which the other one chooses kernels.
        """
        with self._changing:
            if self._spare is None and self._resident and self.node.keeps_runner_warm(self.gpu):
                self._spare = self._warmed(self.new_shop())

    @contextmanager
    def reserved(self) -> Iterator[bool]:
        """Takes the GPU's node-wide lock if it is free. A killed worker's guards hold it until they end."""
        try:
            for fd in self._lock_fds:
                fcntl.flock(fd, fcntl.LOCK_EX | fcntl.LOCK_NB)
        except BlockingIOError:
            yield False
            return
        try:
            yield True
        finally:
            for fd in self._lock_fds:
                fcntl.flock(fd, fcntl.LOCK_UN)

    def close(self) -> None:
        with self._changing:
            self._resident = False
            if self._spare:
                self._spare.close()
        for fd in self._lock_fds:
            os.close(fd)

    def new_shop(self) -> GuardedShop:
        return GuardedShop(self.node, self.gpu, self._lock_fds)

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


def _open_lock(node: Node, gpu: Gpu) -> int:
    """Workers of other accounts must be able to lock the same file."""
    folder = node.settings.lock_dir
    if not folder.exists():
        folder.mkdir(parents=True, exist_ok=True)
        folder.chmod(0o1777)
    path = folder / f"{gpu.uuid or 'jetson'}.lock"
    return os.open(path, os.O_RDONLY | os.O_NOFOLLOW | (0 if path.exists() else os.O_CREAT), 0o444)
