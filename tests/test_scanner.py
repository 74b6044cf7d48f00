"""From frames to tracks: who is followed, and what counts as scenery."""

import math
from collections import Counter
from dataclasses import dataclass, field

import cv2
import numpy as np
import pytest

from doorsight.base.images import grey
from doorsight.base.picture import Picture
from doorsight.vision import crops
from doorsight.vision.detection.cascade import ViolaJones
from doorsight.vision.detection.roll import faces_in
from doorsight.vision.detection.yunet import YuNet
from doorsight.vision.faces import Box
from doorsight.vision.tracking.scanner import MOST_TRACKS, Scanner
from doorsight_tools.models import pretrained
from doorsight_tools.simulation.demo.orl import orl_photographs
from doorsight_tools.simulation.demo.scene import ORL_FACE, draw_person, hallway
from doorsight_tools.simulation.rendering import paint

FACES = [cv2.imread(str(album[1])) for album in orl_photographs().values()]
ADA, BEN = FACES[:2]
GRAIN = np.random.default_rng(0).normal(0, 2, (400, 520, 1)).repeat(3, 2).astype(np.int16)
ENGINES = ["hybrid", "classic"]


@pytest.fixture(scope="module")
def detectors(models):
    return {
        "hybrid": YuNet(pretrained.engine_parts("hybrid", "gabor", models).yunet),
        "classic": ViolaJones(pretrained.engine_parts("classic").landmark_steps),
    }


def at(x, width=60, y=140):
    return Box.around(x, y, width, 1.28 * width)


def scene(*people, posters=()):
    image = hallway()
    for photo, box in posters:
        paint(image, photo, ORL_FACE, box)
    for photo, box in people:
        draw_person(image, photo, box)
    return image


def through(image, dx=0, dy=0, roll=0, centre=(240, 180)):
    """As a camera that is moved or turned would see it. The picture leans clockwise by `roll` degrees."""
    transform = cv2.getRotationMatrix2D(centre, -roll, 1) + np.array([[0, 0, dx], [0, 0, dy]])
    return cv2.warpAffine(image, transform, image.shape[1::-1], borderMode=cv2.BORDER_REFLECT)


@dataclass
class Watched:
    scanner: Scanner
    dropped: Counter
    sightings: dict = field(default_factory=dict)
    moved_s: dict = field(default_factory=dict)
    ended_s: dict = field(default_factory=dict)
    regained_s: list = field(default_factory=list)


def watch(detector, seconds, image_at, fps=10, settled=False, noisy=True):
    dropped, rng = Counter(), np.random.default_rng(0)
    watched = Watched(Scanner(detector, dropped), dropped)
    for time_s in (np.arange(round(seconds * fps)) / fps).tolist():
        frame = image_at(time_s)
        if noisy:
            y, x = rng.integers(40, size=2)
            frame = cv2.add(frame, GRAIN[y : y + 360, x : x + 480], dtype=cv2.CV_8U)
        scan = watched.scanner.scan(frame, time_s, list(watched.moved_s) if settled else ())
        watched.ended_s |= dict.fromkeys(scan.ended, time_s)
        for track, sighting in scan.seen.items():
            watched.sightings.setdefault(track, []).append(sighting)
            watched.regained_s += [time_s] * track.regained
            if track.moved:
                watched.moved_s.setdefault(track, time_s)
    return watched


class Counted:
    def __init__(self, detector):
        self.detector, self.follows = detector, 0

    def follow(self, *arguments):
        self.follows += 1
        return self.detector.follow(*arguments)

    def __getattr__(self, name):
        return getattr(self.detector, name)


@pytest.mark.parametrize("fps", [1, 2, 10, 30])
def test_a_walker_is_one_track_that_has_moved_by_the_second_frame_or_a_third_of_a_second(detectors, fps):
    def image_at(t):
        width = 1 / (1 / 22 - 0.0148 * t)
        return scene((ADA, at(150 + 1.5 * width, width, 90 + width))) if t < 2.2 else scene()

    watched = watch(detectors["hybrid"], 5, image_at, fps)
    ((track, moved_s),) = watched.moved_s.items()
    assert moved_s <= max(1 / fps, 0.34)
    assert len(watched.sightings[track]) == math.ceil(2.2 * fps)
    assert 3 <= watched.ended_s[track] <= 4


