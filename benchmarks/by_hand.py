"""TensorRT as a careful user runs it: a plain script, in the toolchain's own interpreter.

It shares no code with Enginesmith, so it is both the baseline and an independent judge of engines.
"""

import argparse
import ctypes
import json
import os
import sys
import time
from importlib import import_module
from pathlib import Path

trt = import_module(os.environ.get("LIBRARY", "tensorrt"))
LOGGER = trt.Logger(trt.Logger.WARNING)


def build(args):
    builder = trt.Builder(LOGGER)
    explicit = getattr(trt.NetworkDefinitionCreationFlag, "EXPLICIT_BATCH", None)
    network = builder.create_network(0 if explicit is None else 1 << int(explicit))
    parser = trt.OnnxParser(network, LOGGER)
    if not parser.parse_from_file(args.model):
        sys.exit(str(parser.get_error(0)))
    config = builder.create_builder_config()
    if args.fp16:
        config.set_flag(trt.BuilderFlag.FP16)
    if args.level is not None:
        config.builder_optimization_level = args.level
    for name in os.environ.get("ENGINESMITH_DISABLED_TACTIC_SOURCES", "").replace(",", " ").split():
        config.set_tactic_sources(
            config.get_tactic_sources() & ~(1 << int(getattr(trt.TacticSource, name.upper())))
        )
    if args.cache:
        cache = config.create_timing_cache(args.cache.read_bytes() if args.cache.exists() else b"")
        config.set_timing_cache(cache, False)
    plan = builder.build_serialized_network(network, config)
    if plan is None:
        sys.exit("The build failed.")
    args.engine.write_bytes(plan)
    if args.cache:
        args.cache.write_bytes(config.get_timing_cache().serialize())
    print(json.dumps({"written_at": time.time()}))
    if args.inputs:
        run(args)


class Loaded:
    def __init__(self, path, inputs):
        import numpy as np
        import pycuda.autoprimaryctx  # noqa: F401
        from pycuda import driver

        self.driver, self.stream = driver, driver.Stream()
        self.runtime = trt.Runtime(LOGGER)
        self.engine = self.runtime.deserialize_cuda_engine(Path(path).read_bytes())
        self.context = self.engine.create_execution_context()
        self.host, self.device, feeds = {}, {}, np.load(inputs)
        for name in map(self.engine.get_tensor_name, range(self.engine.num_io_tensors)):
            dtype = {"FLOAT": "f4", "HALF": "f2", "INT32": "i4", "INT64": "i8"}[
                self.engine.get_tensor_dtype(name).name
            ]
            array = feeds[name] if name in feeds else np.zeros(tuple(self.context.get_tensor_shape(name)))
            self.host[name] = np.ascontiguousarray(array, dtype)
            self.device[name] = driver.to_device(self.host[name])
            self.context.set_tensor_address(name, int(self.device[name]))

    def launch(self):
        assert self.context.execute_async_v3(self.stream.handle)

    def milliseconds(self, runs):
        start, end = self.driver.Event(), self.driver.Event()
        start.record(self.stream)
        for _ in range(runs):
            self.launch()
        end.record(self.stream).synchronize()
        return end.time_since(start) / runs


class Captured(Loaded):
    """Runs as one CUDA graph, so that the GPU never waits for the CPU to launch the next kernel."""

    def __init__(self, path, inputs):
        super().__init__(path, inputs)
        self.cuda, self.handle = ctypes.CDLL("libcuda.so.1"), ctypes.c_void_p(self.stream.handle)
        graph, self.executable = ctypes.c_void_p(), ctypes.c_void_p()
        super().launch()  # The first run allocates, which a capture does not allow.
        assert self.cuda.cuStreamBeginCapture_v2(self.handle, 0) == 0
        super().launch()
        assert self.cuda.cuStreamEndCapture(self.handle, ctypes.byref(graph)) == 0
        assert self.cuda.cuGraphInstantiateWithFlags(ctypes.byref(self.executable), graph, 0) == 0

    def launch(self):
        assert self.cuda.cuGraphLaunch(self.executable, self.handle) == 0


def run(args):
    import numpy as np

    loaded = Loaded(args.engine, args.inputs)
    loaded.milliseconds(1)
    for name, array in loaded.host.items():
        loaded.driver.memcpy_dtoh(array, loaded.device[name])
    np.savez(args.outputs, **loaded.host)


def race(args):
    """Each engine's median latency, over rounds in which the engines take turns."""
    from statistics import median

    load = Captured if args.graph else Loaded
    loaded = {engine: load(engine, args.inputs) for engine in args.engines}
    rounds = [{name: one.milliseconds(10) for name, one in loaded.items()} for _ in range(50)]
    print(json.dumps({name: median(one[name] for one in rounds[10:]) for name in loaded}))


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("action", choices=["build", "run", "race"])
    parser.add_argument("--model")
    parser.add_argument("--engines", nargs="+")
    parser.add_argument("--fp16", action="store_true")
    parser.add_argument("--graph", action="store_true")
    parser.add_argument("--level", type=int)
    for path in ("--engine", "--cache", "--inputs", "--outputs"):
        parser.add_argument(path, type=Path)
    args = parser.parse_args()
    {"build": build, "run": run, "race": race}[args.action](args)


if __name__ == "__main__":
    main()
