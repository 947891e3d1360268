import io

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from edgeface.control.channel import Channel, HungUpError
from edgeface.errors import EdgefaceError, InputError
from edgeface.transfer.ssh import check_destination


def on_the_wire(message, content):
    wire = io.BytesIO()
    Channel(io.BytesIO(), wire).send(message, content)
    return wire.getvalue()


def received(wire):
    return Channel(io.BytesIO(wire), io.BytesIO()).receive()


@settings(derandomize=True, deadline=None)
@given(st.text(), st.binary(min_size=1), st.data())
def test_a_file_arrives_whole_or_not_at_all(name, content, data):
    wire = on_the_wire({"file": name}, content)
    message, arrived = received(wire)
    assert (message["file"], arrived) == (name, content)
    with pytest.raises(EdgefaceError):
        received(wire[: data.draw(st.integers(0, len(wire) - 1))])
    damaged = bytearray(wire)
    damaged[-data.draw(st.integers(1, len(content)))] ^= 1
    with pytest.raises(EdgefaceError, match="damaged"):
        received(damaged)


@pytest.mark.parametrize("line", [b"[]", b"\xff", b'{"size": "1"}', b'{"size": 9e99}', b"[" * 9999])
def test_nonsense_is_an_error_with_a_message(line):
    with pytest.raises(EdgefaceError) as caught:
        received(line + b"\n")
    assert not isinstance(caught.value, HungUpError)


@pytest.mark.parametrize(("version", "advice"), [(b"1", "install.sh"), (b"9", "here too")])
def test_a_door_of_another_release_says_which_to_upgrade(version, advice):
    greeting = io.BytesIO(b"Welcome\n\nedgeface remote, version %s\n" % version)
    with pytest.raises(EdgefaceError, match=advice):
        Channel(greeting, io.BytesIO()).await_greeting()


@pytest.mark.parametrize(
    "text", ["door", "pi@door.local", "pi@192.0.2.7", "pi@2001:db8::7", "ssh://pi@door:2222"]
)
def test_destinations_as_ssh_takes_them(text):
    check_destination(text)


@pytest.mark.parametrize("text", ["", "-v", "pi@", "pi@door:/home", "pi@door:22", "a b", "a;b"])
def test_anything_else_is_refused_before_ssh_starts(text):
    with pytest.raises(InputError, match="user@host"):
        check_destination(text)
