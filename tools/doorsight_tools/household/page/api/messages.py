"""JSON in and out."""

from typing import Any, TypeVar

import flask
import msgspec

T = TypeVar("T")
Json = dict[str, Any]


def body(kind: type[T]) -> T:
    return msgspec.json.decode(flask.request.get_data(), type=kind)


def jpeg(data: bytes) -> flask.Response:
    return flask.Response(data, mimetype="image/jpeg")
