"""A network camera on loopback: RTSP over TCP, sending MPEG-4, H.264 or H.265 as RTP."""

import base64
import itertools
import math
import re
import socketserver
import struct
import threading
import time
from contextlib import suppress

import cv2

FPS = 25
PIECE = 1400
START_CODE = re.compile(b"\0{2,3}\1")


class RtspCamera(socketserver.ThreadingTCPServer):
    """Loops a video file. While `flowing` is clear, its frames pile up unsent.

    A viewer joins at `first_frame`: a camera does not wait for a key frame. `sent_fps` can be
    changed at any time, while the stamps go on claiming the file's own rate.

    A `small_clip` is served at any path that ends in `_sub`, in step with the large stream.
    """

    daemon_threads = True

    def __init__(self, clip, login, first_frame=0, small_clip=None):
        super().__init__(("127.0.0.1", 0), Session)
        self.large, self.small = Film(clip), small_clip and Film(small_clip)
        self.fps = self.sent_fps = self.large.fps
        self.first_frame, self.viewings = first_frame, 0
        self.began = None
        """When the latest viewer of the large stream was sent `first_frame`."""
        self.authorization = "Basic " + base64.b64encode(login.encode()).decode()
        self.address = f"127.0.0.1:{self.server_address[1]}"
        self.flowing = threading.Event()
        self.flowing.set()
        threading.Thread(target=self.serve_forever, args=[0.05], daemon=True).start()

    def __exit__(self, *_):
        self.shutdown()
        self.server_close()


class Film:
    def __init__(self, clip):
        capture = cv2.VideoCapture(str(clip), cv2.CAP_FFMPEG, [cv2.CAP_PROP_FORMAT, -1])
        fourcc = int(capture.get(cv2.CAP_PROP_FOURCC)).to_bytes(4, "little")
        self.codec = {b"h264": H264, b"hevc": H265}.get(fourcc, Mpeg4)
        self.fps, self.frames = capture.get(cv2.CAP_PROP_FPS), []
        while (packet := capture.read()[1]) is not None:
            self.frames.append(packet.tobytes())


class Session(socketserver.StreamRequestHandler):
    def handle(self):
        with suppress(OSError):
            while request := self.read_request():
                if self.answer(request) == "PLAY":
                    self.stream()

    def read_request(self):
        request = ""
        while (line := self.rfile.readline().decode()).strip():
            request += line
        return request

    def answer(self, request):
        method, status, body = request.split()[0], "200 OK", ""
        headers = [re.search(r"CSeq: \d+", request)[0], "Session: 1"]
        if self.server.authorization not in request:
            method, status = None, "401 Unauthorized"
            headers.append('WWW-Authenticate: Basic realm="camera"')
        elif method == "DESCRIBE" and not self.choose_film(request.split()[1]):
            status = "404 Not Found"
        elif method == "DESCRIBE":
            codec = self.film.codec
            body = (
                f"v=0\r\ns=door\r\nm=video 0 RTP/AVP 96\r\na=rtpmap:96 {codec.name}/90000\r\n"
                f"a=fmtp:96 {codec.parameters(self.film.frames[0])}\r\na=control:video\r\n"
            )
        elif method == "SETUP" and "TCP" not in request:
            status = "461 Unsupported Transport"
        elif method == "SETUP":
            headers.append("Transport: RTP/AVP/TCP;unicast;interleaved=0-1")
        lines = [f"RTSP/1.0 {status}", *headers, f"Content-Length: {len(body)}", "", body]
        self.wfile.write("\r\n".join(lines).encode())
        return method

    def choose_film(self, url):
        self.film = self.server.small if url.endswith("_sub") else self.server.large
        return self.film

    def stream(self):
        server, due, sequence = self.server, time.monotonic(), itertools.count()
        if self.film is server.large:
            server.viewings, server.began = server.viewings + 1, due
        missed = math.ceil((due - server.began) * server.fps)
        due = server.began + missed / server.fps
        frames = itertools.cycle(self.film.frames)
        frames = itertools.islice(frames, server.first_frame + missed, None)
        for number, frame in enumerate(frames):
            time.sleep(max(0, due - time.monotonic()))
            due += 1 / server.sent_fps
            server.flowing.wait()
            pieces, stamp = self.film.codec.pieces(frame), round(number * 90_000 / server.fps)
            packets = []
            for index, piece in enumerate(pieces, 1):
                kind = 96 | 0x80 if index == len(pieces) else 96
                packet = struct.pack("!BBHII", 0x80, kind, next(sequence) % 65536, stamp, 1) + piece
                packets.append(struct.pack("!cBH", b"$", 0, len(packet)) + packet)
            self.wfile.write(b"".join(packets))


class Mpeg4:
    """RFC 6416."""

    name = "MP4V-ES"

    @staticmethod
    def parameters(first):
        return "config=" + first[: first.index(b"\0\0\1\xb6")].hex()

    @staticmethod
    def pieces(frame):
        return cut(frame)


class H264:
    """RFC 6184."""

    name = "H264"

    @staticmethod
    def parameters(first):
        sets = [encoded(unit) for unit in units(first) if unit[0] & 31 in (7, 8)]
        return "packetization-mode=1;sprop-parameter-sets=" + ",".join(sets)

    @staticmethod
    def pieces(frame):
        return [
            piece
            for unit in units(frame)
            for piece in fragments(unit, bytes([unit[0] & 0xE0 | 28]), unit[0] & 31)
        ]


class H265:
    """RFC 7798."""

    name = "H265"

    @staticmethod
    def parameters(first):
        by_type = {unit[0] >> 1: encoded(unit) for unit in units(first)}
        return f"sprop-vps={by_type[32]};sprop-sps={by_type[33]};sprop-pps={by_type[34]}"

    @staticmethod
    def pieces(frame):
        return [
            piece
            for unit in units(frame)
            for piece in fragments(unit, bytes([49 << 1, unit[1]]), unit[0] >> 1)
        ]


def units(frame):
    return list(filter(None, START_CODE.split(frame)))


def encoded(unit):
    return base64.b64encode(unit).decode()


def cut(content):
    return [content[start : start + PIECE] for start in range(0, len(content), PIECE)]


def fragments(unit, header, kind):
    if len(unit) <= 2 * PIECE:
        return [unit]
    parts = cut(unit[len(header) :])
    flags = [0x80, *[0] * (len(parts) - 2), 0x40]
    return [header + bytes([flag | kind]) + part for flag, part in zip(flags, parts, strict=True)]
