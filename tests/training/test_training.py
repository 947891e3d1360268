"""From photo folders as people have them to a model, through the command line."""

import shutil
from pathlib import Path

import cv2
import numpy as np
import pytest
from PIL import Image as Pillow

import edgeface
from edgeface.demo import stage, story
from edgeface.demo.orl import copy_photos, orl_face
from edgeface.model import artifact
from edgeface.model.recognizer import Recognizer
from edgeface.recognition import curation, thresholds
from edgeface.vision.finder import find_faces


@pytest.fixture
def model(tmp_path):
    return tmp_path / "home.onnx"


@pytest.fixture(params=["lbp-only", "networks"])
def mode(request):
    return (
        ["--lbp-only"]
        if request.param == "lbp-only"
        else ["--verifier", request.getfixturevalue("verifier")]
    )


def who(model, subject, number):
    return edgeface.identify(edgeface.load(model), orl_face(subject, number)).person


def together(*faces):
    return np.hstack([cv2.copyMakeBorder(face, *[25] * 4, cv2.BORDER_REPLICATE) for face in faces])


@pytest.mark.parametrize("method", ["fisher", "tensor"])
def test_residents_are_named_and_strangers_are_unknown(
    cli, orl_photos, model, mode, method, tmp_path
):
    trained = cli("train", orl_photos, "-o", model, "--method", method, *mode)
    assert trained.status == 0 and "s28: 8 faces from 8 files" in trained.out
    assert model.stat().st_size <= 1_000_000 and artifact.load(model).unfit_for_door is None
    for subject in story.RESIDENTS:
        copy_photos(subject, story.POSES[subject][:1], tmp_path / "visits" / subject)
    for subject in ("s1", "s2", "s3", "s4", "s6", "s7"):
        copy_photos(subject, (1, 5, 8), tmp_path / "visits" / subject)
    lines = cli("identify", model, tmp_path / "visits", "--json").lines
    assert len(lines) == 23
    for line in lines:
        subject = Path(line["file"]).parent.name
        assert line["person"] == (subject if subject in story.RESIDENTS else None)
        assert line["nearest"] in story.RESIDENTS
        assert line.get("view") in ({"front", "side"} if method == "tensor" else {None})


def test_five_people_with_many_photos_fit_in_a_megabyte(photos, model, verifier):
    for file in list(photos.glob("*/*")):
        cv2.imwrite(str(file.with_suffix(".png")), cv2.imread(str(file))[2:, ::-1])
    edgeface.train(photos, model, verifier=verifier)
    assert model.stat().st_size <= 1_000_000


def test_onnxruntime_gives_the_door_s_scores(onnxruntime, orl_model):
    crop = find_faces(orl_face("s28", 7))[0].crop()
    (scores,) = onnxruntime.InferenceSession(orl_model).run(None, {"crop": crop})
    assert scores == pytest.approx(Recognizer(artifact.load(orl_model)).scores(crop), abs=1e-5)


def test_a_household_of_one_from_three_photos(cli, tmp_path, model, mode):
    copy_photos("s28", (1, 2, 3), tmp_path / "photos" / "Zoë")
    result = cli("train", tmp_path / "photos", "-o", model, *mode)
    assert "Few photos" in result.out
    assert who(model, "s28", 7) == "Zoë"
    assert not any(who(model, f"s{subject}", 1) for subject in range(1, 8))


def test_the_doubtful_one_of_three_photos_is_not_used(cli, tmp_path, model):
    copy_photos("s28", (1, 2), folder := tmp_path / "photos" / "Zoë")
    copy_photos("s26", [3], folder)
    assert "3.pgm does not look like" in cli("train", folder.parent, "-o", model, "--lbp-only").out
    assert (who(model, "s26", 3), who(model, "s28", 1)) == (None, "Zoë")


