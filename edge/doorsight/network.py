"""The only place that touches onnxruntime."""

import ctypes
import os
import sys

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
        # Lets int8 weights be expanded once, on loading, and not on each run.
        options.add_session_config_entry("session.disable_quant_qdq", "1")
        options.log_severity_level = 3
        self._session = onnxruntime.InferenceSession(model, options, providers=["CPUExecutionProvider"])
        self._session._model_bytes = None  # kept only for a change of provider, and 10 MB for SFace
        self._input = self._session.get_inputs()[0].name
        if sys.platform == "linux" and (trim := getattr(ctypes.CDLL(None), "malloc_trim", None)):
            trim(0)  # loading frees several copies of the weights, which glibc would keep

    def __call__(self, tensor: Array) -> Array:
        output: Array = self._session.run(None, {self._input: tensor})[0]
        return output
