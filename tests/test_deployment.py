"""The unit and the scripts."""

import subprocess

from doorsight.service.health import DROP_REASONS
from rigs import program
from support import ROOT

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
