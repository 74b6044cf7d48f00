"""Opens a camera's URL, and says why that failed without repeating anything secret."""

import errno
import re
import socket
import ssl
import time
from contextlib import ExitStack
from urllib.parse import urlsplit

import av
from av.container import InputContainer

from doorsight.capture.decoding import open_container
from doorsight.errors import DoorsightError

OPEN_TIMEOUT_S, READ_TIMEOUT_S = 10, 5
PORTS = {"rtsp": 554, "rtsps": 322, "http": 80, "https": 443}
OPTIONS = {
    "rtsp_flags": "prefer_tcp",  # UDP loses parts of pictures whenever the reader is held up
    "allowed_media_types": "video",
    "tls_verify": "0",  # cameras sign their own certificates
    # The decoder learns all that it needs from the first key frame, however late that comes.
    "analyzeduration": "200000",
    "fpsprobesize": "0",
}
REMEDIES: dict[type[Exception], str] = {
    av.HTTPUnauthorizedError: "it refused the login; check the user and the password",
    av.HTTPForbiddenError: "it forbids this user to watch; grant that in the camera, which may have locked the account",
    av.HTTPNotFoundError: "it has nothing at that path; look up the stream's path in the camera's manual",
    av.HTTPBadRequestError: "it does not understand the request; check the path, and rtsp:// against http://",
    av.HTTPClientError: "it turned the request down; check the path, and close other viewers",
    av.HTTPServerError: "it reports a fault of its own; close other viewers, or restart it",
    av.InvalidDataError: "it answered with no video or picture; give the address of the stream, not of a web page",
    ConnectionRefusedError: "it refused the connection; check the port, and that streaming is turned on in the camera",
    ConnectionError: "it hung up; check the port, and rtsp:// against rtsps:// or http://",
    av.EOFError: "it hung up; check the port, and rtsp:// against rtsps:// or http://",
}


def connect(url: str) -> InputContainer:
    asked_s = time.monotonic()
    options = OPTIONS | {"timeout": str(round(1e6 * OPEN_TIMEOUT_S))}
    try:
        return open_container(url, options, (OPEN_TIMEOUT_S, READ_TIMEOUT_S))
    except av.FFmpegError as error:
        cause = _cause(error, url, time.monotonic() - asked_s)
    raise DoorsightError(f"cannot open {name_of(url)}: {cause}")  # with no link to the error, which quotes the URL


def name_of(url: str) -> str:
    """By its host and port alone, since cameras take passwords and tokens in every other part of a URL."""
    rest = url.partition("://")[2]
    host = re.split(r"[/?#]", rest.rpartition("@")[2])[0]
    plain = re.fullmatch(r"(\[[0-9A-Fa-f:.]+\]|[\w.-]+)(:[0-9]{1,5})?", host) and not _is_ambiguous(url)
    return f"the stream from {host if plain else 'the camera'}"


def _is_ambiguous(url: str) -> bool:
    """With an unescaped password, there is no telling where the host is."""
    return bool(re.search(r"[/?#].*@", url.partition("://")[2]))


def _cause(error: av.FFmpegError, url: str, waited_s: float) -> str:
    if waited_s >= OPEN_TIMEOUT_S or error.errno in (errno.ETIMEDOUT, errno.EHOSTUNREACH, errno.ENETUNREACH):
        cause = "it does not answer; check its address, its power and the network"
    elif error.errno == errno.EIO and not _resolves(url):
        cause = "its host name is not known; check the spelling, or give its IP address"
    elif isinstance(error, av.HTTPUnauthorizedError) and _asks_for_sha(url):
        cause = "it asks for SHA-256 digest authentication, which FFmpeg lacks; set the camera's digest to MD5 alone"
    else:
        known = (remedy for kind, remedy in REMEDIES.items() if isinstance(error, kind))
        cause = next(known, f"{error.strerror}; check the address, the port and the scheme")
    return cause + (". In a password, write / # and ? as %2F %23 and %3F" if _is_ambiguous(url) else "")


def _asks_for_sha(url: str) -> bool:
    """FFmpeg reports that as a wrong password, so the camera is asked once more, with no login, for its challenge."""
    try:
        parts = urlsplit(url)
        target = parts._replace(netloc=(host := parts.netloc.rpartition("@")[2])).geturl()
        if parts.scheme.startswith("rtsp"):
            request = f"DESCRIBE {target} RTSP/1.0\r\nCSeq: 1\r\n\r\n"
        else:
            request = f"GET /{target.partition(host)[2].removeprefix('/')} HTTP/1.0\r\nHost: {host}\r\n\r\n"
        with ExitStack() as stack:
            address = parts.hostname, parts.port or PORTS[parts.scheme]
            link = stack.enter_context(socket.create_connection(address, READ_TIMEOUT_S))
            if parts.scheme.endswith("s"):
                link = stack.enter_context(ssl._create_unverified_context().wrap_socket(link))
            link.sendall(request.encode())
            return bool(re.search(rb'(?i)www-authenticate:.*algorithm="?SHA', link.recv(8192)))
    except (OSError, ValueError):
        return False


def _resolves(url: str) -> bool:
    """FFmpeg reports an unknown host and a failed TLS handshake alike."""
    try:
        return bool(socket.getaddrinfo(urlsplit(url).hostname, None))
    except (OSError, ValueError):
        return False
