import resource

import cv2
import numpy as np
import pytest

from doorsight.vision.faces import Box
from doorsight_tools.gallery import building
from doorsight_tools.simulation.demo.scene import draw_person, hallway, write_clip
from learning_support import base_install
from support import doorsight, error_of, run


def film_swaying(path, photos, width=110, sway=25):
    def frames():
        for number in range(25):
            frame = hallway()
            for place, photo in enumerate(photos):
                box = Box.around(130 + 210 * place + sway * np.sin(number / 3), 150, width, 1.28 * width)
                draw_person(frame, cv2.imread(str(photo)), box)
            yield frame

    write_clip(frames(), path)
    return path


def test_a_head_turn_gives_every_pose_on_the_person_s_own_sides(shared, tmp_path):
    (tmp_path / "turn").mkdir()
    pans = [0, -15, -30, -45, -30, -15, 0, 15, 30, 45]  # Pointing'04 counts towards the person's right
    for number, pan in enumerate(np.repeat(pans, 4)):
        photo = cv2.imread(str(shared / f"data/pointing04/series2/p06/tilt+00_pan{pan:+03}.jpg"))
        cv2.imwrite(str(tmp_path / f"turn/{number}.png"), photo)
    result = doorsight("enrol", "Noor", "--source", "turn", cwd=tmp_path)
    assert "Missing: half right, right" in result.stderr.splitlines()
    assert "5 of 5 poses" in result.stdout


@pytest.mark.parametrize("lend_gallery", [False, True])
def test_the_base_install_records_a_clip_that_builds(scene, gallery, models, tmp_path, lend_gallery):
    clip = film_swaying(tmp_path / "clip.mp4", [scene.people / "Ben/1.pgm"])
    options = ["--gallery", gallery] if lend_gallery else []
    result = run(base_install(tmp_path), "enrol", "李明", "--source", clip, *options, cwd=tmp_path)
    assert ("classic detector" in result.stderr) is not lend_gallery
    assert "missing: " in result.stdout
    household = building.build(tmp_path / "people", tmp_path / "home.gallery", "hybrid", "gabor", models)
    assert [(name, len(entries), entries[0].reason) for name, entries in household.people.items()] == [("李明", 1, "")]


@pytest.mark.parametrize(
    ("names", "width", "sway", "advice"),
    [(["Ada", "Ben"], 110, 25, "one person"), (["Ben"], 28, 25, "closer"), (["Ben"], 110, 0, "saw nobody")],
)
def test_nothing_is_kept_of_two_people_a_far_one_or_a_poster(scene, gallery, tmp_path, names, width, sway, advice):
    clip = film_swaying(tmp_path / "clip.mp4", [scene.people / name / "1.pgm" for name in names], width, sway)
    result = doorsight("enrol", "Noor", "--source", clip, "--gallery", gallery, cwd=tmp_path, check=False)
    assert result.returncode == 1
    assert advice in result.stderr
    assert not (tmp_path / "people").exists()


@pytest.mark.parametrize("existing", [False, True])
def test_a_full_disk_gets_one_line_and_leaves_nothing(scene, gallery, tmp_path, existing):
    clip = film_swaying(tmp_path / "clip.mp4", [scene.people / "Ben/1.pgm"])
    if existing:
        (tmp_path / "home" / "people").mkdir(parents=True)
    before = set(tmp_path.rglob("*"))
    result = doorsight(
        *("enrol", "Noor", "--source", clip, "--gallery", gallery, "--people", "home/people"),
        cwd=tmp_path,
        check=False,
        preexec_fn=lambda: resource.setrlimit(resource.RLIMIT_FSIZE, (9000, 9000)),
    )
    assert result.returncode == 1
    assert result.stderr.splitlines()[-1].startswith("error: cannot write in home/people/Noor: ")
    assert set(tmp_path.rglob("*")) == before


def test_a_door_s_camera_is_picked_and_only_its_region_is_watched(scene, gallery, tmp_path):
    clip = film_swaying(tmp_path / "clip.mp4", [scene.people / name / "1.pgm" for name in ("Ada", "Ben")])
    back = f"source = ['no.mp4', {{source = '{clip}', region = [0.5, 0, 1, 1]}}]"
    (tmp_path / "house.toml").write_text(f"gallery = '{gallery}'\n[doors.front]\n[doors.back]\n{back}")
    command = ("enrol", "Noor", "--config", "house.toml")
    assert "give --door front or back" in error_of("doorsight", *command, cwd=tmp_path)
    assert "Wrote people/Noor/" in doorsight(*command, "--door", "back", "--camera", 1, cwd=tmp_path).stdout


def test_a_bad_name_or_source_gets_one_line(gallery, tmp_path):
    for name, cause in [("../Noor", "cannot be a name"), ("Noor", "does not exist")]:
        assert cause in error_of("doorsight", "enrol", name, "--source", "no.mp4", "--gallery", gallery, cwd=tmp_path)
    assert not list(tmp_path.iterdir())
