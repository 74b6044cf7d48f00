"""Scenarios at the door, through the library's API."""

import shutil
from dataclasses import replace

import cv2
import numpy as np
import pytest

from doorsight import DoorsightError, Doorway, Gallery, Settings
from doorsight.vision.faces import Box
from doorsight_tools.simulation.demo.orl import orl_photographs
from doorsight_tools.simulation.demo.scene import RESIDENTS, draw_person, hallway
from doorsight_tools.simulation.rendering import Sensor
from support import doorsight

ORL = list(orl_photographs().values())
ADA, BEN, STRANGER, OTHER_STRANGER = (cv2.imread(str(ORL[person][1])) for person in (0, 1, 9, 11))


def at(x, width=60, y=140):
    return Box.around(x, y, width, 1.28 * width)


def film(seconds, cast, fps=10, camera=lambda t: Sensor()):
    """`cast` gives each (photograph, box) at a time, the farthest first."""
    rng, empty = np.random.default_rng(0), hallway()
    for number in range(round(seconds * fps)):
        scene = empty.copy()
        for photo, box in cast(number / fps):
            draw_person(scene, photo, box)
        yield camera(number / fps).expose(scene, rng), number / fps


def watch(gallery, clip, **settings):
    doorway = Doorway(Gallery.load(gallery), Settings(**{"picture_check": False} | settings))
    return [event for frame, time_s in clip for event in doorway.process(frame, time_s)] + doorway.flush()


def story(events):
    return [event.name if event.event_type == "recognized" else event.event_type for event in events]


def walks(photo, start_s, end_s, x=lambda t: 150 + 50 * t):
    return lambda t: [(photo, at(x(t - start_s)))] if start_s <= t < end_s else []


@pytest.mark.parametrize("fps", [3, 10, 30])
def test_a_walker_is_named_at_once_and_leaves_after_the_cooldown(gallery, fps):
    named, left = watch(gallery, film(5, walks(ADA, 0.5, 2.5), fps), cooldown_s=1)
    assert story([named, left]) == ["Ada", "left"]
    assert named.offset_s <= 1.5
    assert (left.visit, left.name, left.person) == (named.visit, "Ada", named.person)
    assert 2 <= left.seen_s < 2.5
    assert 4 <= left.offset_s <= 4.7


@pytest.mark.parametrize(("engine", "speed"), [("hybrid", 100), ("hybrid", 85), ("hybrid", 130), ("classic", 100)])
def test_a_poster_gives_no_events_whatever_the_light_does_or_whoever_passes(gallery_for, engine, speed):
    def cast(t):
        return [(ADA, at(240)), *walks(BEN, 4, 4 + 400 / speed, lambda t: 40 + speed * t)(t)]

    def light(t):
        return Sensor(gain=0.3 if 9 < t < 11 else 0.9 + 0.2 * np.sin(2 * t), noise=4)

    events = watch(gallery_for(engine), film(14, cast, camera=light))
    assert story(events) == ["Ben", "left"]
    assert events[-1].seen_s < 9


@pytest.mark.parametrize(("speed", "width", "y"), [(75, 90, 135), (173, 72, 81), (135, 106, 114), (148, 61, 156)])
def test_a_poster_gives_no_events_when_somebody_covers_it_just_after_start_up(gallery, speed, width, y):
    events = watch(gallery, film(400 / speed, lambda t: [(ADA, at(240)), (BEN, at(40 + speed * t, width, y))]))
    assert story(events) == ["Ben", "left"]


def test_a_poster_gives_no_events_when_the_camera_shakes(gallery):
    shifts = np.random.default_rng(1).uniform(-2.5, 2.5, (60, 2))
    frames = (
        (cv2.warpAffine(frame, np.column_stack([np.eye(2), shift]), (480, 360), borderMode=cv2.BORDER_REPLICATE), t)
        for (frame, t), shift in zip(film(6, lambda t: [(ADA, at(240))]), shifts, strict=True)
    )
    assert watch(gallery, frames) == []


