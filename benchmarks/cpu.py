"""The whole daemon's CPU time and peak memory, beside the usual recipes and beside decoding alone.

Usage: cpu.py [FOLDER] [--scene SCENE]... [--runs N]
FOLDER keeps the rendered scenes and the clips between runs. With --scene, only those scenes are timed.
"""

import argparse
import statistics
import sys
import tempfile
from pathlib import Path

import decoding
from measuring import BIN, DAEMON_WITHOUT_NCHWC, SHARED, cost_of

DOORWAY = SHARED / "data" / "doorway"
RENDERED = {
    "8 residents and 20 strangers": ["--residents", 8, "--strangers", 20],
    "1 resident, then two empty minutes": ["--residents", 1, "--strangers", 0, "--idle", 120],
}
RECIPES = ("frame", "vote")


def rendered(folder: Path) -> dict[str, Path]:
    for name, options in RENDERED.items():
        if not (folder / name).exists():
            cost_of(sys.executable, SHARED / "bench" / "scenes.py", folder / name, *options)
    return {name: folder / name for name in RENDERED}


def time_scene(name: str, scene: Path, folder: Path, runs: int) -> None:
    options = {}
    for engine in ("hybrid", "classic"):
        cost_of(BIN / "doorsight", "build", scene / "enrol", "-o", folder / engine, "--engine", engine, "--yes")
        # A rendered visitor is a photograph.
        check = "--picture-check" if scene.resolve() == DOORWAY.resolve() else "--no-picture-check"
        options[engine] = ["--gallery", folder / engine, "--source", scene / "clip.mp4", check]
    commands = {
        "`hybrid`": [BIN / "doorsightd", *options["hybrid"]],
        "`hybrid` without NCHWc": [*DAEMON_WITHOUT_NCHWC, *options["hybrid"]],
        "`classic`": [BIN / "doorsightd", *options["classic"]],
    } | {f"`{recipe}`": [sys.executable, SHARED / "bench" / "baseline.py", recipe, scene] for recipe in RECIPES}
    # In turns, so that a change in the machine's speed falls on all alike.
    rounds = [{label: cost_of(*command) for label, command in commands.items()} for _ in range(runs)]
    cpu_s = {label: statistics.median(costs[label].cpu_s for costs in rounds) for label in commands}
    for label in commands:
        leads = " | ".join(f"{cpu_s[f'`{recipe}`'] / cpu_s[label]:.1f}×" for recipe in RECIPES)
        peak_mb = max(costs[label].peak_mb for costs in rounds)
        print(f"| {name} | {label} | {cpu_s[label]:.2f} | {leads} | {peak_mb:.0f} |", flush=True)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("folder", type=Path, nargs="?")
    parser.add_argument("--scene", type=Path, action="append")
    parser.add_argument("--runs", type=int, default=3)
    arguments = parser.parse_args()
    with tempfile.TemporaryDirectory() as scratch:
        (kept := arguments.folder or Path(scratch)).mkdir(exist_ok=True)
        chosen = {scene.name: scene for scene in arguments.scene or ()}
        print("| scene | program | CPU s | lead over `frame` | over `vote` | peak MB |\n" + "| --- " * 6 + "|")
        for name, scene in (chosen or {"The real doorway": DOORWAY, **rendered(kept)}).items():
            time_scene(name, scene, Path(scratch), arguments.runs)
        if not chosen:
            print()
            decoding.main(kept)


if __name__ == "__main__":
    main()
