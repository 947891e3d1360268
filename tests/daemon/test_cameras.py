import itertools
import time
from contextlib import closing
from pathlib import Path
from types import SimpleNamespace
from unittest.mock import Mock

import cv2
import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from edgeface.cameras import capture
from edgeface.cameras import feed as feeds
from edgeface.cameras.camera import CameraError
from edgeface.cameras.feed import open_feed
from edgeface.cameras.frames import STALE_SECONDS, frame_view
from edgeface.cameras.live import LiveFeed
from edgeface.cameras.pi import PiCamera
from edgeface.cameras.source import parse_source
from edgeface.config.camera import CameraSettings
from edgeface.errors import InputError
from rig import fake_picamera2
from rig.door import wait_until
from rig.rtsp_server import FPS, RtspCamera
from rig.scripted import paint, write_frames

SIZE = (200, 120)  # not a multiple of any stride
LOGIN = "door:hunter2"


def card(number=0):
    """Blue, green, red and grey quarters, and a moving dot so that no frame is a repeat."""
    quarters = np.array([[[220, 30, 30], [30, 220, 30]], [[30, 30, 220], [128] * 3]], np.uint8)
    picture = cv2.resize(quarters, SIZE, interpolation=cv2.INTER_NEAREST)
    picture[:4, number % 50 * 4 :][:, :4] = 255
    return picture


def first_frame(text, **camera):
    with closing(open_feed(parse_source(text), CameraSettings(size=SIZE, **camera))) as feed:
        return next(frame for _, frame in itertools.islice(feed, 300) if frame is not None)


@pytest.fixture
def clip(tmp_path):
    return write_frames(tmp_path / "card.avi", [card(n) for n in range(48)], "FMP4", FPS)


@pytest.fixture
def stream(clip):
    with RtspCamera(clip, LOGIN) as server:
        yield server


@pytest.fixture
def sensor(monkeypatch):
    numbers = itertools.count()
    sensor = SimpleNamespace(plugged_in=lambda: True, expose=lambda size: card(next(numbers)))
    monkeypatch.setattr(feeds, "import_driver", lambda: fake_picamera2.driver_for(sensor))
    return sensor


def test_one_picture_comes_out_of_every_source_alike(clip, stream, sensor, monkeypatch):
    frames = [
        first_frame(text)
        for text in (str(clip), f"rtsp://{LOGIN}@{stream.address}/door", "picamera")
    ]
    # No webcam can be made here. A file stands in for the device, behind the same OpenCV calls.
    file = cv2.VideoCapture(str(clip))
    webcam = Mock(wraps=file, grab=lambda: time.sleep(1 / FPS) or file.grab())
    monkeypatch.setattr(capture.cv2, "VideoCapture", lambda device, backend: webcam)
    frames.append(first_frame("usb:0"))
    for frame in frames:
        assert (frame.shape, frame.dtype) == (card().shape, np.uint8)
        assert cv2.absdiff(frame, card()).mean() < 5


def test_backlight_settings_reach_the_pi_camera(sensor):
    first_frame("picamera", exposure=1.5, metering="spot")
    assert (sensor.controls["ExposureValue"], sensor.controls["AeMeteringMode"]) == (1.5, 1)


def test_the_pi_camera_gives_its_full_view_and_slows_to_8_frames_in_the_dark(sensor):
    first_frame("picamera")
    assert sensor.crop == (0, 0, 3280, 2464)
    assert round(1e6 / sensor.longest_exposure) == 8


@pytest.mark.parametrize("fault", [{"plugged_in": lambda: False}, {"in_use": True}])
def test_a_pi_camera_that_is_missing_or_busy_leaks_no_descriptor(sensor, fault):
    vars(sensor).update(fault)
    before = len(list(Path("/dev/fd").iterdir()))
    for _ in range(50):
        with pytest.raises(CameraError):
            PiCamera(fake_picamera2.driver_for(sensor), 0, CameraSettings())
    assert len(list(Path("/dev/fd").iterdir())) < before + 10


def test_a_stream_may_wait_long_for_its_first_key_frame_but_not_later(monkeypatch):
    monkeypatch.setattr(capture, "READ_SECONDS", 0.02)
    grabs = iter([False, False, False, True, False])
    stream = Mock(grab=lambda: time.sleep(0.02) or next(grabs), retrieve=lambda: (True, card()))
    camera = capture.OpenCVCamera(stream, stamped=False, patience=60)
    assert camera.read()[0].shape == card().shape
    with pytest.raises(CameraError):
        camera.read()


def test_large_frames_of_an_empty_porch_are_decoded_but_seldom_converted():
    large = np.zeros((1920, 2560, 3), np.uint8)
    stream = Mock(grab=Mock(side_effect=lambda: not time.sleep(0.001)), retrieve=lambda: (1, large))
    camera = capture.OpenCVCamera(stream, stamped=False)
    began = time.monotonic()
    for resting in (False, False, False):
        camera.read(resting)
    assert stream.grab.call_count == 3
    camera.read(resting=True)
    assert time.monotonic() - began >= capture.RESTING_SECONDS


