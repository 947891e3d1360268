"""A large stream is decoded only while its small stream shows that something happens."""

import itertools
import time
from contextlib import closing
from types import SimpleNamespace

import av
import cv2
import numpy as np
import pytest

from edgeface.cameras import feed as feeds
from edgeface.cameras import large_stream, small_stream
from edgeface.cameras.large_stream import LargeStream
from edgeface.cameras.small_stream import SmallStream, small_stream_url
from edgeface.cameras.source import parse_source
from edgeface.config.camera import CameraSettings
from rig.door import wait_until
from rig.rtsp_server import RtspCamera

KEY_EVERY = 10


def porch(seed=0):
    blocks = np.random.default_rng(seed).integers(90, 220, (6, 8, 1), np.uint8).repeat(3, 2)
    return cv2.resize(blocks, (192, 144))


def marked(number):
    """The porch, with a small mark whose place gives the number."""
    picture = porch()
    picture[:2, number * 4 :][:, :4] = 0
    return picture


def encode(path, codec="libx264", **more):
    with av.open(path, "w", format="mp4") as file:
        options = {"x265-params": "log-level=0:open-gop=0:pools=none"} if "265" in codec else {}
        options |= {"g": str(KEY_EVERY), "tune": "zerolatency", "crf": "10"} | more
        stream = file.add_stream(codec, 25, options, width=192, height=144)
        for number in range(4 * KEY_EVERY):
            file.mux(stream.encode(av.VideoFrame.from_ndarray(marked(number), "bgr24")))
        file.mux(stream.encode())
    return path


@pytest.mark.parametrize(
    ("large", "small"),
    [
        ("/Preview_01_main", "/Preview_01_sub"),
        ("/stream1", "/stream2"),
        ("/Streaming/channels/101", "/Streaming/channels/102"),
        ("/cam/realmonitor?channel=1&subtype=0", "/cam/realmonitor?channel=1&subtype=1"),
        ("/Preview_01_sub", None),
        ("/stream12", None),
        ("_main", None),  # the password must never go to another host
    ],
)
def test_the_small_stream_is_found_by_its_name(large, small):
    assert small_stream_url(f"rtsp://a:b@cam{large}") == (small and f"rtsp://a:b@cam{small}")


@pytest.fixture
def never_due(monkeypatch):
    for name in ("STILL_PICTURE_SECONDS", "_UNREADABLE_SECONDS"):
        monkeypatch.setattr(large_stream, name, 1e6)


@pytest.mark.usefixtures("never_due")
@pytest.mark.parametrize(("encoder", "codec"), [("libx264", "h264"), ("libx265", "hevc")])
@pytest.mark.parametrize("catch_up_seconds", [0, 1e6])
@pytest.mark.parametrize("woken_by", ["movement", "the door"])
def test_the_first_picture_after_a_still_spell_is_the_newest_and_whole(
    tmp_path, monkeypatch, encoder, codec, catch_up_seconds, woken_by
):
    monkeypatch.setattr(large_stream, "CATCH_UP_SECONDS", catch_up_seconds)
    capture = cv2.VideoCapture(str(encode(tmp_path / "large.mp4", encoder)))
    small = SimpleNamespace(is_still=lambda: True, compare_view=len, close=lambda: None)
    with closing(LargeStream(capture, codec, lambda: small)) as camera:
        assert camera.read(resting=True)[0] is not None
        assert all(camera.read(resting=True)[0] is None for _ in range(26))
        assert len(camera._held) == (7 if catch_up_seconds else 0)
        small.is_still = lambda: woken_by != "movement"
        frame, _ = camera.read(resting=woken_by != "the door")
    errors = [cv2.norm(frame, marked(number)) for number in range(4 * KEY_EVERY)]
    assert np.argmin(errors) == 27
    assert cv2.absdiff(frame, marked(27)).mean() < 3


