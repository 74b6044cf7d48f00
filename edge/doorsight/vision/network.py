"""The only place that touches onnxruntime."""

import ctypes
import os
import sys

# The wheels report to Microsoft unless this is set before they load.
os.environ["ORT_DISABLE_TELEMETRY"] = "1"

import onnxruntime

from doorsight.base.arrays import Array

# One arena for the working tensors of all networks. Left to malloc, their many sizes fragment the heap by 30 MB.
onnxruntime.create_and_register_allocator(
    onnxruntime.OrtMemoryInfo(
        "Cpu", onnxruntime.OrtAllocatorType.ORT_ARENA_ALLOCATOR, 0, onnxruntime.OrtMemType.DEFAULT
    ),
    onnxruntime.OrtArenaCfg(0, 0, -1, -1),
)


class Network:
    """An ONNX graph with one input, run on the calling thread so that no thread spins while the door is empty."""

    def __init__(self, model: bytes) -> None:
        options = onnxruntime.SessionOptions()
        options.intra_op_num_threads = 1
        options.enable_mem_pattern = False  # it keeps a plan for every input size it has seen
        options.add_session_config_entry("session.use_env_allocators", "1")
        options.add_session_config_entry("session.use_device_allocator_for_initializers", "1")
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
