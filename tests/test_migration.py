"""What the first release wrote still serves. The files are made by that release's own code, from the git history."""

import json
import subprocess
import sys

import pytest

from doorsight import Gallery
from doorsight.gallery.file import HEADER
from doorsight.publish.recording.visit_file import visit_files
from doorsight_tools.gallery.recorded.judging import Judge
from doorsight_tools.gallery.recorded.visits import VisitLoader
from support import ROOT, doorsightd

RELEASE = "6c76359"


@pytest.fixture(scope="module")
def released(tmp_path_factory):
    """Runs one of the release's two commands."""
    folder = tmp_path_factory.mktemp("release")
    archive = subprocess.run(["git", "-C", ROOT, "archive", RELEASE, "edge", "tools", "models"], capture_output=True)
    if archive.returncode:
        pytest.skip("needs the git history of the first release")
    subprocess.run(["tar", "-x", "-C", folder], input=archive.stdout, check=True)
    for old, new in [
        ("edge/doorsight", "doorsight"),
        ("tools/doorsight_tools", "doorsight_tools"),
        ("models", "doorsight_models"),
    ]:
        (folder / old).rename(folder / new)

    def run(package, *arguments):
        command = [sys.executable, "-c", f"from {package}.cli import main; main()", *map(str, arguments)]
        return subprocess.run(command, cwd=folder, check=True, stdout=subprocess.PIPE).stdout

    return run


def names(events):
    return [event["name"] for event in events if event["event_type"] == "recognized"]


@pytest.mark.parametrize("engine", ["hybrid", "classic"])
def test_a_gallery_and_visits_of_format_1_name_the_same_people(released, scene, gallery_for, tmp_path, engine):
    old, visits = tmp_path / "old.gallery", tmp_path / "visits"
    released("doorsight_tools", "build", scene.people, "-o", old, "--engine", engine)
    lines = released("doorsight", "--gallery", old, "--source", scene.clip, "--visits-dir", visits).splitlines()
    then = names(map(json.loads, lines))
    assert HEADER.unpack(old.read_bytes()[: HEADER.size])[1] == 1
    assert len(then) >= 3

    now = names(doorsightd("--gallery", old, "--source", scene.clip, "--no-picture-check"))
    assert set(then) <= set(now) <= {passage.name for passage in scene.passages}
    migrated, rebuilt = Gallery.load(old), Gallery.load(gallery_for(engine))
    assert [(one.name, one.id) for one in migrated.people] == [(one.name, one.id) for one in rebuilt.people]
    migrated.save(tmp_path / "new.gallery")

    loaded = list(map(VisitLoader(rebuilt.engine).load, visit_files(visits)))
    for gallery in (Gallery.load(tmp_path / "new.gallery"), rebuilt):
        assert {Judge(gallery).name_for(visit) for visit in loaded if visit.record.name} == set(then)