@pytest.mark.parametrize("engine", ENGINES)
@pytest.mark.parametrize(("pixels", "over_s"), [(3, 0.01), (3, 0.4), (8, 0.3), (16, 0.01)])
def test_a_portrait_that_is_shifted_once_stays_scenery(detectors, engine, pixels, over_s):
    def image_at(t):
        return scene(posters=[(ADA, at(240 + pixels * np.clip((t - 3) / over_s, 0, 1)))])

    watched = watch(detectors[engine], 8, image_at)
    assert watched.sightings
    assert (watched.moved_s, watched.scanner.tracks) == ({}, [])


@pytest.mark.parametrize("engine", ENGINES)
@pytest.mark.parametrize(("speed", "fps", "dy"), [(8, 10, 0), (60, 10, 0.2), (200, 10, 0), (60, 2, 0), (50, 1, 0.1)])
def test_a_pan_past_a_poster_moves_nobody(detectors, engine, speed, fps, dy):
    wall = np.hstack([scene(posters=[(ADA, at(240))]), scene(posters=[(BEN, at(150, 44))])])

    def image_at(t):
        x = min(speed * max(0, t - 2.5), 400)
        return crops.window(wall, Box(x, dy * x, 480, 360), (480, 360))

    watched = watch(detectors[engine], 9, image_at, fps)
    assert watched.sightings
    assert watched.moved_s == {}


@pytest.mark.parametrize("engine", ENGINES)
@pytest.mark.parametrize("start_s", [0.5, 3])
def test_a_switch_to_infrared_with_a_flashing_exposure_moves_nobody(detectors, engine, start_s):
    day = scene(posters=[(ADA, at(240)), (BEN, at(400, 36, 220))])
    lamp = np.exp(-(((np.indices((360, 480)).T - (180, 240)) / 300) ** 2).sum(2)).T[..., None]
    infrared = through(cv2.GaussianBlur(day[..., [2, 2, 2]], (0, 0), 1.1), 1.5, -1) ** 0.8 * 3.3 * lamp
    gains = [0.05, 0.1, 3, 2.5, 0.3, 1.8, 0.6, 1.4, 0.8, 1.15, 1]

    def image_at(t):
        step = round((t - start_s) % 6 * 10)
        image = infrared if start_s <= t < start_s + 6 else day
        return cv2.convertScaleAbs(image, alpha=gains[min(step, len(gains) - 1)])

    watched = watch(detectors[engine], start_s + 10, image_at)
    assert watched.sightings
    assert watched.moved_s == {}


def test_a_shaking_camera_moves_no_poster_and_hides_no_walker(detectors):
    shifts = np.random.default_rng(1).uniform(-2.5, 2.5, (90, 2))

    def image_at(t):
        people = [(BEN, at(30 * t - 60, 50, 160))] if t > 5 else []
        return through(scene(*people, posters=[(ADA, at(330))]), *shifts[round(10 * t)])

    ((track, moved_s),) = watch(detectors["hybrid"], 7, image_at).moved_s.items()
    assert track.box.x < 200
    assert moved_s < 6


@pytest.mark.parametrize("engine", ENGINES)
@pytest.mark.parametrize(
    ("start_s", "speed", "width", "y"),
    [(3, 100, 60, 140), (3, 130, 70, 130), (0, 75, 90, 135), (0, 173, 72, 81), (0, 135, 106, 114), (0, 148, 61, 156)],
)
def test_somebody_who_passes_over_a_poster_does_not_bring_it_to_life(detectors, engine, start_s, speed, width, y):
    def place(t):
        return at(40 + speed * (t - start_s), width, y)

    def image_at(t):
        return scene(*[(BEN, place(t))] * (t >= start_s), posters=[(ADA, at(240))])

    watched = watch(detectors[engine], start_s + 400 / speed, image_at)
    assert watched.moved_s
    for track in watched.moved_s:
        assert all(one.box.overlap(place(one.time_s)) > 0.2 for one in watched.sightings[track])


