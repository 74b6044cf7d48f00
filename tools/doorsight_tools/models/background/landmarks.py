"""Teaches the classic engine where eyes, nose and mouth are, with YuNet's landmarks as the model-made labels."""

from dataclasses import replace

import numpy as np

from doorsight.base.arrays import Array, Image
from doorsight.vision import crops
from doorsight.vision.detection.cascade import corrected, shape_features
from doorsight.vision.sighting import Sighting
from doorsight_tools.models.background.passages import random_sensor

STEPS, STARTS_PER_FACE, RIDGE = 3, 5, 30.0


def fit_landmark_steps(faces: list[Sighting], rng: np.random.Generator) -> Array:
    """Supervised descent: each step is a ridge regression from `shape_features` to what error is left."""
    images: list[Image] = []
    truths, guesses = [], []
    for sighting in faces * STARTS_PER_FACE:
        scale = min(1.0, rng.uniform(28, 130) / sighting.box.size)
        flip = rng.choice([-1, 1])
        height, width = (round(side * scale) for side in sighting.patch.shape[:2])
        transform = np.array([[flip * scale, 0, (width - 1) * (flip < 0)], [0, scale, 0]])
        camera = replace(random_sensor(rng), gain=rng.uniform(0.5, 1.1))
        images.append(camera.expose(crops.warp(sighting.patch, transform, (width, height)), rng))
        truth = (sighting.face.landmarks @ transform[:, :2].T + transform[:, 2])[[1, 0, 2, 4, 3] if flip < 0 else ...]
        truths.append(truth)
        guesses.append(_rough_start(truth, rng))

    steps = []
    for _ in range(STEPS):
        features = np.array([shape_features(image, guess) for image, guess in zip(images, guesses, strict=True)])
        errors = np.array([_error(guess, truth) for guess, truth in zip(guesses, truths, strict=True)])
        steps.append(np.linalg.solve(features.T @ features + RIDGE * np.eye(features.shape[1]), features.T @ errors))
        guesses = [corrected(guess, move) for guess, move in zip(guesses, features @ steps[-1], strict=True)]
    return np.array(steps, np.float32)


def _rough_start(truth: Array, rng: np.random.Generator) -> Array:
    """A mean face about as far off as the cascade's square leaves it."""
    mean = crops.PORTRAIT_LANDMARKS - crops.PORTRAIT_LANDMARKS.mean(0)
    size = np.hypot(*crops.similarity(mean, truth)[0, :2]) * rng.lognormal(0, 0.09)
    turn = size * np.exp(1j * rng.normal(0, 0.1))
    start: Array = mean @ np.array([[turn.real, turn.imag], [-turn.imag, turn.real]])
    start += truth.mean(0) + rng.normal(0, 4.5 * size, 2)
    return start


def _error(guess: Array, truth: Array) -> Array:
    error: Array = (truth - guess) @ crops.similarity(guess, crops.THUMBNAIL_LANDMARKS)[:, :2].T
    return error.ravel()
