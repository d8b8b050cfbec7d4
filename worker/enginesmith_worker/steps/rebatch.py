"""Replaces the fixed batch size that a model was exported with, if each sample's result stays the same."""

import math
from dataclasses import replace
from pathlib import Path

import numpy as np
from onnx import GraphProto, ModelProto, NodeProto, helper

from enginesmith.spec import ShapeRange, Spec
from enginesmith.units import format_shape
from enginesmith_runner.channel import Failure
from enginesmith_worker.steps import graphs, inference
from enginesmith_worker.steps.batch_change import BatchChange
from enginesmith_worker.steps.feeds import Feed, feeds, generate
from enginesmith_worker.steps.folders import Array
from enginesmith_worker.steps.inference import Dims
from enginesmith_worker.steps.runtime import CannotRun, Session, same

_AFFORDABLE = 2_000_000  # Input elements in a trial run: about a dozen ImageNet images.


def rebatch(model: Path, spec: Spec, output: Path) -> dict[str, object]:
    assert spec.batch is not None
    proto = graphs.load(model, weights=False)
    leading = {each.name: inference.dims(each.type.tensor_type)[:1] for each in graphs.inputs(proto.graph)}
    wanted = feeds(proto, spec.profiles[0] if spec.profiles else {})
    main = max(wanted, key=lambda feed: (len(feed.shapes.opt) > 1, math.prod(feed.shapes.opt)))
    old = next(iter(leading[main.name]), None)
    if not old:
        problem = f"batch: input {main.name!r} has no fixed batch size to replace."
        raise Failure(problem, cause="shape_error", fix="Leave batch out, and give the input a profile.")
    names = {feed.name for feed in wanted if leading[feed.name] == (old,) and not feed.values}
    change = _ProvedChange(model, names, old, spec.batch)
    if old != spec.batch:
        change.prove(wanted)
    graphs.save(change.apply(graphs.load(model), spec.batch), output)
    return {}


