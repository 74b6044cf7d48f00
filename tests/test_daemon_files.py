import resource
import shutil
from collections import Counter
from datetime import datetime
from itertools import islice

import cv2
import pytest

from doorsight.capture.recorded import VideoFile
from doorsight_tools.simulation.demo.scene import film
from support import ROOT, doorsightd, error_of, run


def repeatable(events):
    """Without the clock and the random ids."""
    return [event | {"time": 0, "visit": 0, "company": [one["name"] for one in event["company"]]} for event in events]


@pytest.fixture(autouse=True)
def photographs_are_people(monkeypatch):
    monkeypatch.setenv("DOORSIGHT_PICTURE_CHECK", "false")


@pytest.mark.parametrize("engine", ["hybrid", "classic"])
def test_residents_are_named_and_strangers_are_not(scene, gallery_for, engine):
    events = doorsightd("--gallery", gallery_for(engine), "--source", scene.clip)
    named = [event["name"] for event in events if event["event_type"] == "recognized"]
    assert sorted(named) == sorted(passage.name for passage in scene.passages if passage.name)


def test_a_file_gives_the_contracts_events_and_the_same_on_every_run(scene, gallery):
    first, second = (doorsightd("--gallery", gallery, "--source", scene.clip, "--door", "back") for _ in range(2))
    assert repeatable(first) == repeatable(second)
    keys = {"event_type", "visit", "door", "name", "person", "confidence", "time", "offset_s", "seen_s", "box"}
    more = {"recognized": {"live"}, "unsure": {"reason"}, "left": {"verdict", "duration_s", "approached"}}
    assert all(event.keys() == keys | {"company"} | more.get(event["event_type"], set()) for event in first)
    assert {event["door"] for event in first} == {"back"}
    assert all(datetime.fromisoformat(event["time"]).tzinfo for event in first)
    assert Counter(event["visit"] for event in first) == {
        event["visit"]: 2 for event in first if event["event_type"] == "left"
    }


def test_a_folder_is_read_in_natural_order_and_its_open_visits_are_closed(scene, gallery, tmp_path):
    for number, frame in enumerate(islice(film(scene.passages), 15, 38)):
        cv2.imwrite(str(tmp_path / f"frame{number}.png"), frame)
    events = doorsightd("--gallery", gallery, "--source", tmp_path, "--fps", 8, "--frames")
    assert [event["offset_s"] for event in events if event["event_type"] == "left"] == [22 / 8] * 2
    widths = [event["box"][2] for event in events if event["event_type"] == "frame"]
    assert widths[-1] > 1.5 * widths[0]


def test_annotate_draws_the_verdicts_and_changes_no_output(scene, gallery, tmp_path):
    events = doorsightd("--gallery", gallery, "--source", scene.clip, "--annotate", tmp_path / "out.mp4")
    assert "frame" not in {event["event_type"] for event in events}
    named = next(event for event in events if event["event_type"] == "recognized")
    frames = [frame.image for frame in VideoFile(tmp_path / "out.mp4", 10).frames()]
    assert len(list(VideoFile(scene.clip, 10).frames())) - len(frames) in (0, 1)  # an empty door gets every other frame
    x, y, width, _ = named["box"]
    blue, green, red = frames[round(named["seen_s"] * 10)][y - 20 : y, x : x + width].mean((0, 1))
    assert green > max(blue, red) + 25


def test_the_example_in_the_library_page_runs(scene, gallery):
    example = (ROOT / "docs" / "library.md").read_text("utf-8").split("```")[1].removeprefix("python")
    output = run("python", "-c", example, gallery, scene.clip).stdout
    assert all(f"recognized {passage.name}" in output for passage in scene.passages if passage.name)


def test_what_is_recorded_or_drawn_changes_no_verdict(scene, gallery, tmp_path):
    def verdicts(*options):
        events = doorsightd("--gallery", gallery, "--source", scene.clip, *options, env={"HOME": tmp_path})
        return repeatable(event for event in events if event["event_type"] != "frame")

    kept = ("--frames", "--visits-dir", "~/visits", "--annotate", "~/out.mp4", "--log-level", "INFO")
    assert verdicts(*kept) == verdicts()
    assert list((tmp_path / "visits").glob("*.visit"))


def test_annotate_replaces_only_its_own_video_and_leaves_nothing_on_a_full_disk(scene, gallery_for, tmp_path):
    arguments = ("--gallery", gallery_for("classic"), "--source", scene.clip, "--fps", 1, "--annotate")
    holiday, link, video = shutil.copy(scene.clip, tmp_path / "holiday.mp4"), tmp_path / "link.mp4", tmp_path / "v.mp4"
    assert "would be overwritten" in error_of("doorsightd", *arguments, holiday)
    assert holiday.read_bytes() == scene.clip.read_bytes()
    assert "ends in .mp4" in error_of("doorsightd", *arguments, tmp_path / "out.txt")
    link.symlink_to(video)
    for path in (video, link):
        doorsightd(*arguments, path)
    before = video.read_bytes()

    def fill_the_disk():
        resource.setrlimit(resource.RLIMIT_FSIZE, (len(before) - 100,) * 2)

    result = run("doorsightd", *arguments, video, check=False, preexec_fn=fill_the_disk)
    assert result.returncode == 1
    assert result.stderr.splitlines()[-1].startswith(f"error: cannot write {video}")
    assert (video.read_bytes(), link.is_symlink()) == (before, True)
    assert set(tmp_path.iterdir()) == {holiday, link, video}


@pytest.mark.parametrize("module", ["click", "numpy", "onnxruntime"])
def test_ctrl_c_during_the_start_prints_no_traceback(scene, gallery, module):
    interrupt = f"lambda event, values: event == 'import' and values[0] == '{module}' and os.kill(os.getpid(), 2)"
    script = f"import os, sys; sys.addaudithook({interrupt}); from doorsight.service.cli import main; main()"
    result = run("python", "-c", script, "--gallery", gallery, "--source", scene.clip, check=False)
    assert (result.returncode, result.stderr) == (-2, "")


def test_no_file_of_the_users_is_overwritten_or_crashes_it(scene, gallery, tmp_path):
    clip = shutil.copy(scene.clip, tmp_path / "clip.mp4")
    assert "overwritten" in error_of("doorsightd", "--gallery", gallery, "--source", clip, "--annotate", clip)
    assert "overwritten" in error_of("doorsight", "build", scene.people, "-o", clip)
    assert "--report" in error_of("doorsight", "build", scene.people, "-o", tmp_path / "g", "--report", clip)
    assert clip.read_bytes() == scene.clip.read_bytes()
    assert doorsightd("--gallery", gallery, "--source", clip.rename(tmp_path / "caf\udce9.mp4"))
