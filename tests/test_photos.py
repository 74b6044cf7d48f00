"""Photographs at the edges of what enrolment reads."""

import struct
import subprocess
import sys
import zlib

import numpy as np
import pytest
from PIL import Image

from doorsight_tools.gallery.enrolment.media import UnusableFileError, read_photo

CAPPED = """
import resource, sys
from pathlib import Path
from doorsight_tools.gallery.enrolment.media import UnusableFileError, read_photo
used = int(Path("/proc/self/statm").read_text().split()[0]) * resource.getpagesize()
resource.setrlimit(resource.RLIMIT_AS, (used + int(sys.argv[2]) * 10**6,) * 2)
try:
    print(read_photo(Path(sys.argv[1])).shape)
except UnusableFileError as error:
    print(error)
"""


@pytest.mark.parametrize("progressive", [False, True])
@pytest.mark.parametrize("size", [(200, 150), (3600, 500)])
def test_a_jpeg_with_every_pixel_needs_no_end_marker(tmp_path, size, progressive):
    path = tmp_path / "photo.jpg"
    Image.fromarray(np.random.default_rng(0).integers(0, 255, (*size[::-1], 3), np.uint8)).save(
        path, progressive=progressive
    )
    whole, content = read_photo(path), path.read_bytes()
    path.write_bytes(content[:-2])
    assert np.array_equal(read_photo(path), whole)
    for kept in (0.2, 0.5, 0.97):
        path.write_bytes(content[: int(kept * len(content))])
        with pytest.raises(UnusableFileError, match="damaged"):
            read_photo(path)


def blank_png(path, width, height):
    """Transparent, which costs the most. It is never in memory here."""
    packer = zlib.compressobj(1)
    pixels = b"".join(packer.compress(bytes(1 + 4 * width)) for _ in range(height)) + packer.flush()
    parts = (b"IHDR" + struct.pack(">IIBBBBB", width, height, 8, 6, 0, 0, 0), b"IDAT" + pixels, b"IEND")
    chunks = (struct.pack(">I", len(part) - 4) + part + struct.pack(">I", zlib.crc32(part)) for part in parts)
    path.write_bytes(b"\x89PNG\r\n\x1a\n" + b"".join(chunks))


@pytest.mark.skipif(sys.platform != "linux", reason="caps memory as Linux does")
def test_the_largest_png_is_read_in_bounded_memory_or_refused_for_its_true_cause(tmp_path):
    def outcome(spare_mb):
        command = [sys.executable, "-c", CAPPED, tmp_path / "large.png", str(spare_mb)]
        return subprocess.run(command, capture_output=True, text=True, check=True).stdout

    blank_png(tmp_path / "large.png", 12000, 9000)
    assert outcome(800) == "(1200, 1600, 3)\n"
    assert "too large for this computer's memory" in outcome(200)
    blank_png(tmp_path / "large.png", 12000, 9200)
    assert "larger than 110 megapixels" in outcome(200)


def test_a_large_photograph_keeps_its_orientation(tmp_path):
    photo, tags = Image.new("RGB", (7000, 700)), Image.Exif()
    photo.paste("red", (0, 0, 700, 700))
    tags[274] = 6
    photo.save(tmp_path / "wide.png", exif=tags, compress_level=1)
    image = read_photo(tmp_path / "wide.png")
    assert image.shape == (1600, 160, 3)
    assert image[[50, 1500], 80].tolist() == [[0, 0, 255], [0, 0, 0]]
