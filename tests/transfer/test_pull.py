import subprocess
import sys

import pytest

from edgeface.errors import EdgefaceError, InputError
from edgeface.transfer.pull import pull_photos
from tests.transfer.loopback_ssh import write_program


def put(folder, files):
    for name, content in files.items():
        (folder / name).parent.mkdir(parents=True, exist_ok=True)
        (folder / name).write_bytes(content)


def files_in(folder):
    files = filter(lambda path: path.is_file(), folder.rglob("*"))
    return {str(path.relative_to(folder)): path.read_bytes() for path in files}


def pull(host, folder):
    command = [sys.executable, "-m", "edgeface", "pull", host]
    return subprocess.run(command, cwd=folder, capture_output=True, text=True, check=True).stdout


def test_photos_arrive_private_and_only_once(door, host, tmp_path):
    photos = {"Zoë O'Neil; $(x)/1.jpg": b"\0\r\n" * 99_999, "Ana/1.jpg": b"a", "Ana/2.jpg": b"b"}
    put(door.state / "photos", photos)
    assert "photos/Ana: 2 new of the door's 2" in pull(host, tmp_path)
    assert files_in(tmp_path / "photos") == photos
    assert not any(path.stat().st_mode & 0o077 for path in tmp_path.rglob("*"))

    (tmp_path / "photos/Ana/1.jpg").rename(tmp_path / "photos/Ana/best.jpg")
    assert "photos/Ana: 0 new of the door's 2" in pull(host, tmp_path)
    assert files_in(door.state / "photos") == photos


def test_a_person_keeps_one_folder_and_nothing_is_overwritten(door, host, tmp_path):
    put(door.state / "photos", {"Zoë/1.jpg": b"door", "Zoë/notes.py": b"not a photo"})
    put(tmp_path, {"zoe\u0308/1.jpg": b"mine"})
    list(pull_photos(host, tmp_path))
    assert len(list(tmp_path.iterdir())) == 1
    assert files_in(tmp_path)["zoe\u0308/1.jpg"] == b"mine"
    assert sorted(files_in(tmp_path).values()) == [b"door", b"mine"]


def test_a_door_without_photos_says_how_to_take_some(host, tmp_path):
    assert "edgeface enrol" in pull(host, tmp_path)
    assert not list(tmp_path.iterdir())


@pytest.mark.parametrize(
    ("person", "file"), [("..", "1.jpg"), ("../Ana", "1.jpg"), ("Ana", "../../1.jpg")]
)
def test_no_name_leads_out_of_the_folder(server, host, tmp_path, person, file):
    lines = ["edgeface remote, version 3", f'{{"person": "{person}", "offer": ["0"]}}']
    lines.append(f'{{"file": "{file}"}}')
    write_program(server / "edgeface", "".join(f"echo '{line}'\n" for line in lines) + "cat >&2")
    with pytest.raises(InputError, match="cannot be a name"):
        list(pull_photos(host, tmp_path / "photos"))
    assert not list(tmp_path.iterdir())


@pytest.mark.parametrize(
    ("program", "script", "remedy"),
    [
        ("sudo", "echo 'sudo: a password is required' >&2; exit 1", "required. Run deploy/install"),
        ("edgeface", "echo 'edgeface remote, version 2'", "runs an older release"),
        ("edgeface", "echo 'edgeface: the config is bad' >&2; exit 2", "the config is bad"),
    ],
)
def test_a_door_that_is_not_ready_is_explained(server, host, tmp_path, program, script, remedy):
    write_program(server / program, script)
    with pytest.raises(EdgefaceError, match=remedy):
        list(pull_photos(host, tmp_path))


def test_a_refused_login_is_explained(host, tmp_path):
    with pytest.raises(EdgefaceError, match=r"Permission denied.*`ssh nobody@door` works"):
        list(pull_photos(f"nobody@{host}", tmp_path))
