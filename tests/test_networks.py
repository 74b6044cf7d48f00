import shutil
import threading
from functools import partial
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

import cv2
import numpy as np
import pytest

from doorsight.base.arrays import unit
from doorsight.vision import crops
from doorsight.vision.detection.yunet import YuNet
from doorsight.vision.network import Network
from doorsight_tools.gallery.training.rbf import RBF
from doorsight_tools.models import pretrained
from doorsight_tools.simulation.demo.broker import free_port
from doorsight_tools.simulation.demo.scene import film
from support import doorsight, error_of


@pytest.fixture(scope="module")
def frame(scene):
    return next(image for number, image in enumerate(film(scene.passages)) if number == 36)


def pinned(models, network):
    return str(models / pretrained.MANIFEST[network]["file"])


@pytest.mark.parametrize(("count", "d", "outputs"), [(1, 8, 1), (30, 128, 6), (200, 510, 40)])
def test_the_onnx_rbf_equals_its_numpy_definition(count, d, outputs):
    rng = np.random.default_rng(count)
    patterns, targets = unit(rng.normal(size=(count, d))), np.eye(outputs)[rng.integers(outputs, size=count)]
    rbf = RBF.train(patterns, targets, patterns, rng.uniform(0.7, 1.2, count))
    probes = unit(patterns + rng.normal(0, 0.05, patterns.shape)).astype(np.float32)
    assert Network(rbf.to_onnx())(probes) == pytest.approx(rbf(probes), abs=1e-4)
    assert rbf(patterns) == pytest.approx(targets, abs=5e-3)
    assert np.abs(rbf(10 + patterns)).max() < 1e-6


@pytest.mark.parametrize("size", [(480, 352), (640, 480), (256, 192)])
def test_the_rewritten_yunet_equals_opencv(models, frame, size):
    image = cv2.resize(frame, size)
    expected = cv2.FaceDetectorYN.create(pinned(models, "yunet"), "", size, 0.7).detect(image)[1]
    faces = [
        face
        for face in YuNet(pretrained.engine_parts("hybrid", "gabor", models).yunet).detect(image)
        if face.score > 0.7
    ]
    assert len(expected) == 2
    assert np.array([[*face.box, *face.landmarks.ravel(), face.score] for face in faces]) == pytest.approx(
        expected, abs=2e-3
    )


def test_the_rewritten_sface_equals_opencv(models, frame):
    theirs = cv2.FaceRecognizerSF.create(pinned(models, "sface"), "")
    ours = Network(pretrained.engine_parts("hybrid", "gabor", models).sface)
    faces = cv2.FaceDetectorYN.create(pinned(models, "yunet"), "", frame.shape[1::-1], 0.7).detect(frame)[1]
    noise = np.random.default_rng(0).integers(0, 256, (112, 112, 3), np.uint8)
    for portrait in [*(theirs.alignCrop(frame, face) for face in faces), noise, noise * 0]:
        assert ours(crops.planes(portrait[..., ::-1])) == pytest.approx(theirs.feature(portrait), abs=1e-4)
    for face in faces:
        difference = cv2.absdiff(crops.portrait(frame, face[4:14].reshape(5, 2)), theirs.alignCrop(frame, face))
        assert difference.mean() < 2


class Hub(BaseHTTPRequestHandler):
    def __init__(self, folder, requests, *arguments):
        self.folder, self.requests = folder, requests
        super().__init__(*arguments)

    def do_HEAD(self):
        self.requests.append((self.path, self.headers.get("Authorization")))
        file = self.folder / self.path.rpartition("/")[2]
        self.body = file.read_bytes() if file.is_file() else b""
        self.send_response(200 if self.body else 403)
        for header in [
            ("X-Repo-Commit", self.path.split("/")[-2]),
            ("ETag", f'"{len(self.body)}"'),
            ("Content-Length", len(self.body)),
        ]:
            self.send_header(*header)
        self.end_headers()

    def do_GET(self):
        self.do_HEAD()
        self.wfile.write(self.body)

    def log_message(self, *_):
        pass


@pytest.fixture
def hub(tmp_path):
    """A stand-in that serves the files in `folder`."""
    folder, requests = tmp_path / "hub", []
    folder.mkdir()
    with ThreadingHTTPServer(("127.0.0.1", 0), partial(Hub, folder, requests)) as server:
        threading.Thread(target=server.serve_forever).start()
        endpoint = f"http://127.0.0.1:{server.server_port}"
        yield folder, requests, {"DOORSIGHT_MODELS": "", "HF_ENDPOINT": endpoint, "HF_HOME": tmp_path, "HF_TOKEN": "x"}
        server.shutdown()


def test_the_networks_are_downloaded_once_and_with_no_token(hub, models, scene, tmp_path):
    folder, requests, env = hub
    shutil.copytree(models, folder, dirs_exist_ok=True)
    doorsight("build", scene.people, "-o", tmp_path / "g", env=env)
    files = {f"/{pin['repository']}/resolve/{pin['revision']}/{pin['file']}" for pin in pretrained.MANIFEST.values()}
    assert set(requests) == {(path, None) for path in files}
    requests.clear()
    said = doorsight("build", scene.people, "-o", tmp_path / "g", env=env).stdout
    # This hub lacks MiniFASNet, so the build asks for that alone, goes on without it, and says so.
    assert {path.rpartition("/")[2] for path, _ in requests} == {"minifasnet_v2.onnx"}
    assert "hybrid engine" in said
    assert "has no MiniFASNet" in said


@pytest.mark.parametrize("source", ["hub", "folder"])
def test_another_file_under_the_pinned_name_is_refused(hub, scene, tmp_path, source):
    folder, _, env = hub
    (folder / pretrained.MANIFEST["yunet"]["file"]).write_bytes(b"something else")
    chosen = ["--models", folder] if source == "folder" else []
    assert "SHA-256" in error_of("doorsight", "build", scene.people, "-o", tmp_path / "g", *chosen, env=env)


@pytest.mark.parametrize("fault", ["refused", "unreachable", "empty folder"])
def test_without_the_networks_the_build_names_every_remedy(hub, scene, tmp_path, fault):
    folder, _, env = hub
    env |= {
        "unreachable": {"HF_ENDPOINT": f"http://127.0.0.1:{free_port()}"},
        "empty folder": {"DOORSIGHT_MODELS": folder},
    }.get(fault, {})
    line = error_of("doorsight", "build", scene.people, "-o", tmp_path / "g", env=env)
    assert all(remedy in line for remedy in ("huggingface.co", "--models", "--engine classic"))
    assert not (tmp_path / "g").exists()
