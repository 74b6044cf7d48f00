"""What the benchmarks share."""

import importlib.util
import os
import subprocess
import sys
import time
from dataclasses import dataclass
from pathlib import Path
from types import ModuleType

os.environ |= {"ORT_DISABLE_TELEMETRY": "1", "OPENBLAS_NUM_THREADS": "1", "OPENCV_FOR_THREADS_NUM": "1"}
os.environ.pop("PYTHONDONTWRITEBYTECODE", None)  # an installed program is not compiled at each start

BIN = Path(sys.executable).parent
SHARED = Path(__file__).resolve().parents[2] / "shared"
MODELS = Path(os.environ["DOORSIGHT_MODELS"]) if os.environ.get("DOORSIGHT_MODELS") else None
DAEMON_WITHOUT_NCHWC = (
    sys.executable,
    "-c",
    "import functools, onnxruntime as ort; from doorsight.service.cli import main;"
    "ort.InferenceSession = functools.partial(ort.InferenceSession, disabled_optimizers=['NchwcTransformer']); main()",
)
"""`doorsightd` without the kernels that onnxruntime has for x86 alone. The baselines run on OpenCV, and lose none."""


@dataclass(frozen=True)
class Cost:
    wall_s: float
    cpu_s: float
    peak_mb: float


def cost_of(*command: object) -> Cost:
    """The whole process, user plus system time."""
    start = time.monotonic()
    process = subprocess.Popen(list(map(str, command)), stdout=subprocess.DEVNULL, stderr=subprocess.DEVNULL)
    _, status, usage = os.wait4(process.pid, 0)
    if status:
        sys.exit(f"failed: {' '.join(map(str, command))}")
    return Cost(time.monotonic() - start, usage.ru_utime + usage.ru_stime, usage.ru_maxrss / 1024)


def scorer() -> ModuleType:
    """The judge that goes with the reference scenes."""
    spec = importlib.util.spec_from_file_location("score", SHARED / "bench" / "score.py")
    assert spec and spec.loader
    module = importlib.util.module_from_spec(spec)
    spec.loader.exec_module(module)
    return module
