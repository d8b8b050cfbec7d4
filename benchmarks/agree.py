"""The accuracy check by hand: compares an engine's outputs with ONNX Runtime's, and prints the error.

usage: agree.py MODEL TENSORS.npz    where the archive holds the inputs and the engine's outputs
"""

import os
import sys

os.environ["ORT_DISABLE_TELEMETRY"] = "1"  # Before ONNX Runtime is imported.

import numpy as np
import onnxruntime


def relative_error(model, tensors):
    session, arrays = onnxruntime.InferenceSession(model), np.load(tensors)
    feeds = {
        put.name: arrays[put.name].astype("i8" if "int64" in put.type else "f4")
        for put in session.get_inputs()
    }
    pairs = zip(session.get_outputs(), session.run(None, feeds), strict=True)
    return max(float(np.linalg.norm(arrays[put.name] - want) / np.linalg.norm(want)) for put, want in pairs)


if __name__ == "__main__":
    print(relative_error(*sys.argv[1:]))