def test_awkward_files_are_named_and_never_end_the_run(cli, photos, model):
    folder = (photos / "s28").rename(photos / "C.G.B. [bold]Spender")
    (folder / ".DS_Store").write_bytes(b"x")
    (folder / "._1.jpg").write_bytes(b"x")
    (folder / "broken.JPG").write_bytes(b"\xff\xd8\xff\xe0 no more")
    cv2.imwrite(str(folder / "garden.png"), next(stage.empty(1)))
    cv2.imwrite(str(folder / "couple.png"), together(orl_face("s26", 1), orl_face("s28", 4)))
    sideways = Pillow.fromarray(cv2.resize(orl_face("s28", 10), None, fx=20, fy=20)).rotate(
        90, expand=True
    )
    (exif := Pillow.Exif())[0x0112] = 6
    sideways.save(folder / "phone.JPEG", exif=exif)
    (folder / "3.pgm").unlink()
    (folder / "4.pgm").unlink()
    (folder / "5.pgm").rename(folder / "no extension")
    (folder / "raw.CR3").write_bytes(b"raw")
    (folder / "notes.txt").write_text("hello")
    stage.film(stage.visit([orl_face("s28", 3)]), folder / "clip.MP4")

    result = cli("train", photos, "-o", model, "--lbp-only")
    assert (
        result.status == 0
        and "C.G.B. [bold]Spender: " in result.out
        and "from 9 files" in result.out
    )
    for remark in (
        "broken.JPG is damaged",
        "raw.CR3 is in a format that cannot be read",
        "notes.txt is not a JPEG",
        "garden.png shows no face",
        "couple.png has other faces",
    ):
        assert remark in result.out
    assert "DS_Store" not in result.out and "._1" not in result.out
    assert who(model, "s26", 1) is None


@pytest.mark.parametrize(("intruder", "count"), [("s26", 1), ("s5", 1), ("s13", 2)])
def test_a_wrong_person_s_photos_are_left_out(cli, photos, model, mode, intruder, count):
    for number in range(1, count + 1):
        cv2.imwrite(str(photos / "s28" / f"wrong{number}.png"), orl_face(intruder, number))
    result = cli("train", photos, "-o", model, *mode)
    assert result.out.count("Left out") == count and "wrong1.png" in result.out
    assert who(model, intruder, 1) != "s28"


def test_a_wrong_person_s_clip_does_not_outvote_the_photos(cli, photos, model):
    stage.film(stage.visit(story.poses("s26")), photos / "s28" / "long.mp4")
    assert "long.mp4 does not look like" in cli("train", photos, "-o", model, "--lbp-only").out
    assert (who(model, "s26", 9), who(model, "s28", 7)) == (None, "s28")


def too_few(photos):
    copy_photos("s26", (1, 2), photos / "Ada")
    return "Ada has too few usable photos"


def two_names(photos):
    (photos / "Twin").mkdir()
    for file in sorted((photos / "s28").iterdir())[:4]:
        file.rename(photos / "Twin" / file.name)
    return "Twin and s28 seem to be the same person"


def half_and_half(photos):
    copy_photos("s26", (1, 2, 3, 4), photos / "Ada")
    copy_photos("s2", (5, 6, 7, 8), photos / "Ada")
    return "two people about equally often"


@pytest.mark.parametrize("spoil", [too_few, two_names, half_and_half])
def test_a_bad_enrolment_is_an_error_and_the_earlier_model_stays(
    cli, photos, orl_model, model, mode, spoil
):
    shutil.copy(orl_model, model)
    message = spoil(photos)
    result = cli("train", photos, "-o", model, *mode)
    assert result.status == 2 and message in result.err
    assert model.read_bytes() == orl_model.read_bytes()