@pytest.mark.usefixtures("never_due")
def test_a_decoder_that_reorders_frames_gives_none_from_before_a_still_spell(tmp_path, monkeypatch):
    monkeypatch.setattr(large_stream, "CATCH_UP_SECONDS", 1e6)
    capture = cv2.VideoCapture(str(encode(tmp_path / "large.mp4", tune="film", bf="2")))
    small = SimpleNamespace(is_still=lambda: True, compare_view=len, close=lambda: None)
    with closing(LargeStream(capture, "h264", lambda: small)) as camera:
        for _ in range(2 * KEY_EVERY):
            camera.read(resting=True)
        frame = next(frame for frame, _ in iter(camera.read, None) if frame is not None)
    errors = [cv2.norm(frame, marked(number)) for number in range(4 * KEY_EVERY)]
    assert np.argmin(errors) == 2 * KEY_EVERY


@pytest.mark.usefixtures("never_due")
@pytest.mark.parametrize(("key_seconds", "held"), [(0.1, KEY_EVERY), (0.44, KEY_EVERY - 1)])
def test_slow_key_frames_do_not_make_it_decode_the_others(tmp_path, key_seconds, held):
    capture = cv2.VideoCapture(str(encode(tmp_path / "large.mp4")))
    small = SimpleNamespace(is_still=lambda: True, compare_view=len, close=lambda: None)
    with closing(LargeStream(capture, "h264", lambda: small)) as camera:
        for _ in range(KEY_EVERY):
            camera.read()
        camera._costs[True].extend([key_seconds] * 60)
        camera._costs[False].extend([0.01] * 60)
        for _ in range(KEY_EVERY):
            camera.read(resting=True)
        assert len(camera._held) == held


@pytest.mark.parametrize("doubt", ["movement", "darkness", "late", "frozen", "lost", "other view"])
def test_the_porch_is_not_still_on_any_doubt(monkeypatch, doubt):
    monkeypatch.setattr(small_stream, "STILL_SECONDS", 0.01)
    numbers, state = itertools.count(), SimpleNamespace(doubt=None)

    def read(resting):
        time.sleep(0.002)
        number = next(numbers)
        pictures = {"movement": porch(number), "darkness": porch() // 4 + number % 2}
        pictures["frozen"] = porch()
        if state.doubt == "lost":
            raise OSError
        return pictures.get(state.doubt, porch() + number % 2), 5.0 * (state.doubt == "late")

    camera = SimpleNamespace(read=read, close=lambda: None)
    with closing(SmallStream(lambda: camera, CameraSettings)) as small:
        wait_until(lambda: small.compare_view(porch()) or small.is_still())
        state.doubt, seen = doubt, next(numbers)
        small.compare_view(porch(1 if doubt == "other view" else 0))
        if doubt in ("movement", "darkness"):
            wait_until(lambda: next(numbers) > seen + 200)
            began = time.monotonic()
            wait_until(lambda: small._moved_at > began)
        if doubt == "frozen":
            monkeypatch.setattr(small_stream, "FROZEN_SECONDS", 0.2)
        wait_until(lambda: not small.is_still())


@pytest.mark.parametrize("has_small_stream", [True, False])
def test_a_camera_gives_pictures_with_or_without_a_small_stream(
    tmp_path, monkeypatch, has_small_stream
):
    monkeypatch.setattr(feeds, "LARGE_PIXELS", 0)
    monkeypatch.setattr(small_stream, "STILL_SECONDS", 0)
    monkeypatch.setattr(small_stream, "RETRY_SECONDS", 0.1)
    clip, answers = encode(tmp_path / "porch.mp4"), []
    is_still = SmallStream.is_still
    monkeypatch.setattr(
        SmallStream, "is_still", lambda self: answers.append(is_still(self)) or answers[-1]
    )
    with RtspCamera(clip, "a:b", 1, small_clip=clip if has_small_stream else None) as camera:
        source = parse_source(f"rtsp://a:b@{camera.address}/door_main")
        with closing(feeds.open_feed(source, CameraSettings())) as feed:
            wait_until(lambda: any(answers) if has_small_stream else len(answers) > 10, 120)
            feed.attend()
            frame = next(frame for _, frame in feed if frame is not None)
    assert any(answers) == has_small_stream
    assert cv2.absdiff(frame, porch()).mean() < 3