@pytest.mark.parametrize(("still_s", "within_s"), [(0, 0.5), (4, 2)])
def test_somebody_who_is_there_from_the_start_is_alive_once_they_sway(detectors, still_s, within_s):
    watched = watch(
        detectors["hybrid"], still_s + 3, lambda t: scene((ADA, at(240 + 2.5 * np.sin(2 * max(0, t - still_s)))))
    )
    (moved_s,) = watched.moved_s.values()
    assert still_s < moved_s <= still_s + within_s


def test_a_picture_that_swung_becomes_scenery_again(detectors):
    watched = watch(
        detectors["hybrid"], 45, lambda t: scene(posters=[(ADA, at(240 + 4 * np.sin(3 * min(t, 3))))]), fps=2
    )
    (track,) = watched.moved_s
    assert 30 < watched.ended_s[track] < 36
    assert watched.scanner.tracks == []


@pytest.mark.parametrize(("sway", "seconds", "tracked"), [(0, 280, True), (0, 320, False), (1, 620, True)])
def test_somebody_who_walks_up_may_keep_very_still_for_minutes(detectors, sway, seconds, tracked):
    poses = [scene((ADA, at(240 + sway * side))) for side in (-1, 1)]
    watched = watch(
        detectors["hybrid"],
        seconds,
        lambda t: scene((ADA, at(160 + 20 * t))) if t < 4 else poses[int(t / 100) % 2],
        fps=0.5,
    )
    (track,) = watched.moved_s
    assert (track in watched.scanner.tracks) == tracked


def test_a_slower_device_does_no_more_work_and_its_skipping_is_no_gap(detectors):
    looks = []
    for fps in (10, 4.2, 2):
        detector = Counted(detectors["hybrid"])
        watched = watch(detector, 10, lambda t: scene((ADA, at(240 + 3 * np.sin(2 * t)))), fps, settled=True)
        assert (len(watched.moved_s), watched.regained_s) == (1, [])
        looks.append(detector.follows)
    assert max(looks) < 45
    assert looks[2] <= 20


def test_a_face_that_was_looked_for_in_vain_is_regained(detectors):
    watched = watch(detectors["hybrid"], 2, lambda t: scene() if 0.95 < t < 1.05 else scene((ADA, at(200 + 20 * t))))
    assert (len(watched.moved_s), watched.regained_s) == (1, [1.1])


