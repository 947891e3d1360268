import re

from PIL import Image as Pillow


def test_residents_get_in_and_the_stranger_and_the_photo_do_not(cli, tmp_path):
    result = cli("demo", "-o", tmp_path)
    decisions = re.findall(r"s  ((?:granted|denied|locked) [^\s:]+)", result.out)
    assert result.status == 0 and "AT&T" in result.out
    assert decisions == [
        *("granted s28", "locked (timeout)"),
        *("denied (unknown)", "denied (not_live)"),
        *("granted s5", "locked (timeout)"),
        *("granted s28", "locked (timeout)", "denied (not_live)"),  # at night
    ]
    said = re.findall(r'says "(.*)"', result.out)
    assert (
        said.count("Welcome.") == 3 and "Sorry, I can't let you in. Please ring or knock." in said
    )
    with Pillow.open(tmp_path / "door.gif") as gif:
        assert gif.n_frames > 50


def test_the_demo_overwrites_nobody_s_model(cli, tmp_path):
    (tmp_path / "home.onnx").write_text("mine")
    assert cli("demo", "-o", tmp_path).status == 2
    assert (tmp_path / "home.onnx").read_text() == "mine"


def test_bench_times_each_stage(cli, orl_model):
    (stages,) = cli("bench", "--model", orl_model, "--json").lines
    assert {"still frame", "search", "tracked frame"} <= stages.keys()
