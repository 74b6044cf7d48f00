import json
import re

import pytest
from PIL import Image

from doorsight_tools.simulation.demo.scene import cast
from learning_support import base_install, contents
from support import doorsight, error_of, run


@pytest.mark.parametrize("engine", ["hybrid", "classic"])
def test_the_demo_names_nine_in_ten_residents_and_no_stranger(tmp_path, engine):
    no_networks = ["--models", tmp_path] if engine == "classic" else []
    cast(tmp_path / "demo:1" / "people")  # as an earlier run leaves it
    output = doorsight("demo", "-o", "demo:1", *no_networks, cwd=tmp_path).stdout
    assert ("Falling back to the classic engine" in output) == (engine == "classic")
    named, residents, strangers, wrong = map(
        int, re.search(r"Named (\d+) of (\d+) .* and (\d+) of .*: (\d+)", output).groups()
    )
    assert residents == 24
    assert named >= 0.9 * residents
    assert strangers == wrong == 0
    with Image.open(tmp_path / "demo:1" / "annotated.gif") as gif:
        assert gif.n_frames > 50


@pytest.mark.parametrize("name", ["people/Mum/1.jpg", "clip.mp4", "annotated.gif"])
def test_the_demo_leaves_a_user_s_own_files_alone(tmp_path, name):
    (tmp_path / name).parent.mkdir(parents=True, exist_ok=True)
    (tmp_path / name).write_text("mine")
    before = contents(tmp_path)
    assert "give -o a new folder" in error_of("doorsight", "demo", "-o", tmp_path)
    assert contents(tmp_path) == before


def test_bench_reports_the_hardware_the_stages_and_the_whole(scene, gallery, tmp_path):
    report = json.loads(
        run(base_install(tmp_path), "bench", "--gallery", gallery, "--source", scene.clip, "--json").stdout
    )
    assert report["hardware"]["gallery"] == "8 people, hybrid engine"
    stages = " ".join(report["cpu_ms"])
    assert all(word in stages for word in ("motion gate", "RBF", "sface", "KL", "empty doorway", "visit", "clip"))
    assert min(report["cpu_ms"].values()) > 0
