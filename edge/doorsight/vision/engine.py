"""The two engines. They differ in the detector and in the features of a view, and in nothing else."""

import zlib
from collections.abc import Callable, Sequence
from dataclasses import dataclass

import cv2

from doorsight.base.arrays import Array, Image
from doorsight.vision import crops
from doorsight.vision.detection.cascade import ViolaJones
from doorsight.vision.detection.yunet import YuNet
from doorsight.vision.faces import Detector
from doorsight.vision.features import dog, gabor
from doorsight.vision.features.restoration import restored_portrait
from doorsight.vision.kinds import EngineName, FrameFeatures
from doorsight.vision.network import Network
from doorsight.vision.sighting import Sighting

FRAME_FEATURES: dict[FrameFeatures, Callable[[Image], Array]] = {"gabor": gabor.magnitudes, "dog": dog.zero_crossings}


@dataclass(frozen=True, eq=False)
class EngineParts:
    """What an engine is made from, as a gallery stores it."""

    name: EngineName
    features: FrameFeatures
    yunet: bytes = b""
    sface: bytes = b""
    landmark_steps: Array | None = None
    minifasnet: bytes = b""

    @property
    def view_features(self) -> str:
        return "sface" if self.name == "hybrid" else self.features

    def fingerprint(self) -> int:
        """Equal for parts that give the same features."""
        steps = b"" if self.landmark_steps is None else self.landmark_steps.tobytes()
        return zlib.crc32(self.sface, zlib.crc32(self.yunet + steps + self.features.encode()))


class Engine:
    def __init__(self, parts: EngineParts, picture_check: bool = False) -> None:
        self._sface = Network(parts.sface) if parts.name == "hybrid" else None
        self._landmark_steps = parts.landmark_steps
        self.detector: Detector = YuNet(parts.yunet) if self._landmark_steps is None else self.own_detector()
        self.minifasnet = Network(parts.minifasnet) if picture_check and parts.minifasnet else None
        self.frame_features = FRAME_FEATURES[parts.features]
        """Of a thumbnail. Cheap enough for every face in every frame."""

    def own_detector(self) -> Detector:
        """For use on another thread. OpenCV's cascades cannot be shared, and networks can."""
        return self.detector if self._landmark_steps is None else ViolaJones(self._landmark_steps)

    def portrait(self, sightings: Sequence[Sighting]) -> Image:
        return restored_portrait(sightings, self.detector)

    def view_features(self, portrait: Image, mirrored: bool = False) -> Array:
        """Before whitening, and of any length. Mirroring every other view makes their errors less alike."""
        portrait = cv2.flip(portrait, 1) if mirrored else portrait
        if self._sface is None:
            return self.frame_features(crops.thumbnail(portrait, crops.PORTRAIT_LANDMARKS))
        features: Array = self._sface(crops.planes(portrait[..., ::-1]))[0]
        return features
