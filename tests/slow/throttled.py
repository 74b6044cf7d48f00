"""Plays a clip over RTSP at its own rate to a daemon that gets a fifth of a core, as a stand-in for a Pi.

    python tests/slow/throttled.py GALLERY CLIP [SHARE]

It prints who was named, and the daemon's health reports. It needs ffmpeg and mediamtx, on Linux.
"""

import signal
import subprocess
import sys
import tempfile
import time
from pathlib import Path

sys.path.insert(0, str(Path(__file__).parents[1]))

from rigs import RunningDaemon, of_type, rtsp_server

PERIOD_S, LEAD_IN_S = 0.1, 8


def cpu_s(pid):
    return sum(int(path.read_text().split()[0]) for path in Path(f"/proc/{pid}/task").glob("*/schedstat")) / 1e9


def throttle(process, share, until):
    """Like a cgroup's quota: the process is stopped once it has used its share, and may save up one period's worth."""
    credit_s, used_s, then_s = 0.0, cpu_s(process.pid), time.monotonic()
    while not until():
        time.sleep(0.004)
        now_s, now_used_s = time.monotonic(), cpu_s(process.pid)
        credit_s = min(credit_s + share * (now_s - then_s) - (now_used_s - used_s), share * PERIOD_S)
        then_s, used_s = now_s, now_used_s
        process.send_signal(signal.SIGSTOP if credit_s < 0 else signal.SIGCONT)
    process.send_signal(signal.SIGCONT)


def main(folder, gallery, clip, share=0.2):
    padded, ffmpeg = folder / "padded.mp4", ["ffmpeg", "-nostdin", "-v", "error"]
    padding = f"tpad=start_duration={LEAD_IN_S}:start_mode=clone:stop_duration=2:stop_mode=clone"
    subprocess.run(
        [*ffmpeg, "-i", clip, "-vf", padding, "-preset", "veryfast", "-bf", "0", "-g", "20", padded], check=True
    )
    with rtsp_server(folder).start() as server:
        url = f"rtsp://127.0.0.1:{server.port}/door"
        with subprocess.Popen(
            [*ffmpeg, "-re", "-i", padded, "-c", "copy", "-rtsp_transport", "tcp", "-f", "rtsp", url]
        ) as feed:
            time.sleep(1)
            with RunningDaemon(folder, "--gallery", gallery, "--source", url, "--log-level", "debug") as daemon:
                while "pictures of" not in daemon.log and daemon.process.poll() is None:
                    time.sleep(0.05)
                throttle(daemon.process, float(share), lambda: feed.poll() is not None)
                daemon.stop()
                print("named:", *sorted(event["name"] for event in of_type(daemon.events, "recognized")))


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as scratch:
        main(Path(scratch), *sys.argv[1:])
