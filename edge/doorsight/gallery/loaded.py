"""A gallery with its networks ready to run. Any number of doors may share one, each on its own thread."""

from doorsight.errors import DoorsightError
from doorsight.gallery.file import Gallery
from doorsight.vision.engine import Engine
from doorsight.vision.network import Network


class LoadedGallery:
    def __init__(self, gallery: Gallery, previous: "LoadedGallery | None" = None) -> None:
        """Takes over the networks of `previous` if they are the same: a small Pi has no room for two copies."""
        self.people, self.frame_whitening = gallery.people, gallery.frame_whitening
        self.background, self.roster, self.view_rbf = gallery.background, gallery.roster, gallery.view_rbf
        self.engine_name = gallery.engine.name
        self._fingerprint: int = gallery.engine.fingerprint()
        try:
            same = previous if previous and previous._fingerprint == self._fingerprint else None
            self.engine: Engine = same.engine if same else Engine(gallery.engine)
            self.frame_rbf = Network(gallery.frame_rbf)
        except Exception as error:  # onnxruntime's errors have no common base
            raise DoorsightError(f"the gallery's networks do not load here ({error}); upgrade Doorsight") from error
