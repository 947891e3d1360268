import re

import pytest

from edgeface.demo import story
from edgeface.demo.orl import copy_photos
from edgeface.training.evaluation import Rate


def test_the_bound_is_clopper_pearson():
    assert Rate(0, 300).bound == pytest.approx(1 - 0.05 ** (1 / 300))
    assert Rate(2, 100).bound == pytest.approx(0.0616, abs=1e-4)
    assert Rate(0, 0).bound == Rate(4, 4).bound == 1


def test_errors_are_counted_and_the_report_stands_alone(cli, orl_model, tmp_path):
    visits = tmp_path / "visits"
    copy_photos("s28", story.POSES["s28"], visits / "S28")
    copy_photos("s5", [1], visits / "s18")  # a wrong name
    copy_photos("s1", (1, 3, 5), visits / "<script>alert(1)")
    copy_photos("s30", [2], strangers := tmp_path / "strangers")  # a false accept
    (visits / "s18" / "broken.jpg").write_bytes(b"junk")
    report = tmp_path / "report.html"

    (line,) = cli(
        "evaluate", orl_model, visits, "--strangers", strangers, "-o", report, "--json"
    ).lines
    counts = {
        name: (rate["errors"], rate["trials"]) for name, rate in line.items() if name != "report"
    }
    assert counts == {"false_rejects": (2, 4), "false_accepts": (1, 4), "wrong_names": (1, 4)}
    page = report.read_text()
    assert "<script" not in page and "&lt;script" in page
    assert set(re.findall(r'src="(\w+):', page)) == {"data"} and page.count("<img") >= 8
    assert report.stat().st_mode & 0o077 == 0


@pytest.mark.parametrize("subject", ["s28", "s1"])
def test_residents_alone_or_strangers_alone_are_enough(cli, orl_model, tmp_path, subject):
    copy_photos(subject, [7], tmp_path / "visits" / subject)
    result = cli("evaluate", orl_model, tmp_path / "visits", "-o", tmp_path / "report.html")
    assert (
        result.status == 0 and "0 of 1 " in result.out and "no pictures to measure on" in result.out
    )


def test_a_cropped_model_has_a_report_too(cli, orl_photos, tmp_path):
    cli("train", orl_photos, "-o", model := tmp_path / "crops.onnx", "--cropped")
    assert cli("evaluate", model, orl_photos, "-o", tmp_path / "report.html").status == 0
    assert "Fisherfaces" in (tmp_path / "report.html").read_text()


def test_loose_pictures_are_refused(cli, orl_model, orl_photos, tmp_path):
    result = cli("evaluate", orl_model, orl_photos / "s28", "-o", tmp_path / "report.html")
    assert result.status == 2 and "not in a person's folder" in result.err
