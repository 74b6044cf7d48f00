"""The little of libcamera's Python binding that picamera2 does not wrap."""

from types import SimpleNamespace

StreamRole = SimpleNamespace(Raw=0)
controls = SimpleNamespace(AeExposureModeEnum=SimpleNamespace(Normal=0, Short=1, Long=2))
