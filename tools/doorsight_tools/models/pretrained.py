"""Finds the pinned networks and the background statistics that a build starts from."""

import hashlib
import tomllib
from functools import cache
from importlib.resources import files
from pathlib import Path

import numpy as np

from doorsight.base.packing import unpack
from doorsight.errors import DoorsightError
from doorsight.gallery.backgrounds import background as background
from doorsight.vision.engine import EngineParts
from doorsight.vision.kinds import EngineName, FrameFeatures

MODELS = files("doorsight_models")
MANIFEST = tomllib.loads((MODELS / "networks.toml").read_text("utf-8"))
HUB_TIMEOUT_S = 5


class NetworksUnavailableError(DoorsightError):
    """Neither the hub nor the chosen folder has them."""


@cache
def engine_parts(name: EngineName, features: FrameFeatures = "gabor", models: Path | None = None) -> EngineParts:
    if name == "classic":
        return EngineParts(name, features, landmark_steps=unpack((MODELS / "landmarks.steps").read_bytes(), np.ndarray))
    from doorsight_tools.models.rewrites import rewrite_sface, rewrite_yunet  # onnx is not in the base install

    yunet, sface = rewrite_yunet(original("yunet", models)), rewrite_sface(original("sface", models))
    try:
        minifasnet = original("minifasnet", models)
    except NetworksUnavailableError:
        minifasnet = b""  # the picture check has a cue that needs no network, and the build says so
    return EngineParts(name, features, yunet, sface, minifasnet=minifasnet)


def original(network: str, models: Path | None) -> bytes:
    """The published file, from the chosen folder or else from the hub. Its hash is checked either way."""
    pin = MANIFEST[network]
    path = models / pin["file"] if models else _from_hub(pin["repository"], pin["file"], pin["revision"])
    try:
        model = path.read_bytes()
    except OSError as error:
        raise _unavailable(f"cannot read {path} ({error.strerror})") from error
    if hashlib.sha256(model).hexdigest() not in pin["sha256"]:
        where = f"https://huggingface.co/{pin['repository']}"
        raise DoorsightError(
            f"{path} is not the pinned network (wrong SHA-256); delete it and get it again from {where}"
        )
    return model


def _from_hub(repository: str, file: str, revision: str) -> Path:
    from doorsight_tools.models.hub import download

    try:
        return download(repository, file, revision, HUB_TIMEOUT_S)
    except OSError as error:
        raise _unavailable(f"cannot download {file} from the Hugging Face hub ({error})") from error


def _unavailable(cause: str) -> NetworksUnavailableError:
    names = ", ".join(pin["file"] for pin in MANIFEST.values())
    return NetworksUnavailableError(
        f"{cause}; either let the build reach huggingface.co (with no --models), or put {names} in a folder and name it"
        " with --models or DOORSIGHT_MODELS, or build with --engine classic, which needs no download"
    )
