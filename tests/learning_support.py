"""What the tests of learning from the door share."""

import subprocess
import sys
import time
from functools import cache
from pathlib import Path

from doorsight.publish.recording.visit_file import read_visit, visit_files
from doorsight.service.command import TOOLS_EXTRA
from support import doorsightd

WITHOUT_TOOLS = f"""#!{sys.executable}
import sys
sys.modules.update(dict.fromkeys({sorted(TOOLS_EXTRA)}))
from doorsight_tools.cli import main
main()
"""


def base_install(folder: Path) -> Path:
    """A `doorsight` command that cannot import anything of the tools extra."""
    program = folder / "doorsight"
    program.write_text(WITHOUT_TOOLS)
    program.chmod(0o755)
    return program


@cache
def recorded(gallery: Path, clip: Path) -> tuple[Path, list[dict]]:
    """The folder that the daemon recorded the clip's visits in, and its events. Copy it before changing it."""
    folder = gallery.parent / "recorded"
    return folder, doorsightd("--gallery", gallery, "--source", clip, "--visits-dir", folder / "front")


def visits_in(folder: Path) -> dict:
    return {path: read_visit(path) for path in visit_files(folder) if path.stat().st_size}


def contents(folder: Path) -> dict:
    return {path.relative_to(folder): path.is_file() and path.read_bytes() for path in folder.rglob("*")}


def eventually(condition, timeout_s=60):
    deadline_s = time.monotonic() + timeout_s
    while not condition():
        assert time.monotonic() < deadline_s
        time.sleep(0.05)


def stop(process: subprocess.Popen) -> None:
    process.kill()
    process.communicate()
