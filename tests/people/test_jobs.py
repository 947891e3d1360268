"""A job has one true outcome, whenever it is cancelled or killed, and holds up no revocation."""

import io
import json
import shutil
import signal
import subprocess
import threading
from contextlib import closing, suppress

import pytest

from edgeface.config.settings import load_config
from edgeface.control import jobs
from edgeface.control.channel import pack_error, unpack_error
from edgeface.control.jobs import CancelledError
from edgeface.control.server import ControlServer
from edgeface.errors import EdgefaceError
from edgeface.people import face_jobs
from edgeface.rules.errors import ErasedMeanwhileError, ModelRefusedError, UnknownPersonError
from edgeface.store import copies, opening
from rig.door import wait_until
from tests.houses import House, template_of
from tests.people.histories import FAULTS, Killed


def test_an_enrolment_that_is_cancelled_at_any_step_adds_nobody(house):
    def cancel_at(step):
        def progress(text, *_):
            steps.append(text)
            if len(steps) == step:
                owner.cancel()

        return progress

    for step in range(1, 99):
        steps, owner = [], house.owner
        with suppress(CancelledError):
            owner.enrol_photos("Ana", house.pictures("s26"), progress=cancel_at(step))
            break
        assert "Ana" not in house.refusals() and not house.files_holding(
            b"\xff\xd8\xff\xe0\0\x10JFIF"
        )
    assert steps[-1] == jobs.SAVING and len(steps) == step - 1 and "Ana" in house.names


@pytest.mark.parametrize("kind", ["backup", "restore"])
def test_a_backup_or_a_restore_can_be_followed_and_cancelled_at_every_step(house, tmp_path, kind):
    def progress(text, *_):
        steps.append(text)
        [seen] = door.owner.jobs()
        assert (seen.kind, seen.step.text) == (kind, text)
        if len(steps) == cancel_at:
            next(door.owner.follow(seen.id, cancel=True))

    house.enrol("Ana", "s26")
    archive, door = house.backup(), house if kind == "backup" else House(tmp_path / "new")
    door.owner.suspend()  # so that it has a log of its own
    before = door.refusals(), door.paths.audit_log.read_bytes()
    for cancel_at in range(1, 99):  # noqa: B007
        steps = []
        with suppress(CancelledError):
            if kind == "backup":
                door.owner.backup(io.BytesIO(), progress)
            else:
                door.owner.restore(archive, True, progress=progress)
            break
        assert (door.refusals(), door.paths.audit_log.read_bytes()) == before
        assert not list(door.paths.state.glob(".*/"))
    assert len(steps) == cancel_at - 1 > 2 and "Ana" in door.names


def test_a_cancellation_that_comes_too_late_is_not_called_one(house, monkeypatch):
    def finish(*arguments, real=copies.finish):
        owner.cancel()
        return real(*arguments)

    (owner := house.owner).people()
    monkeypatch.setattr(copies, "finish", finish)
    assert owner.enrol_photos("Ana", house.pictures("s26")).name == "Ana" and "Ana" in house.names
    assert not list(house.paths.state.glob(".cancel*"))


@pytest.mark.parametrize("how", ["jobs", "ctrl-c"])
def test_the_command_line_follows_and_cancels_a_job_in_the_daemon(door, how):
    door.start()
    with opening.changing(load_config(door.config).paths, jobs.Job()):
        erasure = (
            door.spawn("rename", "Ana", "Bo") if how == "jobs" else door.spawn("erase", "Ana", "-y")
        )
        [job] = wait_until(lambda: [j for j in door.json("jobs") if "Waiting" in j["step"]["text"]])
        assert (job["person"], job["by"]) == ("Ana", "command line")
        with door.spawn("jobs", job["id"], "--json", stdout=subprocess.PIPE) as follower:
            follower.stdout.readline()
            if how == "jobs":
                assert "cancelled" in door.command("jobs", job["id"], "--cancel")
            else:
                erasure.send_signal(signal.SIGINT)
            assert json.loads(follower.stdout.readlines()[-1])["ending"] == "cancelled"
        assert erasure.wait() == 1
    assert door.json("people")[0]["name"] == "Ana" and "No job" in door.command("jobs")


@pytest.mark.parametrize("action", ["revoke", "erase"])
def test_taking_access_away_during_a_rename_holds(house, monkeypatch, action):
    def save(draft, real=face_jobs.save):
        monkeypatch.undo()
        other.start()
        wait_until(lambda: house.owner.person("s5").rule.revoked)
        return real(draft)

    house.owner.people()
    other = threading.Thread(target=lambda: getattr(house.owner, action)("s5"))
    monkeypatch.setattr(face_jobs, "save", save)
    house.owner.rename("s5", "Ana")
    other.join()
    assert house.refusals().get("Ana", "gone") == {"revoke": "revoked", "erase": "gone"}[action]


def test_a_revocation_finds_someone_who_has_just_been_renamed(house):
    house.owner.rename("s5", "Ana")
    assert house.owner.revoke("s5").name == "Ana"
    with pytest.raises(UnknownPersonError, match="Did you mean 'Ana'"):
        house.owner.erase("s5")


def test_an_erasure_while_someone_poses_wins(house, monkeypatch):
    def changing(*arguments):
        monkeypatch.undo()
        monkeypatch.setattr(jobs, "ask_to_cancel", lambda *_: None)
        house.owner.erase("s5")
        return opening.changing(*arguments)

    monkeypatch.setattr("edgeface.enrolment.enroller.changing", changing)
    with pytest.raises(ErasedMeanwhileError):
        house.enrol("s5", "s5", [2, 4])
    assert "s5" not in house.names and not house.owner.photos("s5")


def test_a_rename_that_is_killed_at_any_write_leaves_one_person_to_erase(house, tmp_path):
    house.enrol("Ana", "s26")
    template = template_of(house.model, "Ana")
    for writes in range(99):
        copy = House(shutil.copytree(house.folder, tmp_path / str(writes)))
        with suppress(Killed), FAULTS.after(writes, "kill"):
            copy.owner.rename("Ana", "Bo")
            break
        [name] = (each.name for each in copy.owner.people() if each.door_photos)
        copy.owner.erase(name)
        assert not copy.files_holding(template) and not list(copy.paths.state.rglob("*.jpg"))
    assert 5 < writes < 98


def test_a_replacement_that_the_daemon_refuses_changes_nothing(house):
    def answer(request):
        if request["command"] != "refresh_rules":
            raise EdgefaceError("It does not load.")
        yield {}

    house.enrol("Ana", "s26")
    before = house.model.checksum, house.owner.photos("Ana")
    with closing(ControlServer(house.paths.socket, answer)), pytest.raises(ModelRefusedError):
        house.enrol("Ana", "s6", replace=True)
    assert (house.model.checksum, house.owner.photos("Ana")) == before


def test_an_error_keeps_its_type_and_its_details_between_processes():
    error = unpack_error(pack_error(UnknownPersonError("Anna", "Ana")))
    assert isinstance(error, UnknownPersonError) and error.suggestion == "Ana"
    assert type(unpack_error(pack_error(KeyError("gone")))) is EdgefaceError
