"""What one frame says of whether a face is living: MiniFASNet where it is reliable, and the outline everywhere."""

import cv2
import numpy as np

from doorsight.base.arrays import Image
from doorsight.vision import crops
from doorsight.vision.liveness.outline import outline_score
from doorsight.vision.network import Network
from doorsight.vision.sighting import Sighting

SIDE = 80
LEAST_WIDTH, LEAST_COLOUR = 18, 0.01
LEAST_SHARPNESS, MOST_NOISE = 0.2, 0.15
PICTURE_LOGIT, UNCLEAR_PICTURE_LOGIT = -5.8, -8.5
"""Living faces seldom score below these: the first in a clear view, and the second in a blurred or noisy one."""
PICTURE_OUTLINE, OUTLINE_SPREAD = 0.18, 0.1
MOST_EVIDENCE = 3


def liveness(network: Network | None, earlier: Sighting | None, sighting: Sighting) -> tuple[float, bool]:
    """The evidence for a living face, and whether the network vouches for one."""
    evidence, vouches = 0.0, False
    if network and sighting.box.width >= LEAST_WIDTH:
        crop = cv2.resize(sighting.surroundings(), (SIDE, SIDE))
        if _colourfulness(crop) >= LEAST_COLOUR:
            paper, living, screen = network(crops.planes(crop))[0].tolist()
            logit = living - float(np.logaddexp(paper, screen))
            clear, vouches = sighting.sharpness >= LEAST_SHARPNESS and sighting.noise <= MOST_NOISE, logit > 0
            margin = logit - PICTURE_LOGIT if clear or vouches else min(logit - UNCLEAR_PICTURE_LOGIT, 0)
            evidence = min(max(margin / 2, -MOST_EVIDENCE), MOST_EVIDENCE)
    if earlier and abs(evidence) < MOST_EVIDENCE and (outline := outline_score(earlier, sighting)) is not None:
        evidence += min(max((PICTURE_OUTLINE - outline) / OUTLINE_SPREAD, -MOST_EVIDENCE), 2)
    return evidence, vouches


def _colourfulness(crop: Image) -> float:
    """How far the colours leave one line, as a share of the brightness. Grey and tinted infrared stay on it."""
    colours = cv2.resize(crop, (10, 10), interpolation=cv2.INTER_AREA).reshape(-1, 3)
    return float(np.sqrt(abs(np.linalg.eigvalsh(np.cov(colours.T))[1])) / (colours.mean() + 1))