def test_those_for_whom_there_is_no_room_are_counted_once(detectors):
    def image_at(t):
        places = [at(45 + 76 * (n % 6) + 5 * np.sin(3 * t + n), 34, 40 + 68 * (n // 6)) for n in range(MOST_TRACKS + 6)]
        return scene(posters=[(FACES[n % 8], place) for n, place in enumerate(places)])

    watched = watch(detectors["hybrid"], 3, image_at, fps=5)
    assert (len(watched.scanner.tracks), watched.dropped["crowd"]) == (MOST_TRACKS, 6)


def test_a_child_who_steps_in_front_of_somebody_is_found(detectors):
    def image_at(t):
        return scene((ADA, at(200 + 10 * t, 50, 80)), *[(BEN, at(215 + 8 * t, 44, 230))] * (t > 1.5))

    watched = watch(detectors["hybrid"], 4, image_at)
    assert [track.box.y > 180 for track in watched.moved_s] == [False, True]
    assert max(watched.moved_s.values()) < 3.5


def masked(photo):
    covered = photo.copy()
    cv2.fillConvexPoly(
        covered, np.array([[12, 64], [46, 57], [80, 64], [76, 96], [46, 111], [16, 96]]), (235, 220, 205)
    )
    return covered


def test_a_masked_face_is_followed_from_early_on_to_the_end(detectors):
    followed = 0
    for photo in FACES[:8]:
        watched = watch(detectors["hybrid"], 2.5, lambda t, p=photo: scene((masked(p), at(200 + 20 * t, 24 + 14 * t))))
        followed += sum(len(watched.sightings[track]) for track in watched.moved_s)
    assert followed > 0.85 * 8 * 25


def landmark_error(detector, face, photo, box, roll):
    """From where they are on the upright face, as a share of its size."""
    upright = scene((photo, box))
    truth = detector.refine(upright, detector.follow(upright, box)[0]).turned(math.radians(roll), (240, 180))
    return np.hypot(*(face.landmarks - truth.landmarks).T).mean() / box.size


@pytest.mark.parametrize("engine", ENGINES)
@pytest.mark.parametrize("roll", [-35, 20, 35])
def test_a_tilted_cameras_first_walker_is_tracked_with_true_landmarks(detectors, engine, roll):
    detector = detectors[engine]
    watched = watch(detector, 3, lambda t: through(scene((ADA, at(200 + 25 * t, 50))), roll=roll))
    ((track, moved_s),) = watched.moved_s.items()
    assert moved_s < 1
    assert math.degrees(track.roll) == pytest.approx(roll, abs=10)
    assert watched.scanner.tilt / math.radians(roll) > 0.5
    last = watched.sightings[track][-1]
    face = detector.refine(last.patch, last.face).moved(last.box.x - last.face.box.x, last.box.y - last.face.box.y)
    assert landmark_error(detector, face, ADA, at(200 + 25 * 2.9, 50), roll) < 0.05


@pytest.mark.parametrize("engine", ENGINES)
@pytest.mark.parametrize("roll", [0, -35, 25])
def test_a_leaning_face_in_one_picture_gets_true_landmarks(detectors, engine, roll):
    detector, picture = detectors[engine], through(scene((BEN, at(240, 90))), roll=roll)
    (face,) = faces_in(detector, picture, 1)
    assert landmark_error(detector, detector.refine(picture, face), BEN, at(240, 90), roll) < 0.05


@pytest.mark.parametrize(("width", "height", "busy"), [(1920, 1080, False), (3840, 2160, False), (3840, 2160, True)])
def test_a_small_face_in_a_large_frame_is_found_even_beside_a_swaying_tree(detectors, width, height, busy):
    luma, rng = np.full((height, width), 120, np.uint8), np.random.default_rng(0)

    def image_at(t):
        luma[600:960, 1400:1880] = grey(scene((ADA, at(200 + 25 * t, 22)))) if t > 0.5 else 120
        if busy:
            luma[:1500, 2000:] = cv2.resize(rng.integers(90, 150, (30, 36), np.uint8), (width - 2000, 1500))
        return Picture(luma)

    (moved_s,) = watch(detectors["hybrid"], 5, image_at, noisy=False).moved_s.values()
    assert moved_s < (5 if busy else 1.3)


@pytest.mark.parametrize("engine", ENGINES)
@pytest.mark.parametrize("width", [30, 70, 170])
def test_a_decoders_planes_give_the_landmarks_that_an_array_gives(detectors, engine, width):
    def planes(image):
        luma, chroma = np.split(cv2.cvtColor(image, cv2.COLOR_BGR2YUV_I420), [360])
        return Picture(luma, *chroma.reshape(2, 180, 240), full_range=False)

    image, detector = cv2.GaussianBlur(scene((ADA, at(240, width))), (0, 0), 0.7), detectors[engine]
    one, other = (detector.follow(frame, at(243, width))[0] for frame in (image, planes(image)))
    assert one.landmarks == pytest.approx(other.landmarks, abs=0.04 * width)


@pytest.mark.parametrize("seed", range(20))
def test_a_window_of_a_picture_is_that_of_its_array_wherever_it_lies(seed):
    rng = np.random.default_rng(seed)
    image = cv2.resize(rng.integers(256, size=(5, 7, 3), dtype=np.uint8), (350, 250))
    side, roll = rng.uniform(10, 250), rng.uniform(-1, 1)
    box = Box.around(*rng.uniform((-60, -60), (400, 300)).tolist(), side, side)
    expected = crops.window(image, box, (32, 32), roll)
    assert cv2.absdiff(crops.window(Picture(image), box, (32, 32), roll), expected).mean() < 1.5
    assert cv2.absdiff(crops.grey_window(image, box, (32, 32), roll), grey(expected)).mean() < 1.5
