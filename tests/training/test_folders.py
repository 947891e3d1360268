import pytest

from edgeface.errors import InputError
from edgeface.training import folders
from edgeface.training.folders import find_people


def make(root, *names):
    for name in names:
        (root / name).parent.mkdir(parents=True, exist_ok=True)
        (root / name).touch()
    return root


def test_names_are_as_people_type_them(tmp_path):
    people = ["Zoe\u0308/b.HEIC", "C.G.B. Spender /2020/a.mov", "[b]O'Neil/a.jpg", "李/a.png"]
    make(tmp_path, *people, ".DS_Store", "._x.jpg", "notes.txt", "__MACOSX/a.jpg", ".git/a.jpg")
    found = find_people(tmp_path)
    assert list(found) == ["C.G.B. Spender", "Zo\u00eb", "[b]O'Neil", "李"]
    assert found["C.G.B. Spender"] == [tmp_path / people[1]]


@pytest.mark.parametrize(
    ("names", "cause"),
    [
        (["notes.txt"], "no folders"),
        (["a.jpg"], "not in a person's folder"),
        (["Ada/a.jpg", "b.mp4"], "b.mp4 is not in a person's folder"),
        (["Ada/a.jpg", "Bob/a.txt", "Bob/._a.jpg"], "Bob has no pictures"),
        (["Ada/a.jpg", "ada /a.jpg"], "same name"),
        (["Zoe\u0308/a.jpg", "Zo\u00eb /a.jpg"], "same name"),
        (["\x1b[31mAda/a.jpg"], "invisible"),
        (["Ada\u202e/a.jpg"], "invisible"),
        ([" /a.jpg"], "1 to 100"),
        (["A" * 101 + "/a.jpg"], "1 to 100"),
        (["Ada/a.jpg", "Unknown/a.jpg"], "let in"),
    ],
)
def test_a_wrong_layout_is_explained(tmp_path, names, cause):
    with pytest.raises(InputError, match=cause) as raised:
        find_people(make(tmp_path, *names))
    assert str(raised.value).isprintable()


def test_photos_must_be_a_folder(tmp_path):
    with pytest.raises(InputError, match="No such file"):
        find_people(tmp_path / "missing")
    with pytest.raises(InputError, match="Not a directory"):
        find_people(make(tmp_path, "a.jpg") / "a.jpg")


def test_a_person_on_an_unplugged_drive_is_not_dropped_in_silence(tmp_path):
    (make(tmp_path, "Ada/a.jpg") / "Bob").symlink_to(tmp_path / "drive" / "Bob")
    with pytest.raises(InputError, match="broken link"):
        find_people(tmp_path)


@pytest.mark.parametrize("limit", ["MAX_PEOPLE", "MAX_FILES_EACH"])
def test_limits(tmp_path, monkeypatch, limit):
    monkeypatch.setattr(folders, limit, 1)
    with pytest.raises(InputError, match="limit is 1 "):
        find_people(make(tmp_path, "Ada/a.jpg", "Ada/b.jpg", "Bob/a.jpg"))
