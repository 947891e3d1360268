"""The real daemon and commands, with a service on loopback."""

from pathlib import Path

from rig import scripted
from rig.door import wait_until
from rig.inbox import SECRET


def configure(door, inbox, more=""):
    door.configure(tables=f'[notify]\nurls = ["{inbox.url}"]\narrivals = ["Zoë"]\n{more}')


def test_a_hung_service_delays_no_visit_and_its_message_survives_a_restart(door, inbox):
    configure(door, inbox, "pictures = true\n[audit]\nsnapshots = true\n[web]")
    inbox.answering.clear()
    door.start()
    door.visit("Zoë")
    wait_until(lambda: inbox.attempts)
    assert door.visit("Ana")["event"] == "granted"
    assert door.visit("stranger")["event"] == "denied"
    process = Path(f"/proc/{door.process.pid}")
    senders = [pid for f in process.glob("task/*/children") for pid in f.read_text().split()]
    assert not any(SECRET in Path(f"/proc/{pid}/cmdline").read_text() for pid in senders)
    [visit] = wait_until(lambda: door.json("log", "--event", "denied"))
    door.stop()
    inbox.answering.set()
    door.start()
    message = inbox.expect("A stranger waited at the door")
    assert message["message"].endswith(f"/visits/{visit['id']}")
    assert message["title"] == "Front door" and message["attachments"]
    assert inbox.expect("Zoë arrived") and not any("Ana" in text for text in inbox.texts)


def test_a_simulation_says_so_and_a_played_file_sends_nothing(door, inbox):
    configure(door, inbox)
    clip = scripted.write_clip(door.folder / "visit.avi", ("stranger", 1), ("Zoë", 1))
    door.command("run", "--simulate", "--source", clip)
    door.environment["PYTHONPROFILEIMPORTTIME"] = "1"
    door.start("--simulate")
    door.visit("Zoë")
    message = inbox.expect("Zoë arrived")
    assert message["title"] == "Front door (simulation)"
    assert message["message"].startswith("This is a simulation") and len(inbox.messages) == 1
    assert "edgeface.notify.notifier" in door.errors and "apprise" not in door.errors


def test_the_command_and_the_doctor_send_a_test_and_never_show_the_url(door, inbox):
    assert "No notifications are set up" in door.command("notify", "--test", status=2)
    configure(door, inbox, 'quiet_from = "0:00"\nquiet_until = "23:59"')
    said = door.command("notify") + door.command("notify", "--test")
    assert "00:00 to 23:59" in said and "json (number 1 in the config): sent." in said
    assert inbox.texts[0].startswith("This is a test")
    inbox.status = 403
    door.model.unlink()  # which spares the doctor its slow check of the speed
    doctor = door.spawn("doctor", "--picture", door.folder / "aim.jpg", stdout=-1, stderr=-2)
    said += doctor.communicate()[0]
    assert "warn  notify   json (number 1 in the config) did not get the test" in said
    assert SECRET not in said
