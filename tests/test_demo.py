import json
import re

import pytest
from PIL import Image

from learning_support import base_install
from support import doorsight, run


@pytest.mark.parametrize("engine", ["hybrid", "classic"])
def test_the_demo_names_nine_in_ten_residents_and_no_stranger(tmp_path, engine):
    no_networks = ["--models", tmp_path] if engine == "classic" else []
    output = doorsight("demo", "-o", tmp_path / "demo", *no_networks).stdout
    assert ("Falling back to the classic engine" in output) == (engine == "classic")
    named, residents, strangers, wrong = map(
        int, re.search(r"Named (\d+) of (\d+) .* and (\d+) of .*: (\d+)", output).groups()
    )
    assert residents == 24
    assert named >= 0.9 * residents
    assert strangers == wrong == 0
    with Image.open(tmp_path / "demo" / "annotated.gif") as gif:
        assert gif.n_frames > 50


def test_bench_reports_the_hardware_the_stages_and_the_whole(scene, gallery, tmp_path):
    report = json.loads(
        run(base_install(tmp_path), "bench", "--gallery", gallery, "--source", scene.clip, "--json").stdout
    )
    assert report["hardware"]["gallery"] == "8 people, hybrid engine"
    stages = " ".join(report["cpu_ms"])
    assert all(word in stages for word in ("motion gate", "RBF", "sface", "KL", "empty doorway", "visit", "clip"))
    assert min(report["cpu_ms"].values()) > 0
