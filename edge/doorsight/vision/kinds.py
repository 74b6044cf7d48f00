"""The choices that a build makes, apart from the code so that the command line starts quickly."""

from typing import Literal

EngineName = Literal["hybrid", "classic"]
FrameFeatures = Literal["gabor", "dog"]
