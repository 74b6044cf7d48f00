"""CPU time and peak memory of the daemon beside the two baselines. Usage: cpu.py SCENE..."""

import sys
import tempfile
from pathlib import Path

from measuring import BIN, SHARED, cost_of

with tempfile.TemporaryDirectory() as scratch:
    gallery = Path(scratch) / "gallery"
    for scene in map(Path, sys.argv[1:]):
        daemon, costs = (BIN / "doorsightd", "--gallery", gallery, "--source", scene / "clip.mp4"), {}
        for engine, runs in (("hybrid", 3), ("classic", 1)):
            cost_of(BIN / "doorsight", "build", scene / "enrol", "-o", gallery, "--engine", engine)
            costs[engine] = sorted((cost_of(*daemon) for _ in range(runs)), key=lambda cost: cost.cpu_s)[runs // 2]
        for recipe in ("frame", "vote"):
            costs[recipe] = cost_of(sys.executable, SHARED / "bench" / "baseline.py", recipe, scene)
        print(scene)
        for name, cost in costs.items():
            ratio = cost.cpu_s / costs["hybrid"].cpu_s
            print(f"  {name:8}{cost.cpu_s:7.2f} s {ratio:5.1f} × hybrid {cost.peak_mb:5.0f} MB", flush=True)
