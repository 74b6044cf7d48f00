"""The only place that touches onnxruntime."""

import ctypes
import os
import sys
import threading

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


LONGEST_WAIT_S = 0.1
_TURN = threading.Lock()


class Network:
    """An ONNX graph with one input, run on the calling thread so that no thread spins while the door is empty."""

    take_turns = False
    """Whether threads wait, for a moment, for each other's runs. Runs that overlap need 10 MB more each."""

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
        has_turn = self.take_turns and _TURN.acquire(timeout=LONGEST_WAIT_S)
        try:
            output: Array = self._session.run(None, {self._input: tensor})[0]
        finally:
            if has_turn:
                _TURN.release()
        return output