@pytest.mark.parametrize("still_s", [0, 4])
def test_a_living_person_who_is_there_at_start_up_is_a_visit(gallery, still_s):
    events = watch(gallery, film(still_s + 3, lambda t: [(ADA, at(240 + 2.5 * np.sin(2 * max(0, t - still_s))))]))
    assert story(events) == ["Ada", "left"]


def test_a_flicker_is_no_visit(gallery):
    assert watch(gallery, film(3, walks(STRANGER, 1, 1.15))) == []


def test_a_stranger_who_walks_up_and_stands_still_is_one_visit_flagged_within_two_seconds(gallery):
    events = watch(gallery, film(25, walks(STRANGER, 1, 24, lambda t: 200 + 60 * min(t, 0.5))))
    assert story(events) == ["stranger", "waiting", "left"]
    assert events[0].offset_s <= 3
    assert events[2].seen_s > 23.5


@pytest.mark.parametrize(("away_s", "cooldown_s", "arrivals"), [(3, 10, 1), (3, 2, 2), (11, 10, 2)])
def test_a_resident_who_is_back_within_the_cooldown_is_not_announced_again(gallery, away_s, cooldown_s, arrivals):
    first, second = walks(ADA, 0, 1.5), walks(ADA, 1.5 + away_s, 3 + away_s)
    events = watch(gallery, film(away_s + 4, lambda t: first(t) + second(t)), cooldown_s=cooldown_s)
    assert sorted(story(events)) == sorted(["Ada", "left"] * arrivals)


