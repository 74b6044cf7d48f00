"""`doorsight doctor`, the unit and the scripts."""

import os
import re
import subprocess
import sys
from contextlib import closing

import cv2
import numpy as np
import pytest

from doorsight import Gallery, Settings
from doorsight.service.health import DROP_REASONS
from doorsight.vision.engine import Engine
from doorsight_tools.diagnostics.doctor.aiming import best_shot
from doorsight_tools.diagnostics.doctor.checks import examine
from doorsight_tools.simulation.demo.broker import HOST, free_port
from fakes import picamera2
from rigs import any_broker, frames_of, program
from support import ROOT, doorsight

UNIT = ROOT / "systemd" / "doorsight@.service"


def test_every_reason_for_a_dropped_face_is_documented():
    text = (ROOT / "docs" / "troubleshooting.md").read_text()
    assert [reason for reason in DROP_REASONS if f"`{reason}`" not in text] == []


def test_the_unit_is_valid_and_confined(tmp_path):
    unit = tmp_path / "doorsight@front.service"
    unit.write_text(UNIT.read_text().replace("/opt/doorsight/venv/bin/doorsightd", "/bin/true"))
    subprocess.run([program("systemd-analyze"), "verify", "--recursive-errors=no", unit], check=True)
    subprocess.run([program("systemd-analyze"), "security", "--offline=true", "--threshold=30", unit], check=True)


def test_the_scripts_pass_shellcheck():
    scripts = ["systemd/install.sh", ".ci/run", *(ROOT / "tests" / "slow").glob("*.sh")]
    subprocess.run([program("shellcheck"), "-x", *scripts], cwd=ROOT, check=True)


def test_doctor_passes_a_good_door_and_saves_a_frame(scene, gallery, tmp_path):
    with any_broker(tmp_path) as port:
        arguments = ("--gallery", gallery, "--source", scene.clip, "--mqtt", f"mqtt://{HOST}:{port}")
        report = doorsight("doctor", *arguments, "--save", tmp_path / "aim.png").stdout
    assert {"settings", "gallery", "camera", "broker"} <= set(re.findall(r"(?m)^ok +(\w+)", report))
    assert cv2.imread(str(tmp_path / "aim.png")).shape == (360, 480, 3)


def test_doctor_reports_every_fault_in_one_run(tmp_path):
    broker = f"mqtt://me:secret@{HOST}:{free_port()}"
    result = doorsight("doctor", "--gallery", tmp_path / "none", "--source", 250, "--mqtt", broker, check=False)
    assert result.returncode == 1
    assert re.findall(r"(?m)^FAULT +(\w+) .*; ", result.stdout) == ["gallery", "camera", "broker"]
    assert "secret" not in result.stdout + result.stderr


def test_doctor_says_how_to_pause_the_service_that_holds_the_camera(gallery, tmp_path, monkeypatch):
    systemctl = tmp_path / "systemctl"
    systemctl.write_text("#!/bin/sh\necho doorsight@front.service loaded active running Doorsight\n")
    systemctl.chmod(0o755)
    monkeypatch.setenv("PATH", f"{tmp_path}:{os.environ['PATH']}")
    monkeypatch.setitem(sys.modules, "picamera2", picamera2)
    with closing(picamera2.Picamera2()):
        (finding,) = (finding for finding in examine(None, {"gallery": str(gallery)}, None) if finding.part == "camera")
    assert "the service holds the camera; pause it with `sudo systemctl stop doorsight@front`" in finding.text


@pytest.mark.parametrize(
    ("number", "gain", "advice"), [(39, 1, ""), (39, 0.25, "is dark"), (20, 1, "px wide"), (0, 1, "no face")]
)
def test_advice_on_size_and_light(scene, gallery, number, gain, advice):
    image = (frames_of(scene.clip)[number] * gain).astype(np.uint8)
    given = best_shot([image], Settings(), Engine(Gallery.load(gallery).engine).detector).advice()
    assert len(given) == bool(advice)
    assert advice in "".join(given)
