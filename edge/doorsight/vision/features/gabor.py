"""Gabor wavelets, sampled on a grid. They are separable, so a whole bank is two small matrix products."""

from collections.abc import Sequence
from functools import cache

import cv2
import numpy as np

from doorsight.base.arrays import Array, Image, unit

A3_SIDE = 25


class GaborBank:
    """Complex responses of a square image at `grid` × `grid` points, for each wavelength and orientation."""

    def __init__(self, side: int, grid: int, wavelengths: Sequence[float], orientations: int, envelope: float) -> None:
        """`envelope` is the Gaussian's σ, in wavelengths."""
        offsets = np.arange(side) + 0.5 - (np.arange(grid)[:, None] + 0.5) * side / grid
        rows, columns = [], []
        for wavelength in wavelengths:
            gaussian = np.exp(-0.5 * (offsets / (envelope * wavelength)) ** 2)
            gaussian /= gaussian.sum(1, keepdims=True)
            for angle in np.arange(orientations) * np.pi / orientations:
                waves = [2j * np.pi * offsets * part / wavelength for part in (np.sin(angle), np.cos(angle))]
                row, column = (gaussian * np.exp(wave) for wave in waves)
                # No response to flat light: take the mean out of the factor that oscillates faster.
                faster = row if abs(np.sin(angle)) > abs(np.cos(angle)) + 1e-9 else column
                faster -= gaussian * faster.sum(1, keepdims=True)
                rows.append(row)
                columns.append(column.T)
        self._rows = np.array(rows, np.complex64)
        # As real and imaginary parts side by side, the first product stays in real arithmetic.
        self._columns = np.ascontiguousarray(np.hstack(columns), np.complex64).view(np.float32)

    def __call__(self, image: Array) -> Array:
        """filters × grid × grid"""
        across = (image @ self._columns).view(np.complex64).reshape(len(image), len(self._rows), -1)
        responses: Array = self._rows @ across.transpose(1, 0, 2)
        return responses


def standardised(face: Image) -> Array:
    """Zero mean and unit variance, so that exposure does not matter."""
    mean, deviation = cv2.meanStdDev(face)
    return (face.astype(np.float32) - np.float32(mean.item())) / np.float32(deviation.item() + 1e-3)


def a3(face: Image) -> Array:
    """Howell and Buxton's A3 sampling: four scales that tile the face, three orientations, sine and cosine; 510."""
    image = standardised(cv2.resize(face, (A3_SIDE, A3_SIDE), interpolation=cv2.INTER_AREA))
    return unit(np.concatenate([bank(image).ravel() for bank in _a3_banks()]).view(np.float32))


def magnitudes(face: Image) -> Array:
    """Doorsight's bank: four scales and eight orientations, as magnitudes pooled over a 7×7 grid; 1568 values.

    Magnitudes forgive small shifts. Dividing by each point's total forgives uneven light.
    """
    energy = np.abs(_magnitude_bank(len(face))(standardised(face)))
    total = energy.mean(0)
    relative = np.sqrt(energy / (total + 0.5 * total.mean() + 1e-6)).reshape(len(energy), -1)
    return unit((relative @ _pooling()).ravel())


@cache
def _a3_banks() -> list[GaborBank]:
    return [GaborBank(A3_SIDE, grid, [2 * A3_SIDE / grid], 3, 0.25) for grid in (1, 2, 4, 8)]


@cache
def _magnitude_bank(side: int) -> GaborBank:
    return GaborBank(side, 14, [max(2.2, side * share) for share in (1 / 12, 1 / 8.5, 1 / 6, 1 / 4)], 8, 0.45)


@cache
def _pooling() -> Array:
    """Sums each 2×2 block of the flattened 14×14 grid."""
    pairs = np.eye(7, dtype=np.float32).repeat(2, axis=0)
    return np.kron(pairs, pairs)


def mirror_order() -> Array:
    """How `magnitudes` is reordered when the face is mirrored."""
    places = np.arange(4 * 8 * 7 * 7).reshape(4, 8, 7, 7)
    order: Array = places[:, -np.arange(8), :, ::-1].ravel()
    return order