@pytest.mark.parametrize(("photo", "verdict"), [(ADA, "Ada"), (STRANGER, "stranger")])
def test_a_reflection_is_neither_an_arrival_nor_a_stranger(gallery, photo, verdict):
    reflection = cv2.GaussianBlur(photo[:, ::-1] // 3 + 60, (0, 0), 2)
    events = watch(gallery, film(3, lambda t: [(reflection, at(130 - 20 * t, 40)), (photo, at(280 + 30 * t))]))
    assert story(events) == [verdict, "left"]
    assert events[0].box[0] > 220


@pytest.mark.parametrize("speed", [45, 110])
def test_people_who_cross_keep_their_own_visits(gallery, speed):
    def cast(t):
        return [(ADA, at(90 + speed * t, 50)), (STRANGER, at(390 - speed * t, 66, y=150))]

    events = watch(gallery, film(300 / speed, cast))
    assert sorted(story(events)) == ["Ada", "left", "left", "stranger"]
    assert {event.name: event.box[0] > 240 for event in events if event.event_type == "left"} == {
        "Ada": True,
        None: False,
    }


@pytest.mark.parametrize(
    ("engine", "resident", "stranger", "width"),
    [
        ("hybrid", 0, 9, 60),
        ("hybrid", 3, 10, 60),
        ("hybrid", 0, 9, 30),
        ("hybrid", 4, 12, 30),
        ("classic", 0, 9, 60),
        ("classic", 1, 11, 60),
    ],
)
def test_a_track_that_jumps_to_another_person_does_not_carry_the_name_over(
    gallery_for, engine, resident, stranger, width
):
    first, second = (cv2.imread(str(ORL[person][1])) for person in (resident, stranger))
    events = watch(
        gallery_for(engine), film(6, lambda t: [(first if t < 2 else second, at(150 + width / 2 * t, width))])
    )
    named, other, left, _ = events
    assert (named.name, other.name, left.visit) == (RESIDENTS[resident], None, named.visit)
    assert other.visit != named.visit
    assert left.seen_s < other.seen_s


@pytest.mark.parametrize(("photo", "verdict", "width"), [(ADA, "Ada", 300), (STRANGER, "stranger", 260)])
def test_a_face_that_is_first_seen_close_is_a_visit(gallery, photo, verdict, width):
    events = watch(gallery, film(4, lambda t: [(photo, at(240 + 12 * np.sin(2 * t), width, y=175))]))
    assert story(events) == [verdict, "left"]


def test_another_face_in_a_tracks_last_frames_is_a_flicker(gallery):
    events = watch(gallery, film(2.4, lambda t: [(ADA if t < 2 else STRANGER, at(150 + 30 * t))]))
    assert story(events) == ["Ada", "left"]


def test_an_unsure_visit_does_not_silence_the_stranger_who_then_comes_close(gallery):
    def cast(t):
        return [(STRANGER, at(150 + 15 * t, 14 if t < 1.5 else 70))] if not 1.5 <= t < 4 else []

    assert story(watch(gallery, film(8, cast))) in (
        ["unsure", "stranger", "left"],
        ["unsure", "stranger", "left", "left"],
    )


def test_the_cooldown_runs_from_when_even_part_of_the_face_was_last_in_view(gallery):
    def cast(t):
        return [] if 14 < t < 15.6 else [(ADA, at(240 + 8 * np.sin(t), 80, y=max(25, 140 - 80 * t) if t < 15 else 140))]

    assert story(watch(gallery, film(17, cast, fps=5))) == ["Ada", "waiting", "left"]


def test_frames_more_than_a_second_apart_still_make_a_visit(gallery):
    assert story(watch(gallery, film(6, walks(ADA, 0, 6, lambda t: 150 + 20 * t), fps=0.95))) == ["Ada", "left"]


def test_the_library_checks_its_settings(gallery):
    with pytest.raises(DoorsightError, match="false_name_rate"):
        watch(gallery, [], false_name_rate=0)


def test_a_face_that_comes_to_fill_the_frame_stays_tracked(gallery):
    events = watch(gallery, film(5, lambda t: [(ADA, at(240, 50 * 1.5**t, y=170))]))
    assert story(events) == ["Ada", "left"]
    assert events[1].box[2] > 260


def test_a_slow_walker_does_not_slip_under_the_gate(gallery):
    events = watch(gallery, film(16, lambda t: [(ADA, at(-40 + 6 * t, 50))], fps=5), waiting_s=60)
    assert story(events) == ["Ada", "left"]


@pytest.mark.parametrize(("gain", "width"), [(0.3, 40), (0.15, 30), (0.12, 50), (1, 15)])
def test_a_poor_view_of_a_resident_gets_the_right_name_or_unsure(gallery, gain, width):
    def cast(t):
        return [(ADA, at(150 + 20 * t, width)), (BEN, at(300 + 20 * t, width))]

    events = watch(gallery, film(3, cast, camera=lambda t: Sensor(gain=gain, noise=4, grey=True)))
    assert events
    for event in events:
        assert event.event_type != "stranger"
        assert event.name in (None, "Ada" if event.box[0] < 240 else "Ben")
        assert (event.reason in ("too_dark", "too_small", "blurred")) == (event.event_type == "unsure")


def test_a_face_in_the_strangers_folder_is_never_named_and_residents_still_are(scene, tmp_path):
    people = shutil.copytree(scene.people, tmp_path / "people")
    twin = cv2.addWeighted(ADA, 0.75, STRANGER, 0.25, 0)
    ada = cv2.imread(str(ORL[0][7]))
    stories = []
    for _ in range(2):
        doorsight("build", people, "-o", tmp_path / "g")
        stories.append([story(watch(tmp_path / "g", film(2.5, walks(photo, 0, 2.5))))[0] for photo in (twin, ada)])
        (people / "_strangers").mkdir(exist_ok=True)
        cv2.imwrite(str(people / "_strangers" / "twin.png"), twin)
    assert stories[0] == ["Ada", "Ada"]
    assert stories[1] in (["stranger", "Ada"], ["unsure", "Ada"])


def test_a_new_resolution_or_gallery_ends_the_visit_and_keeps_the_cooldown(gallery, gallery_for):
    doorway, events = Doorway(Gallery.load(gallery), Settings(picture_check=False)), []
    for frame, time_s in film(4.5, walks(ADA, 0, 4.5)):
        events += doorway.process(cv2.resize(frame, (720, 540)) if time_s > 1.5 else frame, time_s)
        if time_s == 3:
            events += doorway.swap(Gallery.load(gallery_for("classic")))
    assert story(events + doorway.flush()) == ["Ada", "left"]
    assert doorway.dropped["repeat"] == 2


def test_frame_labels_come_for_each_sighting_and_can_be_discarded(gallery):
    events = watch(gallery, film(2, lambda t: [(ADA, at(120 + 20 * t)), (STRANGER, at(340 + 20 * t))]), frames=True)
    ada, stranger = (
        [e for e in events if e.event_type == "frame" and (e.box[0] < 240) == left] for left in (True, False)
    )
    assert len(ada) >= 16
    assert {(event.name, event.discarded) for event in ada} == {("Ada", False)}
    assert all(event.discarded for event in stranger)


@pytest.mark.parametrize(
    ("frame", "time_s", "cause"),
    [
        (None, 2, "uint8"),
        (np.zeros((9, 9, 3)), 2, "uint8"),
        (np.zeros((9, 9, 4), "u1"), 2, "shape"),
        (ADA, 0, "monotonic"),
    ],
)
def test_the_library_refuses_bad_input_and_takes_grey_and_tiny_frames(gallery_for, frame, time_s, cause):
    doorway = Doorway(Gallery.load(gallery_for("classic")))
    assert doorway.process(ADA[..., 0], 1) == doorway.process(ADA[:1, :3], 1) == []
    with pytest.raises(DoorsightError, match=cause):
        doorway.process(frame, time_s)


def test_a_gallery_that_does_not_load_changes_nothing(gallery):
    doorway, events = Doorway(Gallery.load(gallery), Settings(picture_check=False)), []
    for frame, time_s in film(2, walks(ADA, 0, 2)):
        events += doorway.process(frame, time_s)
    with pytest.raises(DoorsightError, match="do not load"):
        doorway.swap(replace(Gallery.load(gallery), frame_rbf=b"no network"))
    with pytest.raises(DoorsightError, match=r"Gallery\.load"):
        doorway.swap(gallery)
    assert story(events + doorway.flush()) == ["Ada", "left"]


def test_two_cameras_make_one_visit_of_each_person(gallery):
    doorway, events = Doorway(Gallery.load(gallery), Settings(picture_check=False)), []
    side = film(3, lambda t: [(ADA[:, ::-1], at(100 + 30 * t, 44)), (BEN, at(380 - 20 * t))])
    for (front_frame, time_s), (side_frame, _) in zip(film(3, walks(ADA, 0, 3)), side, strict=True):
        events += doorway.process(front_frame, time_s) + doorway.process(side_frame, time_s, camera=1)
    assert sorted(one.name for one in doorway.present) == ["Ada", "Ben"]
    assert doorway.flush(camera=1) == []
    events += doorway.flush()
    assert sorted(story(events)) == ["Ada", "Ben", "left", "left"]
    assert {event.camera for event in events if event.name == "Ben"} == {1}


def held(photo):
    """A print with a white border, in an unsteady hand."""
    card = cv2.copyMakeBorder(cv2.resize(photo, (84, 102)), 14, 10, 8, 8, cv2.BORDER_CONSTANT, value=(240, 240, 240))
    for number, (frame, time_s) in enumerate(film(3, lambda t: [])):
        x, y = 170 + round(14 * np.sin(number / 2)), 90 + round(9 * np.cos(number / 3))
        frame[y : y + card.shape[0], x : x + card.shape[1]] = card
        yield frame, time_s


@pytest.mark.parametrize("engine", ["hybrid", "classic"])
def test_a_held_print_gets_no_name_even_without_the_network(gallery_for, engine):
    assert story(watch(gallery_for(engine), held(ADA))) == ["Ada", "left"]
    refused, left = watch(gallery_for(engine), held(ADA), picture_check=True)
    assert (refused.event_type, refused.reason, refused.name, left.name) == ("unsure", "picture", None, None)


def test_identify_names_the_faces_of_one_picture(gallery):
    (picture, _), doorway = (
        next(film(1, lambda t: [(STRANGER, at(330, 64)), (ADA, at(130, 80))])),
        Doorway(Gallery.load(gallery)),
    )
    ada, stranger = doorway.identify(picture)
    assert (ada.verdict, ada.name, stranger.verdict, stranger.name) == ("recognized", "Ada", "stranger", None)
    assert Box(*ada.box).overlap(at(130, 80)) > 0.5
    assert doorway.identify(hallway()) == doorway.flush() == []
