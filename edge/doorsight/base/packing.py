"""Dataclasses of arrays to MessagePack and back. Unlike a pickle, reading one cannot run code."""

import io
from typing import TypeVar

import msgspec
import numpy as np

from doorsight.base.arrays import Array

T = TypeVar("T")


def pack(value: object) -> bytes:
    return msgspec.msgpack.encode(value, enc_hook=_to_npy)


def unpack(data: bytes | memoryview, kind: type[T]) -> T:
    return msgspec.msgpack.decode(data, type=kind, dec_hook=_from_npy)


def _to_npy(array: Array) -> bytes:
    buffer = io.BytesIO()
    np.save(buffer, array, allow_pickle=False)
    return buffer.getvalue()


def _from_npy(kind: type, data: bytes) -> Array:
    """Half floats save space in a file, but no processor here computes with them."""
    array: Array = np.load(io.BytesIO(data), allow_pickle=False)
    return array.astype(np.float32) if array.dtype == np.float16 else array
