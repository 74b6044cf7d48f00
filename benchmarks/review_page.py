"""How long the household's page takes with thousands of visits, in headless Chromium.

The visits in VISITS_DIR are copied, with their features disturbed, until there are enough.
"""

import argparse
import os
import shutil
import subprocess
import sys
import tempfile
import time
import uuid
from collections.abc import Iterator
from contextlib import contextmanager
from datetime import UTC, datetime, timedelta
from pathlib import Path

import numpy as np
from msgspec.structs import replace
from playwright.sync_api import sync_playwright

from doorsight.publish.recording.visit_file import read_visit, visit_files

QUIET = ["--disable-background-networking", "--disable-component-update", "--disable-quic"]


def multiply(source: Path, target: Path, count: int) -> None:
    originals, rng = [read_visit(path) for path in visit_files(source)], np.random.default_rng(0)
    target.mkdir()
    for number in range(count):
        visit, ended = originals[number % len(originals)], datetime.now(UTC) - timedelta(minutes=number + 1)
        crops = []
        for crop in visit.crops:
            features = np.frombuffer(crop.features, "<f2")
            crops.append(
                replace(crop, features=(features + rng.normal(0, 0.01, len(features))).astype("<f2").tobytes())
            )
        copy = replace(visit, visit=uuid.uuid4().hex, time=ended.isoformat(), crops=crops)
        (target / f"{ended:%Y%m%dT%H%M%SZ}-{copy.visit}.visit").write_bytes(copy.encode())


@contextmanager
def timed(step: str) -> Iterator[None]:
    started_s = time.perf_counter()
    yield
    print(f"{step:28}{time.perf_counter() - started_s:6.2f} s")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("visits_dir", type=Path)
    parser.add_argument("people_dir", type=Path)
    parser.add_argument("--count", type=int, default=20_000)
    arguments = parser.parse_args()
    with tempfile.TemporaryDirectory() as folder, sync_playwright() as playwright:
        multiply(arguments.visits_dir, Path(folder, "visits"), arguments.count)
        shutil.copytree(arguments.people_dir, Path(folder, "people"))
        page = playwright.chromium.launch(executable_path=shutil.which("chromium"), args=QUIET).new_page()
        command = [Path(sys.executable).with_name("doorsight"), "review", "visits", "people", "--no-browser"]
        environment = os.environ | {"DOORSIGHT_CACHE": folder}
        with subprocess.Popen(command, cwd=folder, env=environment, stdout=subprocess.PIPE, text=True) as server:
            try:
                with timed("start"):
                    address = server.stdout.readline().split()[2]
                with timed("timeline, with pictures"):
                    page.goto(address)
                    page.locator(".visit img").first.evaluate("image => image.decode()")
                with timed("filter that finds nothing"):
                    page.get_by_label("Verdict").select_option("picture")
                    page.locator(".empty").wait_for()
                with timed("to review, with pictures"):
                    page.get_by_role("link", name="To review").click()
                    page.locator(".group img").first.evaluate("image => image.decode()")
                for step, key, done in [("name a group", "1", "saved"), ("undo", "u", "Undone")]:
                    with timed(step):
                        page.keyboard.press(key)
                        page.locator("#toast", has_text=done).wait_for()
                page.goto(f"{address}#timeline?door=back")
                page.locator(".empty").wait_for()
                with timed("a new visit appears"):
                    path = next(visit_files(arguments.visits_dir))
                    Path(folder, "visits", path.name).write_bytes(replace(read_visit(path), door="back").encode())
                    page.locator(".visit").wait_for()
                status = Path(f"/proc/{server.pid}/status").read_text()
                print(f"the server's peak memory: {int(status.partition('VmHWM:')[2].split()[0]) // 1024} MB")
            finally:
                server.terminate()


if __name__ == "__main__":
    main()
