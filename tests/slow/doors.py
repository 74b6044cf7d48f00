"""Measures what each further door costs, and whether a crowd or a dead camera at one door holds up another.

    python tests/slow/doors.py GALLERY CLIP

Every door watches the clip over RTSP at 640×480, with a broker and snapshots. The crowd is twelve copies of the clip
in one 1080p picture. It needs ffmpeg, mediamtx and Mosquitto, on Linux, and takes about three minutes.
"""

import re
import socket
import subprocess
import sys
import tempfile
import time
from contextlib import ExitStack
from pathlib import Path

sys.path.insert(0, str(Path(__file__).parents[1]))

from doorsight.service.live.client import LocalView
from rigs import HOST, RunningDaemon, mosquitto, of_type, rtsp_server, wait_for

FFMPEG = ["ffmpeg", "-nostdin", "-v", "error"]
FILTERS = {
    "door": "scale=640:480",
    "crowd": "scale=480:360,split=4,hstack=4,split=3,vstack=3",
}


def serve(stack, folder, clip):
    server = stack.enter_context(rtsp_server(folder).start())
    urls = {name: f"rtsp://{HOST}:{server.port}/{name}" for name in FILTERS}
    for name, filters in FILTERS.items():
        path = folder / f"{name}.mp4"
        encoding = ["-t", "20", "-filter_complex", filters, "-preset", "veryfast", "-bf", "0", "-g", "20"]
        subprocess.run([*FFMPEG, "-i", clip, *encoding, path], check=True)
        sending = ["-c", "copy", "-rtsp_transport", "tcp", "-f", "rtsp", urls[name]]
        feed = stack.enter_context(subprocess.Popen([*FFMPEG, "-re", "-stream_loop", "-1", "-i", path, *sending]))
        stack.callback(feed.kill)
    time.sleep(2)
    return urls


def measure(folder, top, sources):
    """The peak memory in MB, and the first door's health over 30 s and its number of names."""
    tables = "".join(f'[doors.d{number}]\nsource = "{source}"\n' for number, source in enumerate(sources))
    (folder / "house.toml").write_text(top + tables)
    with RunningDaemon(folder, "--config", folder / "house.toml", env={"RUNTIME_DIRECTORY": folder}) as daemon:
        time.sleep(30)
        health = wait_for(lambda: (health := LocalView(folder).doors()[0].health).uptime_s > 30 and health)
        peak_kb = re.search(r"VmHWM:\s*(\d+)", Path(f"/proc/{daemon.process.pid}/status").read_text())[1]
        named = [event for event in of_type(daemon.events, "recognized") if event["door"] == "d0"]
        assert daemon.stop() == 0
    return int(peak_kb) * 1024 / 1e6, health, len(named)


def main(stack, gallery, clip):
    folder = Path(stack.enter_context(tempfile.TemporaryDirectory()))
    urls, broker = serve(stack, folder, clip), stack.enter_context(mosquitto(folder).start())
    mute = stack.enter_context(socket.create_server((HOST, 0)))
    top = f'gallery = "{gallery}"\nmqtt = "mqtt://{HOST}:{broker.port}"\nsnapshot = true\nlog_level = "warning"\n'
    houses = {
        "1 door": [urls["door"]],
        "2 doors": [urls["door"]] * 2,
        "4 doors": [urls["door"]] * 4,
        "beside a crowd and a mute camera": [urls["door"], urls["crowd"], f"rtsp://{HOST}:{mute.getsockname()[1]}/"],
    }
    for name, sources in houses.items():
        peak_mb, health, named = measure(folder, top, sources)
        first = f"{health.fps} fps, oldest frame {health.frame_age_s} s, {named} names"
        print(f"{name}: {peak_mb:.0f} MB, {health.cpu_percent}% of a core; the first door: {first}", flush=True)


if __name__ == "__main__":
    with ExitStack() as cleanup:
        main(cleanup, *sys.argv[1:])
