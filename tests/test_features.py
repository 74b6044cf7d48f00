import cv2
import numpy as np
import pytest

from doorsight import Doorway, Gallery, Settings
from doorsight.recognition.window import Gate, TimeWindow
from doorsight.vision.engine import Engine
from doorsight.vision.faces import Box
from doorsight.vision.features import dog, gabor
from doorsight.vision.sighting import Sighting
from doorsight_tools.gallery.enrolment.finding import examine
from doorsight_tools.simulation.demo.orl import orl_photographs
from doorsight_tools.simulation.demo.scene import draw_person, hallway

PHOTO = cv2.imread(str(orl_photographs()[5][1]))
FACE = cv2.resize(PHOTO[..., 0], (48, 48), interpolation=cv2.INTER_AREA)


@pytest.mark.parametrize(("features", "size"), [(dog.zero_crossings, 441), (gabor.a3, 510), (gabor.magnitudes, 1568)])
def test_features_have_their_stated_size_and_ignore_exposure(features, size):
    assert features(FACE).shape == (size,)
    assert features(FACE) @ features(FACE // 2 + 20) > 0.93
    assert np.isfinite(features(np.zeros_like(FACE))).all()


def test_a_mirrored_face_has_the_same_magnitudes_in_the_mirror_order():
    assert gabor.magnitudes(FACE[:, ::-1].copy()) == pytest.approx(
        gabor.magnitudes(FACE)[gabor.mirror_order()], abs=1e-5
    )


@pytest.mark.parametrize("turn", range(4))
def test_a_gabor_filter_answers_most_to_its_own_grating(turn):
    y, x = np.indices((48, 48))
    grating = np.sin(2 * np.pi * (x * np.cos(turn * np.pi / 4) + y * np.sin(turn * np.pi / 4)) / 8).astype(np.float32)
    responses = np.abs(gabor.GaborBank(48, 1, (4, 8, 16), 4, 0.5)(grating)).ravel()
    assert responses.argmax() == 4 + turn
    assert responses.max() == pytest.approx(0.5, abs=0.03)


@pytest.mark.parametrize(("name", "features"), [("hybrid", "gabor"), ("classic", "gabor"), ("classic", "dog")])
def test_a_frame_gives_the_same_features_in_training_and_in_the_daemon(gallery_for, tmp_path, name, features):
    gallery = Gallery.load(gallery_for(name, features))
    engine, frames, ended_visits = Engine(gallery.engine), [hallway() for _ in range(8)], []
    for step, frame in enumerate(frames):
        draw_person(frame, PHOTO, Box(150 + 6 * step, 80, 80, 102))
    doorway = Doorway(gallery, Settings(picture_check=False), on_visit_end=ended_visits.append)
    for step, frame in enumerate(frames):
        doorway.process(frame, step / 10)
    doorway.flush()
    (ended,) = ended_visits

    # The same detection gives the same numbers…
    frame = frames[2]
    cv2.imwrite(str(tmp_path / "frame.png"), frame)
    (trained,) = examine(tmp_path / "frame.png", engine).candidates
    sighting = Sighting.cut(frame, engine.detector.search(frame, Box.of(frame), 1)[0])
    assert np.array_equal(trained.sample.frame, engine.frame_features(sighting.thumbnail))
    assert np.array_equal(trained.sample.view, engine.view_features(engine.portrait([sighting])))
    # …and the view that the running daemon took, from its tracker's detection, is all but the same.
    likeness = max(
        view.features @ trained.sample.as_view(gallery.background).features for view in ended.visit.views.views
    )
    assert likeness > (0.75 if features == "dog" else 0.93)


@pytest.mark.parametrize(
    ("outputs", "accepted"), [([0.9, 0.2], True), ([0.9, 0.6], False), ([0.1, -0.3], False), ([0.5], True)]
)
def test_the_gate_wants_a_high_output_and_a_clear_lead(outputs, accepted):
    assert Gate(ratio=1.8, floor=0.15).label(np.array(outputs)).accepted == accepted


def test_the_window_outvotes_one_frame_and_holds_through_discarded_ones():
    window, seen = TimeWindow(3, Gate()), []
    for outputs in [[1, 0], [1, 0], [0, 0.8], [0, 0], [0, 0], [0, 0], [1, 0]]:
        seen.append((window.add(np.array(outputs, float)).accepted, window.stable.index))
    assert seen == [(True, 0), (True, 0), (True, 0), (False, 0), (True, 1), (False, 1), (True, 0)]
