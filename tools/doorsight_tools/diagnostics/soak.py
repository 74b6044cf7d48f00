"""Runs the daemon through very many frames, with the broker down for half of them, and watches what it holds."""

import os
import shutil
import subprocess
import sys
import tempfile
import time
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from dataclasses import dataclass
from pathlib import Path

import numpy as np

from doorsight.base.picture import Picture
from doorsight.capture.frames import Frame, Pacer, Source
from doorsight.errors import DoorsightError
from doorsight.service.daemon import Daemon
from doorsight.settings import DoorSettings, Settings
from doorsight_tools.simulation.demo.broker import HOST, free_port
from doorsight_tools.simulation.demo.scene import FPS, cast, film, hallway
from doorsight_tools.simulation.rendering import Sensor

CYCLE_FRAMES, PASSAGES = 2000, 6
"""Each cycle has this many people pass, and is empty for the rest."""


@dataclass(frozen=True)
class Reading:
    frames: int
    broker_up: bool
    resident_mb: float
    descriptors: int


class SoakSource(Source):
    """Stops the broker for the middle half of its frames, and takes a sample at the end of each cycle."""

    def __init__(self, count: int, people: Path) -> None:
        super().__init__(Pacer(FPS))
        self.port = free_port()
        self.samples: list[Reading] = []
        self._count, self._busy = count, list(film(cast(people)[:PASSAGES]))
        self._empty = [Sensor().expose(hallway(), np.random.default_rng(seed)) for seed in range(7)]
        self._broker: subprocess.Popen[bytes] | None = None
        self._set_broker(True)

    def _read(self) -> Iterator[Frame]:
        for number in range(self._count):
            self._set_broker(not 0.25 <= number / self._count < 0.75)
            step = number % CYCLE_FRAMES
            yield Frame(Picture(self._busy[step] if step < len(self._busy) else self._empty[step % 7]), number / FPS)
            if step == CYCLE_FRAMES - 1:
                pages = int(Path("/proc/self/statm").read_text().split()[1])
                descriptors = len(list(Path("/proc/self/fd").iterdir()))
                self.samples.append(
                    Reading(number + 1, bool(self._broker), pages * os.sysconf("SC_PAGESIZE") / 1e6, descriptors)
                )

    def close(self) -> None:
        self._set_broker(False)

    def _set_broker(self, up: bool) -> None:
        if up and not self._broker:
            if not (program := shutil.which("mosquitto", path=f"{os.environ['PATH']}:/usr/sbin")):
                raise DoorsightError("the soak needs Mosquitto on Linux; run: sudo apt install mosquitto")
            self._broker = subprocess.Popen([program, "-p", str(self.port)], stderr=subprocess.DEVNULL)
            time.sleep(0.3)
        elif self._broker and not up:
            self._broker.kill()
            self._broker.wait()
            self._broker = None


def soak(gallery: Path, frames: int) -> tuple[list[Reading], int]:
    """The samples, and the number of events."""
    with ExitStack() as stack:
        folder = Path(stack.enter_context(tempfile.TemporaryDirectory()))
        source = SoakSource(frames, folder / "people")
        stack.callback(source.close)
        settings = Settings(
            gallery=str(gallery),
            mqtt=f"mqtt://{HOST}:{source.port}",
            picture_check=False,  # the demo's visitors are photographs
            snapshot=True,
            remember_strangers_s=600,
        )
        daemon = Daemon([DoorSettings((settings,))], stack, lambda _: source)
        with _output_to(folder / "events"):
            daemon.watch()
        return source.samples, (folder / "events").read_bytes().count(b"\n")


@contextmanager
def _output_to(path: Path) -> Iterator[None]:
    sys.stdout.flush()
    original = os.dup(1)
    try:
        with path.open("wb") as file:
            os.dup2(file.fileno(), 1)
        yield
    finally:
        os.dup2(original, 1)
        os.close(original)