def test_the_summary_says_what_an_enrolment_lacks(cli, tmp_path, model):
    (folder := tmp_path / "photos" / "Ada").mkdir(parents=True)
    for number in (1, 2, 3):
        cv2.imwrite(str(folder / f"{number}.png"), orl_face("s11", number) // 5)
    summary = cli("train", folder.parent, "-o", model, "--lbp-only").out
    assert "Too dark" in summary and "One pose only" in summary


def test_residents_who_are_too_alike_are_warned_of(cli, photos, model, monkeypatch):
    monkeypatch.setattr(curation, "_LBP", curation.cutoffs_for(None)._replace(look_alike=0.05))
    assert "look very alike" in cli("train", photos, "-o", model, "--lbp-only").out


def test_strangers_raise_a_threshold_and_never_lower_it(
    cli, orl_photos, orl_model, model, tmp_path
):
    default = artifact.load(orl_model).threshold
    copy_photos("s1", (1, 2), strangers := tmp_path / "strangers")
    train = ("train", orl_photos, "-o", model, "--lbp-only", "--strangers", strangers)
    assert cli(*train).status == 0 and artifact.load(model).threshold == default
    assert thresholds.raised(default, np.array([[default + 0.01]])) > default + 0.01
    cv2.imwrite(str(strangers / "resident.png"), orl_face("s28", 1))
    assert "seems to show s28" in cli(*train).err


def test_fifty_residents_get_a_higher_threshold_than_five():
    one, five, fifty = map(thresholds.LBP.threshold_for, (1, 5, 50))
    assert one == five < fifty


@pytest.mark.parametrize(
    "options",
    [
        ["--cropped"],
        ["--preset", "paper"],
        ["--cropped", "--method", "tensor", "--window", "16x16", "--ranks", "1x1"],
    ],
)
def test_comparison_models_name_the_nearest_and_admit_nobody(cli, orl_photos, model, options):
    assert "cannot drive a real lock" in cli("train", orl_photos, "-o", model, *options).out
    (line,) = cli("identify", model, orl_photos / "s28" / "1.pgm", "--json").lines
    assert (line["person"], line["nearest"], line["reason"]) == (None, "s28", "uncalibrated")


@pytest.mark.parametrize(
    ("options", "message"),
    [
        (["--lbp-only", "--verifier", "x.onnx"], "cannot be used with"),
        (["--verifier", "missing.onnx"], "is not a file"),
        (["--verifier", __file__], "is not a face embedding network"),
        (["--ranks", "2x2"], "need --method tensor"),
        (["--method", "tensor", "--ranks", "two"], "two whole numbers"),
        (["-o", __file__], "is not a model"),
        (["-o", "/no/such/folder/home.onnx"], "cannot write"),
    ],
)
def test_bad_options_name_their_cause(cli, orl_photos, model, options, message):
    result = cli("train", orl_photos, "-o", model, *options)
    assert result.status == 2 and message in result.err and not model.exists()


def test_identify_has_a_line_for_every_picture(cli, orl_model, tmp_path):
    (tmp_path / "broken.jpg").write_bytes(b"junk")
    cv2.imwrite(str(tmp_path / "garden.png"), next(stage.empty(1)))
    broken, garden = cli("identify", orl_model, tmp_path, "--json").lines
    assert broken["reason"].startswith("unreadable") and garden["reason"] == "no_face"
    assert broken["person"] is garden["person"] is garden["score"] is None
    assert cli("identify", orl_model, tmp_path / "missing.jpg").status == 2


def test_the_python_api_takes_files_and_pixels(orl_model, orl_photos):
    identifier, face = edgeface.load(str(orl_model)), orl_face("s28", 6)
    for picture in (face, face[:, :, 0], str(orl_photos / "s28" / "1.pgm")):
        assert edgeface.identify(identifier, picture).person == "s28"
    with pytest.raises(edgeface.InputError, match="uint8"):
        edgeface.identify(identifier, face / 255)


def test_the_contact_sheet_shows_who_was_enrolled_and_who_was_not(cli, photos, model):
    folder = (photos / "s28").rename(photos / "<b>Ana")
    cv2.imwrite(str(folder / "<i>friend.png"), orl_face("s26", 1))
    sheet = model.with_name("home-faces.html")
    assert str(sheet) in cli("train", photos, "-o", model, "--lbp-only").out
    own, left_out = sheet.read_text().split("<h2>")[1].split("Left out")
    assert "&lt;b&gt;Ana" in own and own.count("<img") == 8
    assert "&lt;i&gt;friend.png" in left_out and left_out.count("<img") == 1
    assert sheet.stat().st_mode & 0o077 == 0

    copy_photos("s26", (2, 6, 10), folder / "party")
    assert str(sheet) in cli("train", photos, "-o", model, "--lbp-only").err
    assert "Person 2" in sheet.read_text()
