import errno
import os
import shutil
import threading
import time
import uuid
from contextlib import closing

import msgspec
import pytest

from doorsight import Doorway, Gallery
from doorsight.capture.sources import open_source
from doorsight.errors import DoorsightError
from doorsight.publish.recording import recorder as recording
from doorsight.publish.recording import store
from doorsight.publish.recording.recorder import VisitRecorder
from doorsight.publish.recording.visit_file import read_visit
from doorsight.settings import Settings
from learning_support import eventually, recorded, visits_in

FORMAT_1 = {
    "format": 1,
    "visit": "0" * 32,
    "door": "front",
    "time": "2027-01-02T08:15:03.120+01:00",
    "seen_s": 12.3,
    "box": [212, 140, 58, 75],
    "verdict": "recognized",
    "name": "Zoë",
    "reason": None,
    "nearest": [{"name": "Zoë", "score": 6.5}],
    "nearest_probability": 0.99,
    "measured_by": "a",
    "crops": [{"jpeg": b"\xff\xd8", "quality": 0.8, "label": "Zoë", "features": b"\x00\x3c"}],
}


@pytest.fixture(scope="module")
def ended(scene, gallery):
    ended_visits = []
    doorway = Doorway(
        Gallery.load(gallery), Settings(picture_check=False, cooldown_s=0), on_visit_end=ended_visits.append
    )
    with closing(open_source(Settings(source=str(scene.clip)))) as source:
        frames = source.frames()
        while not ended_visits:
            frame = next(frames)
            doorway.process(frame.image, frame.time_s)
    return ended_visits[0]


def record(folder, ended, count=1, **settings):
    recorder = VisitRecorder(Settings(visits_dir=str(folder), **settings))
    for _ in range(count):
        ended.visit.id = uuid.uuid4().hex
        recorder.record(ended)
    recorder.close()
    eventually(lambda: all(thread.name != "recorder" for thread in threading.enumerate()))


def test_each_visit_is_kept_with_its_verdict_and_for_its_user_alone(scene, gallery):
    folder, events = recorded(gallery, scene.clip)
    visits = visits_in(folder)
    assert {visit.visit: visit.name for visit in visits.values()} == {
        event["visit"]: event["name"] for event in events if event["event_type"] == "left"
    }
    named = [visit for visit in visits.values() if visit.name]
    assert named
    assert all(visit.nearest[0].name == visit.name for visit in named)
    assert (folder / "front").stat().st_mode & 0o777 == 0o700
    assert {path.stat().st_mode & 0o777 for path in visits} == {0o600}


def test_format_1_still_opens_and_a_newer_one_is_named(tmp_path):
    path = tmp_path / "visit"
    path.write_bytes(msgspec.msgpack.encode(FORMAT_1 | {"added_later": 1}))
    assert msgspec.msgpack.decode(read_visit(path).encode()) == FORMAT_1
    path.write_bytes(msgspec.msgpack.encode({"format": 2}))
    with pytest.raises(DoorsightError, match=r"newer format 2.*upgrade"):
        read_visit(path)
    path.write_bytes(msgspec.msgpack.encode(FORMAT_1)[:-5])
    with pytest.raises(DoorsightError, match="damaged"):
        read_visit(path)


def test_the_size_cap_deletes_the_oldest_and_no_other_file(tmp_path, ended):
    tmp_path.chmod(0o755)
    (tmp_path / "notes.visit").write_text("mine")
    os.utime(tmp_path / "notes.visit", (0, 0))
    record(tmp_path, ended)
    (oldest,) = visits_in(tmp_path)
    for _ in range(6):
        record(tmp_path, ended, 50, visits_max_mb=1)
    assert 0.5e6 < sum(path.stat().st_size for path in visits_in(tmp_path)) <= 1e6
    assert not oldest.exists()
    assert ended.visit.id in {visit.visit for visit in visits_in(tmp_path).values()}
    assert (tmp_path / "notes.visit").read_text() == "mine"
    assert tmp_path.stat().st_mode & 0o777 == 0o755


def test_a_visit_expires_while_nobody_comes(tmp_path, ended):
    record(tmp_path, ended, 2)
    old, young = visits_in(tmp_path)
    half_written = shutil.copy(young, tmp_path / f".{young.name}.x1.part")
    os.utime(old, (time.time() - 86399,) * 2)
    with closing(VisitRecorder(Settings(visits_dir=str(tmp_path), visits_max_days=1))):
        eventually(lambda: not old.exists())
    assert young.exists()
    assert not half_written.exists()


def test_a_full_disk_is_logged_once_and_recording_resumes(tmp_path, ended, monkeypatch, caplog):
    write, failures = store.write_atomically, [OSError(errno.ENOSPC, "No space left on device")] * 3

    def write_once_there_is_room(path, data):
        if failures:
            raise failures.pop()
        write(path, data)

    monkeypatch.setattr(store, "write_atomically", write_once_there_is_room)
    record(tmp_path, ended, 5)
    assert caplog.text.count("No space left") == 1
    assert len(visits_in(tmp_path)) == 2


def test_the_last_of_the_disk_is_left_free(tmp_path, ended, monkeypatch, caplog):
    monkeypatch.setattr(store, "SPARE_BYTES", shutil.disk_usage(tmp_path).total + 1)
    record(tmp_path, ended)
    assert "nearly full" in caplog.text
    assert not visits_in(tmp_path)


def test_a_folder_that_cannot_be_made_is_only_a_warning(tmp_path, ended, caplog):
    (tmp_path / "file").touch()
    record(tmp_path / "file" / "visits", ended, 2)
    assert caplog.text.count("cannot record visits") == 1


def test_a_stalled_disk_holds_up_no_frame_and_fills_no_memory(tmp_path, ended, monkeypatch, caplog):
    freed, written = threading.Event(), []
    monkeypatch.setattr(store, "write_atomically", lambda path, _: written.append(freed.wait(60)))
    with closing(VisitRecorder(Settings(visits_dir=str(tmp_path)))) as recorder:
        for _ in range(3 * recording.MOST_WAITING):
            recorder.record(ended)
        freed.set()
    assert all(written)
    assert 0 < len(written) <= recording.MOST_WAITING + 1
    assert "does not keep up" in caplog.text
