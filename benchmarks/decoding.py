"""What large video costs the whole daemon, against decoding alone: python benchmarks/decoding.py [FOLDER]

FOLDER keeps the clips and the gallery between runs.
"""

import subprocess
import sys
import tempfile
from pathlib import Path

from measuring import BIN, SHARED, cost_of

DOORWAY = SHARED / "data" / "doorway"
BUSY, EMPTY = ["-i", DOORWAY / "clip.mp4"], ["-loop", 1, "-t", 20, "-i", DOORWAY / "empty.jpg"]
FULL_HD, NOISE = "scale=1440:1080,pad=1920:1080:240,fps=25", "noise=alls=4:allf=t"
ULTRA_HD = "scale=2880:2160,pad=3840:2160:480"
CLIPS = {
    # The input, the filter, the encoder's options, and how many times it is played.
    "doorway, 1080p25": (BUSY, FULL_HD, [], 1),
    "doorway, 1080p25, 8 Mbps": (BUSY, f"{FULL_HD},noise=alls=8:allf=t", ["-b:v", "8M"], 1),
    "doorway, 1080p25, no B-frames": (BUSY, FULL_HD, ["-bf", 0, "-g", 50], 1),
    "empty, 1080p25": (EMPTY, f"{NOISE},{FULL_HD}", [], 6),
    "empty, 1080p25, no B-frames": (EMPTY, f"{NOISE},{FULL_HD}", ["-bf", 0, "-g", 50], 6),
    "doorway, 4K10": (BUSY, ULTRA_HD, [], 1),
    "doorway, 4K10, one reference frame": (BUSY, ULTRA_HD, ["-bf", 0, "-refs", 1, "-g", 20], 1),
}
RUNS = 3


def ffmpeg(*arguments: object) -> list[str]:
    return ["ffmpeg", "-v", "error", "-nostdin", "-y", *map(str, arguments)]


def clip_in(folder: Path, name: str) -> Path:
    source, picture, options, plays = CLIPS[name]
    if not (clip := folder / f"{name}.mp4").exists():
        encoder = ["-c:v", "libx264", "-preset", "veryfast", "-refs", 3, "-pix_fmt", "yuv420p", *options]
        subprocess.run(ffmpeg(*source, "-vf", picture, *encoder, folder / "once.mp4"), check=True)
        subprocess.run(ffmpeg("-stream_loop", plays - 1, "-i", folder / "once.mp4", "-c", "copy", clip), check=True)
    return clip


def main(folder: Path) -> None:
    if not (gallery := folder / "door.gallery").exists():
        cost_of(BIN / "doorsight", "build", DOORWAY / "enrol", "-o", gallery)
    print("| clip | doorsightd, CPU s | ffmpeg, CPU s | ratio | peak MB |\n| --- | --- | --- | --- | --- |")
    for name in CLIPS:
        clip = clip_in(folder, name)
        daemon = [BIN / "doorsightd", "--gallery", gallery, "--source", clip]
        runs = [(cost_of(*daemon), cost_of(*ffmpeg("-threads", 1, "-i", clip, "-f", "null", "-"))) for _ in range(RUNS)]
        ours_s, bare_s = (min(cost.cpu_s for cost in costs) for costs in zip(*runs, strict=True))
        peak_mb = max(ours.peak_mb for ours, _ in runs)
        print(f"| {name} | {ours_s:.2f} | {bare_s:.2f} | {ours_s / bare_s:.2f} | {peak_mb:.0f} |", flush=True)


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as scratch:
        kept = Path(sys.argv[1] if sys.argv[1:] else scratch)
        kept.mkdir(exist_ok=True)
        main(kept)