class _ProvedChange(BatchChange):
    def prove(self, wanted: list[Feed]) -> None:
        """Shows that a sample's result depends neither on the batch size nor on its neighbours.

        A size that is too large to run is stood in for by the same rewrite at a small size.
        """
        row = sum(math.prod(feed.shapes.opt[1:]) for feed in wanted if feed.name in self.inputs)
        before = self.old if self.old <= 2 or self.old * row <= _AFFORDABLE else 2 + (self.new == 2)
        after = self.new if self.new <= 3 or self.new * row <= _AFFORDABLE else 3
        first, second = (self.apply(graphs.load(self.path, weights=False), size) for size in (before, after))
        producers = {name: node for node in second.graph.node for name in node.output}
        try:
            wrong = self._wrong(first, second, wanted, before, after, [])
            if wrong:
                everywhere = self._wrong(first, second, wanted, before, after, list(filter(None, producers)))
                node = _origin(producers, wrong[0], set(everywhere))
                raise self._refusal(node, "does not treat each sample on its own")
        except CannotRun as error:
            named = [node for node in second.graph.node if _mentions(str(error), node)]
            raise self._refusal(named[0] if named else None, f"fails in ONNX Runtime: {error}") from error
        if (before, after) != (self.old, self.new):
            self._check_shapes(second.graph, wanted)

    def _wrong(
        self,
        first: ModelProto,
        second: ModelProto,
        wanted: list[Feed],
        before: int,
        after: int,
        expose: list[str],
    ) -> list[str]:
        """The outputs, and tensors in `expose`, whose rows differ between the two models."""
        for node in second.graph.node:
            node.name = graphs.label(node)  # So that an error names it.
        sized = [_resized(feed, before) if feed.name in self.inputs else feed for feed in wanted]
        types = inference.infer(first)
        one, other = (generate(first, types, sized, seed) for seed in range(2))
        pools = {name: _distinct(name, one[name], other[name]) for name in self.inputs}
        trials = [one | {name: pool[half] for name, pool in pools.items()} for half in range(2)]
        results = list(map(Session(self.path, first, expose).run, trials))
        random = np.random.default_rng(0)
        order = np.resize(random.permutation(2 * before), after)

        def rows(arrays: list[Array]) -> Array:
            pool = np.concatenate(arrays)
            picked: Array = pool.reshape(2 * before, pool.size // (2 * before))[order]
            return picked.reshape(len(arrays[0]) // before * after, *pool.shape[1:])

        mixed = one | {name: rows([trial[name] for trial in trials]) for name in self.inputs}
        batched = graphs.downstream(first.graph, self.inputs)
        wrong = []
        for name, actual in Session(self.path, second, expose).run(mixed).items():
            a, b = (result[name] for result in results)
            has_rows = a.ndim and a.shape == b.shape and len(a) % before == 0
            if not (has_rows and same(actual, rows([a, b]))) and (name in batched or not same(actual, a)):
                wrong.append(name)
        return [name for name in wrong if not expose or name in batched]

    def _check_shapes(self, graph: GraphProto, wanted: list[Feed]) -> None:
        """Every tensor must follow the batch at the real sizes: a stand-in stays below a Slice's end."""
        batched = graphs.downstream(graph, self.inputs)
        old, new = (self._shapes(wanted, size) for size in (self.old, self.new))
        for node in graph.node:
            for name in batched.intersection(node.output, old, new):
                if not _follows(old[name], new[name], self.old, self.new):
                    before, after = (format_shape(size or "?" for size in each[name]) for each in (old, new))
                    raise self._refusal(node, f"does not follow the batch, giving {before} and then {after}")

    def _shapes(self, wanted: list[Feed], size: int) -> dict[str, Dims]:
        """Those of the tensors whose rank can be inferred, with each input at its usual shape."""
        model = self.apply(graphs.load(self.path, weights=False), size)
        usual = {feed.name: _resized(feed, size) if feed.name in self.inputs else feed for feed in wanted}
        for value in graphs.inputs(model.graph):
            if not usual[value.name].values:
                tensor = value.type.tensor_type
                value.type.CopyFrom(
                    helper.make_tensor_type_proto(tensor.elem_type, usual[value.name].shapes.opt)
                )
        for value in (*model.graph.output, *model.graph.value_info):
            value.type.tensor_type.ClearField("shape")
        types = inference.infer(model)
        return {name: inference.dims(tensor) for name, tensor in types.items() if tensor.HasField("shape")}

    def _refusal(self, node: NodeProto | None, problem: str) -> Failure:
        subject = f"node {graphs.label(node)!r} ({node.op_type})" if node else "the model"
        return Failure(
            f"The batch cannot be changed from {self.old} to {self.new}: {subject} {problem.rstrip('.')}.",
            cause="shape_error",
            fix=f"Re-export the model with batch {self.new}, or with a dynamic batch axis.",
        )


def _distinct(name: str, one: Array, other: Array) -> list[Array]:
    """Generated masks, lengths and sizes are the same for every sample, which would hide a mix-up of rows."""
    if not np.array_equal(one, other):
        return [one, other]
    pool = np.concatenate([one, other])
    share = np.linspace(1, 0.4, len(pool)).reshape(-1, *[1] * (pool.ndim - 1))
    if "mask" in name.lower() and pool.ndim > 1:
        varied = np.where(np.arange(pool.shape[-1]) < share * pool.shape[-1], pool, np.logical_not(pool))
    elif pool.dtype.kind == "f":
        varied = pool * share
    else:
        varied = (
            np.ceil(pool * share) if pool.max(initial=0) > 1 else np.broadcast_to(share < 0.7, pool.shape)
        )
    return np.split(varied.astype(one.dtype), 2)


def _follows(before: Dims, after: Dims, old: int, new: int) -> bool:
    """Whether one axis has changed as the batch has and no other has, as far as they are known."""
    if len(before) != len(after):
        return False
    changed = [(a, b) for a, b in zip(before, after, strict=True) if a and b and a != b]
    if not changed:
        return not all((*before, *after))
    return [a * new == b * old for a, b in changed] == [True]


def _origin(producers: dict[str, NodeProto], output: str, wrong: set[str]) -> NodeProto:
    """The node before `output` that makes a wrong tensor from right ones."""
    node = producers[output]
    while earlier := [name for name in node.input if name in wrong]:
        node = producers[earlier[0]]
    return node


def _resized(feed: Feed, size: int) -> Feed:
    shape = (size, *feed.shapes.opt[1:])
    return replace(feed, shapes=ShapeRange(min=shape, opt=shape, max=shape))


def _mentions(message: str, node: NodeProto) -> bool:
    name = graphs.label(node)
    return any(
        form in message for form in (f"'{name}'", f"({name})", f":{node.op_type}(", f"for {node.op_type} ")
    )
