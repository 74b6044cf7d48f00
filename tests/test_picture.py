"""A lazy picture must be indistinguishable from the array that it stands for."""

import av
import cv2
import numpy as np
import pytest

from doorsight.base.picture import BT601, BT709, Picture


def smooth(rows, columns):
    noise = np.random.default_rng(0).integers(30, 225, (4, 5, 3), np.uint8)
    return cv2.resize(noise, (columns, rows), interpolation=cv2.INTER_LINEAR)


def planar(image, pixel_format="yuv420p", **options):
    frame = av.VideoFrame.from_ndarray(image, "bgr24").reformat(format=pixel_format, **options)
    return [np.frombuffer(p, np.uint8).reshape(p.height, -1)[:, : p.width] for p in frame.planes]


def distance(a, b):
    assert a.shape == b.shape
    return np.abs(a.astype(int) - b).max(initial=0)


@pytest.mark.parametrize("full_range", [False, True])
@pytest.mark.parametrize(("matrix", "name"), [(BT601, "ITU601"), (BT709, "ITU709")])
def test_colours_come_back_as_ffmpeg_stored_them(matrix, name, full_range):
    image = smooth(120, 160)
    planes = planar(image, "yuv444p", dst_colorspace=name, dst_color_range="JPEG" if full_range else "MPEG")
    assert distance(Picture(*planes, matrix=matrix, full_range=full_range)[:, :], image) <= 2
    assert distance(Picture(*planes, matrix=matrix, full_range=not full_range)[:, :], image) > 8


@pytest.mark.parametrize("pixel_aspect", [1, 2, 10 / 11])
@pytest.mark.parametrize("degrees", [0, 90, 180, 270])
@pytest.mark.parametrize("pixel_format", ["yuv420p", "yuv422p", "yuv411p"])
def test_any_part_equals_that_part_of_the_whole(pixel_format, degrees, pixel_aspect):
    image, random = smooth(121, 163), np.random.default_rng(1)
    picture = Picture(*planar(image, pixel_format), full_range=False).with_aspect(163 * pixel_aspect / 121)
    picture = picture.turned(degrees)
    size = {1: (163, 121), 2: (326, 121)}.get(pixel_aspect, (163, 133))
    expected, whole = np.rot90(cv2.resize(image, size), -degrees // 90), picture[:, :]
    assert picture.shape == expected.shape
    assert distance(whole, expected) <= 16
    assert distance(picture.grey(), cv2.cvtColor(expected, cv2.COLOR_BGR2GRAY)) <= 3
    assert distance(picture.resized((40, 30)), cv2.resize(expected, (40, 30), interpolation=cv2.INTER_AREA)) <= 8
    for _ in range(30):
        outer, inner = (tuple(slice(*random.integers(-20, 200, 2)) for _ in "yx") for _ in "ab")
        assert distance(picture[outer], whole[outer]) <= (pixel_aspect != 1)
        assert distance(picture.region(*outer)[inner], whole[outer][inner]) <= (pixel_aspect != 1)


@pytest.mark.parametrize("size", [(640, 360), (333, 77), (60, 34), (1, 1), (2000, 1100)])
def test_a_reduction_averages_fine_detail_and_keeps_things_in_place(size):
    noise = np.random.default_rng(0).integers(0, 256, (1080, 1920), np.uint8)
    exact = cv2.resize(noise, size, interpolation=cv2.INTER_AREA)
    assert Picture(noise).grey(size).std() <= 1.3 * exact.std()
    image = smooth(1080, 1920)
    assert distance(Picture(image).resized(size), cv2.resize(image, size, interpolation=cv2.INTER_AREA)) <= 3


def test_luma_and_plain_arrays_are_not_copied():
    image = smooth(60, 80)
    planes = planar(image)
    part = Picture(*planes, full_range=False).region(slice(3, 40), slice(5, 50))
    assert np.shares_memory(part.luma, planes[0])
    assert np.array_equal(part.luma, planes[0][3:40, 5:50])
    assert np.shares_memory(Picture.of(image)[5:9, 2:7], image)
    assert np.array_equal(Picture.of(image[..., 0])[5:9], image[5:9, :, [0, 0, 0]])
