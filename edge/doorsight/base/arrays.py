"""Names for the arrays that pass between stages."""

from typing import TYPE_CHECKING, Any

import numpy as np
from numpy.typing import NDArray

if TYPE_CHECKING:
    Array = NDArray[Any]
else:
    Array = np.ndarray  # msgspec checks stored fields against the plain class
Image = Array
"""uint8 pixels: rows × columns × (blue, green, red), or rows × columns for grey."""


def unit(vectors: Array) -> Array:
    """Scale each vector along the last axis to length 1. A zero vector stays zero."""
    scaled: Array = vectors / (np.sqrt((vectors * vectors).sum(-1, keepdims=True)) + 1e-12)
    return scaled


def sigmoid(logit: Array | float) -> Array:
    probability: Array = 0.5 + 0.5 * np.tanh(0.5 * np.asarray(logit))
    return probability
