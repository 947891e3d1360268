import tomllib
from importlib.metadata import distributions
from pathlib import Path

PROJECT = tomllib.loads((Path(__file__).parents[1] / "pyproject.toml").read_text())["project"]


def test_the_version_can_be_asked_for(cli):
    assert cli("--version") == (0, f"edgeface {PROJECT['version']}\n", "")


def test_the_help_lists_the_lock_command_which_has_help_of_its_own(cli):
    assert "Lock the door now" in cli("--help").out
    assert "--only-ours" in cli("lock", "--help").out
    assert cli("lock", "--only").status == 2


def test_only_one_build_of_opencv_is_installed():
    builds = {each.name for each in distributions() if each.name.startswith("opencv")}
    assert builds == {"opencv-contrib-python-headless"}
