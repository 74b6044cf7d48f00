"""The only place that touches onnxruntime."""

import os

# The wheels report to Microsoft unless this is set before they load.
os.environ["ORT_DISABLE_TELEMETRY"] = "1"

import onnxruntime

from doorsight.arrays import Array


class Network:
    """An ONNX graph with one input, run on the calling thread so that no thread spins while the door is empty."""

    def __init__(self, model: bytes) -> None:
        options = onnxruntime.SessionOptions()
        options.intra_op_num_threads = 1
        # Both hold on to memory for every input size they have seen.
        options.enable_cpu_mem_arena = False
        options.enable_mem_pattern = False
        options.log_severity_level = 3
        self._session = onnxruntime.InferenceSession(model, options, providers=["CPUExecutionProvider"])
        self._input = self._session.get_inputs()[0].name

    def __call__(self, tensor: Array) -> Array:
        output: Array = self._session.run(None, {self._input: tensor})[0]
        return output
