"""The age cap under a clock that is wrong."""

import os
import uuid

import pytest

from doorsight.publish.recording import store
from doorsight.publish.recording.store import VisitStore

DAY_S, TODAY_S = 86400, 1.8e9


class Door:
    def __init__(self, folder):
        self.folder, self.wall_s, self.running_s = folder, TODAY_S, 0.0

    def time(self):
        return self.wall_s

    def monotonic(self):
        return self.running_s

    def visit(self, day):
        path = self.folder / f"20270101T000000Z-{uuid.uuid4().hex}.visit"
        path.write_bytes(b"visit")
        os.utime(path, (TODAY_S + day * DAY_S,) * 2)
        return path

    def start(self, day):
        self.wall_s, self.store = TODAY_S + day * DAY_S, VisitStore(self.folder, 1e6, 14 * DAY_S)
        self.store.sweep_if_due()

    def run(self, days):
        for _ in range(round(days * 12)):
            self.wall_s, self.running_s = self.wall_s + DAY_S / 12, self.running_s + DAY_S / 12
            self.store.sweep_if_due()


@pytest.fixture
def door(tmp_path, monkeypatch):
    monkeypatch.setattr(store, "time", door := Door(tmp_path))
    return door


def test_a_clock_a_year_ahead_deletes_nothing_and_its_visits_still_expire(door):
    old, young = door.visit(-10), door.visit(-1)
    door.start(365)
    misdated = door.visit(365)
    door.start(365.5)
    door.start(1)
    assert set(door.folder.iterdir()) == {old, young, misdated}
    door.run(4)
    assert set(door.folder.iterdir()) == {young, misdated}
    door.run(10.5)
    assert not list(door.folder.iterdir())


def test_a_start_in_1970_shortens_no_visits_life(door):
    visit = door.visit(-1)
    door.start(-TODAY_S / DAY_S)
    door.start(0)
    door.run(12)
    assert visit.exists()


def test_visits_expire_after_a_holiday_and_in_the_end_after_a_year_in_a_drawer(door):
    door.visit(-1)
    door.start(21)
    assert not list(door.folder.iterdir())
    door.visit(21)
    for day in range(400, 416):
        door.start(day)
    assert not list(door.folder.iterdir())


@pytest.mark.parametrize(("other", "mode"), [(None, 0o700), ("notes.txt", 0o755)])
def test_a_folder_with_the_users_own_files_keeps_its_mode(door, other, mode):
    door.folder.chmod(0o755)
    if other:
        (door.folder / other).touch()
    door.start(0)
    assert door.folder.stat().st_mode & 0o777 == mode
