"""Runs the commands as a user would."""

import json
import os
import subprocess
import sys
from dataclasses import dataclass
from pathlib import Path

ROOT = Path(__file__).resolve().parents[1]
SHARED = ROOT.parent / "shared"
BIN = Path(sys.executable).parent


@dataclass(frozen=True)
class Scene:
    people: Path
    clip: Path
    passages: list


def run(program, *arguments, check=True, env=None, timeout=240, **options):
    command = [BIN / program, *map(str, arguments)]
    environment = os.environ | {key: str(value) for key, value in (env or {}).items()}
    result = subprocess.run(command, capture_output=True, encoding="utf-8", env=environment, timeout=timeout, **options)
    assert not check or result.returncode == 0, result.stderr
    return result


def doorsight(*arguments, **options):
    return run("doorsight", *arguments, **options)


def doorsightd(*arguments, **options):
    """The events that it printed."""
    return [json.loads(line) for line in run("doorsightd", *arguments, **options).stdout.splitlines()]


def error_of(program, *arguments, **options):
    """The one line of a command that must fail."""
    result = run(program, *arguments, check=False, **options)
    assert result.returncode != 0
    assert result.stdout == ""
    (line,) = result.stderr.splitlines()
    assert line.startswith("error: ")
    return line
