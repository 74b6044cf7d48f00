"""A gallery with its networks ready to run. Any number of doors may share one, each on its own thread."""

from collections.abc import Sequence
from dataclasses import replace

from doorsight.base.arrays import Array, Image
from doorsight.errors import DoorsightError
from doorsight.gallery.file import Gallery
from doorsight.recognition.matcher import Matcher
from doorsight.recognition.views import View
from doorsight.vision.engine import Engine
from doorsight.vision.features.restoration import view_cues
from doorsight.vision.network import Network
from doorsight.vision.sighting import Sighting


class LoadedGallery:
    def __init__(self, gallery: Gallery, previous: "LoadedGallery | None" = None) -> None:
        """Takes over the networks of `previous` if they are the same: a small Pi has no room for two copies."""
        self.people, self.matcher = gallery.people, Matcher(gallery.background, gallery.templates)
        self._frame_whitening = gallery.frame_whitening
        self._fingerprint: tuple[int, int] = gallery.engine.fingerprint(), hash(gallery.engine.minifasnet)
        try:
            same = previous if previous and previous._fingerprint == self._fingerprint else None
            self.engine: Engine = same.engine if same else Engine(gallery.engine, picture_check=True)
            self._rbf = Network(gallery.frame_rbf)
        except Exception as error:  # onnxruntime's errors have no common base
            raise DoorsightError(f"the gallery's networks do not load here ({error}); upgrade Doorsight") from error

    def label(self, sighting: Sighting) -> Array:
        """The RBF's outputs for the Gabor or DoG features of a face."""
        outputs: Array = self._rbf(self._frame_whitening(self.engine.frame_features(sighting.thumbnail))[None])[0]
        return outputs

    def view(self, sightings: Sequence[Sighting], mirrored: bool) -> tuple[View, Image]:
        """Of the last sighting, and its portrait."""
        portrait = self.engine.portrait(sightings)
        view = self.matcher.background.view(self.engine.view_features(portrait, mirrored), view_cues(sightings))
        return replace(view, quality=view.quality * sightings[-1].in_frame), portrait