def test_a_live_change_of_shape_comes_through():
    sizes = itertools.cycle([(128, 96), (160, 90)])
    camera = SimpleNamespace(close=lambda: None)
    camera.read = lambda resting: time.sleep(0.003) or (paint("Ana", next(sizes)), 0.0)
    with closing(LiveFeed("camera", lambda: camera, CameraSettings(region=(0, 0, 0.5, 1)))) as feed:
        shapes = {frame.shape for _, frame in itertools.islice(feed, 60) if frame is not None}
    assert shapes == {(96, 64, 3), (90, 80, 3)}


def test_late_frames_from_the_pi_camera_are_never_used(sensor):
    sensor.lag = 2 * STALE_SECONDS
    with closing(open_feed(parse_source("picamera"), CameraSettings())) as feed:
        assert all(frame is None for _, frame in itertools.islice(feed, 5))


def test_the_backlog_of_a_stalled_stream_is_known_to_be_old(stream):
    with closing(capture.open_stream(f"rtsp://{LOGIN}@{stream.address}/door")) as camera:
        wait_until(lambda: [camera.read() for _ in range(10)][-1][1] < 0.1)
        stream.flowing.clear()
        time.sleep(1.4 * STALE_SECONDS)
        stream.flowing.set()
        assert max(camera.read()[1] for _ in range(10)) > STALE_SECONDS
        wait_until(lambda: camera.read()[1] < 0.2)


def test_a_stream_that_sends_fewer_frames_than_it_stamps_stays_fresh(stream):
    stream.sent_fps = FPS / 2
    with closing(capture.open_stream(f"rtsp://{LOGIN}@{stream.address}/door")) as camera:
        for _ in range(2 * FPS):  # by its stamps, the stream is now two seconds behind
            camera.read()
        wait_until(lambda: camera.read()[1] < 0.2)


def test_a_silent_stream_is_reported_and_reopened(stream):
    source = parse_source(f"rtsp://{LOGIN}@{stream.address}/door")
    with closing(open_feed(source, CameraSettings())) as feed:
        frames = iter(feed)
        wait_until(lambda: next(frames)[1] is not None)
        stream.flowing.clear()
        wait_until(lambda: next(frames) and feed.trouble)
        stream.flowing.set()
        wait_until(lambda: next(frames)[1] is not None and not feed.trouble)


def test_a_password_reaches_no_output_and_no_file(door, stream):
    door.start("--simulate", "--source", f"rtsp://door:wrong-hunter2@{stream.address}/?p=hunter2")
    assert door.expect("camera_lost")["source"] == f"rtsp://{stream.address}"
    printed = door.command("status")
    door.stop()
    assert "hunter2" not in printed + door.errors + str(door.events)
    assert not any(b"hunter2" in file.read_bytes() for file in door.state.iterdir())


@given(
    st.sampled_from(
        ["rtsp://me:{}@cam/a", "rtsp://cam/a?pw={}", "rtsp:/me:{}@cam", "me:{}@cam", "ftp://{}@c"]
    ),
    st.text("@/:?#%& x", max_size=4),
)
@settings(derandomize=True)
def test_no_password_shows_in_a_name_or_an_error(pattern, middle):
    try:
        shown = repr(parse_source(pattern.format(f"hunter{middle}hunter")))
    except InputError as error:
        shown = str(error)
    assert "hunter" not in shown


def test_a_slow_reader_gets_only_the_newest_frame():
    made = []

    def read(resting):
        time.sleep(0.001)
        made.append(paint("empty"))
        return made[-1], 0.0

    camera = SimpleNamespace(read=read, close=lambda: None)
    with closing(LiveFeed("camera", lambda: camera, CameraSettings())) as feed:
        wait_until(lambda: len(made) > 20)
        frame = next(frame for _, frame in feed if frame is not None)
    assert not any(frame is early for early in made[:19])


def test_reopening_backs_off():
    tries = []

    def fail():
        tries.append(time.monotonic())
        raise CameraError("gone")

    with closing(LiveFeed("camera", fail, CameraSettings())) as feed:
        wait_until(lambda: len(tries) == 3)
    assert feed.trouble == "gone"
    assert all(np.diff(tries[:3]) >= [0.25, 0.5])


@pytest.mark.parametrize("rotation", [0, 90, 180, 270])
def test_the_region_is_measured_on_the_upright_picture(rotation):
    upright = np.random.default_rng(0).integers(0, 256, (40, 60, 3), np.uint8)
    mounted = np.ascontiguousarray(np.rot90(upright, rotation // 90))
    view = frame_view(mounted, CameraSettings(rotation=rotation, region=(0.1, 0.25, 0.5, 1)))
    assert np.array_equal(view, upright[10:, 6:30])
