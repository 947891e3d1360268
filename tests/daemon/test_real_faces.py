"""The same door with real recognition, on the demo's household."""

import shutil
import subprocess
import sys
from pathlib import Path

import pytest

import edgeface
from edgeface.demo import stage, story
from edgeface.demo.orl import orl_face
from edgeface.door.replay import replay
from edgeface.model import artifact
from rig.door import wait_until


@pytest.fixture
def door(door, orl_model):
    door.environment["RIG_REAL_RECOGNITION"] = "1"
    door.config.write_text(door.config.read_text().replace("fps = 30", f"fps = {stage.FPS}"))
    shutil.copy(orl_model, door.model)
    return door


def test_a_resident_gets_in_until_revoked_and_is_a_stranger_once_erased(door, resident_video):
    def decision():
        events = door.json("run", "--simulate", "--source", resident_video)
        return [(e["event"], e["reason"]) for e in events if e["event"] in ("granted", "denied")]

    assert decision() == [("granted", "recognised")]
    door.command("revoke", "s28")
    assert decision() == [("denied", "revoked")]
    shutil.copy(door.model, door.state / "model.previous.onnx")
    door.command("erase", "s28", "--yes")
    door.command("revoke", "s28", "--undo")
    assert [event for event, _ in decision()] == ["denied"]
    assert "s28" not in artifact.load(door.state / "model.previous.onnx").names


def test_a_camera_opens_the_pin_while_the_model_file_is_half_written(door, resident_video):
    whole = door.model.read_bytes()
    stage.film(stage.empty(1), porch := door.folder / "porch.mp4")
    door.show(str(porch))
    door.start()
    wait_until((door.state / "scenes.npz").exists)
    door.model.write_bytes(whole[: len(whole) // 2])
    assert "damaged" in door.expect("model_rejected")["reason"]
    door.show(str(resident_video))
    assert door.expect("unlocked")["person"] == "s28"
    door.expect("locked")
    assert [level for _, level in door.levels()][:3] == [0, 1, 0]
    door.command("erase", "s28", "--yes")
    assert len(artifact.load(door.model).names) == 4
    wait_until(lambda: "s28" not in door.json("status")[0]["people"])
    # Importing it would stop the lock's thread for so long that the daemon is killed as frozen.
    assert "ml_dtypes" not in Path(f"/proc/{door.process.pid}/maps").read_text()


def test_photos_from_enrolment_can_be_trained_on(door, tmp_path):
    poses = [orl_face(story.STRANGER, number) for number in range(1, 11)]
    stage.film(stage.visit(poses, seconds_each=0.5), clip := tmp_path / "poses.mp4")
    door.command("enrol", "Zoë", "--source", clip)
    edgeface.train(door.state / "photos", door.model, lbp_only=True)
    assert [person["name"] for person in door.json("people") if person["in_model"]] == ["Zoë"]


def test_replay_gives_each_frame_with_its_faces(orl_model, resident_video):
    seen = []
    events = replay(
        str(orl_model), str(resident_video), on_frame=lambda t, _, faces: seen.append((t, faces))
    )
    assert [t for t, _ in seen] == pytest.approx([n / stage.FPS for n in range(len(seen))])
    assert len(seen[-1][1]) == 1
    assert [event.event for event in events[-3:]] == ["granted", "unlocked", "locked"]


def test_no_config_is_needed_and_nothing_of_training_is_loaded(orl_model, resident_video):
    options = ["--simulate", "--model", orl_model, "--source", resident_video]
    line = [sys.executable, "-X", "importtime", "-m", "edgeface", "run", *options]
    done = subprocess.run(line, capture_output=True, text=True, check=True)
    assert "granted s28" in done.stdout
    loaded = {row.rpartition("|")[2].strip() for row in done.stderr.splitlines()}
    assert "edgeface.door.pipeline" in loaded
    assert not loaded & {"edgeface.training", "scipy.linalg.blas", "sklearn", "PIL", "onnx"}
