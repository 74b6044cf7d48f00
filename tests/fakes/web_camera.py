"""A camera on loopback whose every picture shows the time at which it was taken."""

import threading
import time
from contextlib import suppress
from fractions import Fraction
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from itertools import count
from types import SimpleNamespace

import av
import cv2
import numpy as np

FPS, BITS = 10, 40


def stamped(size):
    bars = np.array([[40 + 180 * (int(time.time() * 100) >> bit & 1) for bit in range(BITS)]], np.uint8)
    return cv2.cvtColor(cv2.resize(bars, size, interpolation=cv2.INTER_NEAREST), cv2.COLOR_GRAY2BGR)


def stamp_of(image):
    bars = cv2.resize(image[..., 0], (BITS, 1), interpolation=cv2.INTER_AREA)[0]
    return sum(1 << bit for bit in range(BITS) if bars[bit] > 128) / 100


class WebCamera(ThreadingHTTPServer):
    """Serves /mjpeg, /h264.ts and /still, and at other paths the ways in which a camera fails."""

    def __init__(self, key_frames=10, joined_late=False):
        super().__init__(("127.0.0.1", 0), Handler)
        self.size, self.key_frames, self.joined_late = (320, 240), key_frames, joined_late
        self.url, self.requests, self.closed = f"http://127.0.0.1:{self.server_port}", 0, threading.Event()
        threading.Thread(target=self.serve_forever, args=(0.05,), daemon=True).start()

    def __exit__(self, *_):
        self.closed.set()
        self.shutdown()
        self.server_close()

    def handle_error(self, *_):
        pass

    def pictures(self):
        start_s = time.monotonic()
        for number in count():
            if self.closed.wait(start_s + number / FPS - time.monotonic()):
                return
            yield stamped(self.size)


class Handler(BaseHTTPRequestHandler):
    timeout = 2

    def do_GET(self):
        camera, path = self.server, self.path[1:].partition("?")[0]
        camera.requests += 1
        self.connection.settimeout(None)
        if path.isdigit():
            self.send_error(int(path))
        elif path == "sha-256":
            self.send_response(401)
            self.send_header("WWW-Authenticate", 'Digest realm="camera", nonce="1", algorithm=SHA-256')
            self.end_headers()
        elif path == "silent":
            camera.closed.wait()
        elif path == "page":
            self._start("text/html", b"<html><body>Log in</body></html>")
        elif path.startswith("still"):
            kind = "png" if path.endswith("png") else "jpeg"
            self._start(f"image/{kind}", cv2.imencode(f".{kind}", stamped(camera.size))[1].tobytes())
        elif path == "mjpeg":
            self._start("multipart/x-mixed-replace; boundary=next")
            for picture in camera.pictures():
                jpeg = cv2.imencode(".jpg", picture)[1].tobytes()
                self.wfile.write(b"--next\r\nContent-Type: image/jpeg\r\nContent-Length: %d\r\n\r\n" % len(jpeg))
                self.wfile.write(jpeg + b"\r\n")
        elif path == "h264.ts":
            self._start("video/mp2t")
            with suppress(av.FFmpegError):
                self._send_h264(camera)

    def _start(self, kind, body=b""):
        self.send_response(200)
        self.send_header("Content-Type", kind)
        if body:
            self.send_header("Content-Length", len(body))
        self.end_headers()
        self.wfile.write(body)

    def _send_h264(self, camera):
        sending, encoder = not camera.joined_late, None
        socket = SimpleNamespace(write=lambda data: self.wfile.write(data) if sending else len(data))
        with av.open(socket, "w", "mpegts", {"flush_packets": "1"}) as container:
            stream = container.add_stream("libx264", FPS)
            for number, picture in enumerate(camera.pictures()):
                if not encoder or (encoder.height, encoder.width) != picture.shape[:2]:
                    encoder = av.CodecContext.create("libx264", "w")
                    encoder.height, encoder.width, encoder.pix_fmt = *picture.shape[:2], "yuv420p"
                    encoder.time_base, encoder.gop_size = Fraction(1, FPS), camera.key_frames
                    encoder.options = {"tune": "zerolatency", "preset": "ultrafast"}
                frame = av.VideoFrame.from_ndarray(picture, "bgr24")
                frame.pts, frame.time_base = number, encoder.time_base
                for packet in encoder.encode(frame):
                    packet.stream = stream
                    container.mux(packet)
                sending |= number > 2

    def log_message(self, *_):
        pass
