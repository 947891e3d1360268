"""A large file over a channel, in pieces, so that neither end holds it in memory."""

from collections.abc import Iterable, Iterator
from functools import partial
from typing import IO

from edgeface.control.channel import Channel
from edgeface.errors import EdgefaceError
from edgeface.moving.archive import MB, MOST_BYTES


def send_pieces(channel: Channel, pieces: Iterable[bytes]) -> None:
    for piece in pieces:
        channel.send({}, piece)
    channel.send({}, b"")


def receive_pieces(channel: Channel) -> Iterator[bytes]:
    size = 0
    while piece := channel.receive()[1]:
        if (size := size + len(piece)) > MOST_BYTES:
            raise EdgefaceError(f"The other end sent over {MOST_BYTES // MB} MB, the limit.")
        yield piece


def send_file(channel: Channel, file: IO[bytes]) -> None:
    file.seek(0)
    send_pieces(channel, iter(partial(file.read, MB), b""))


def receive_file(channel: Channel, file: IO[bytes]) -> None:
    file.writelines(receive_pieces(channel))
    file.flush()
