import re

import pytest
import typer

from edgeface.cli.app import build_app
from edgeface.config.schema import Settings
from edgeface.config.settings import load_config
from edgeface.config.table import known_keys
from edgeface.errors import InputError
from rig.door import PROJECT

EXAMPLE = (PROJECT / "deploy" / "edgeface.toml").read_text()


@pytest.fixture
def load(tmp_path):
    def load(content):
        path = tmp_path / "edgeface.toml"
        path.write_bytes(content.encode() if isinstance(content, str) else content)
        return load_config(path)

    return load


def test_the_example_shows_every_key_and_the_true_defaults(load):
    plain = load(EXAMPLE).settings
    uncommented = re.sub(r"(?m)^# (\w+ = |\[)", r"\1", EXAMPLE).replace("ca_file", "#")
    full = load(uncommented.replace('kind = "gpio"', 'kind = "mqtt"')).settings
    for key in known_keys(Settings):
        table, _, name = key.rpartition(".")
        assert re.search(rf"(?m)^(# )?({name} = |\[{name}\])", EXAMPLE)
        owner, default = (getattr(each, table) if table else each for each in (full, plain))
        if getattr(default, name, None) is not None and name not in (
            "camera",
            "lock",
            "web",
            "notify",
            "kind",
        ):
            assert getattr(owner, name) == getattr(default, name)


def test_a_file_saved_on_windows_reads_the_same(load):
    windows = b"\xef\xbb\xbf" + EXAMPLE.replace("\n", "\r\n").encode()
    assert load(windows).settings == load(EXAMPLE).settings


def test_paths_are_relative_to_the_config(load, tmp_path):
    paths = load('model = "a/home.onnx"\nstate_folder = "b"').paths
    assert (paths.model, paths.photos) == (tmp_path / "a/home.onnx", tmp_path / "b/photos")


def test_an_override_holds_until_the_config_itself_changes(load):
    config = load('state_folder = "s"')
    config.override(min_face=0.3, snapshots=True)
    assert config.current().settings.recognition.min_face == 0.3
    edited = load('state_folder = "s"\n[recognition]\nmin_face = 0.2').settings
    assert (edited.recognition.min_face, edited.audit.snapshots) == (0.2, True)


def test_no_override_reaches_the_wiring_or_leaves_its_range(load):
    config = load('state_folder = "s"\n[mqtt]\nhost = "x"')
    for values in ({"min_face": 3}, {"region": [0, 0, 0, 0]}, {"allow_unlock": True}, {"pin": 4}):
        with pytest.raises(InputError):
            config.override(**values)
    config.paths.state.mkdir()
    for content in ('{"version": 1, "allow_unlock": {"value": true, "in_place_of": false}}', "[]"):
        config.paths.overrides.write_text(content)
        assert config.current().settings == config.settings


def commands_with_a_config():
    for name, command in typer.main.get_command(build_app()).commands.items():
        if name not in ("lock", "remote") and any(p.name == "config" for p in command.params):
            yield [name, *("x" for parameter in command.params if parameter.required)]


@pytest.mark.parametrize("command", list(commands_with_a_config()), ids=lambda words: words[0])
def test_every_command_refuses_a_config_that_the_daemon_would(cli, tmp_path, monkeypatch, command):
    monkeypatch.chdir(tmp_path)
    monkeypatch.setattr("edgeface.cli.run._lighten_start", lambda: None)
    (config := tmp_path / "edgeface.toml").write_text('State_Folder = "state"')
    result = cli(*command, "--config", config)
    assert result.status == 2 and "did you mean state_folder" in result.err


def test_three_keys_are_enough_for_mqtt_and_unlocking_is_off(load):
    assert load('[mqtt]\nhost = "::1"\nport = 1884\nallow_unlock = true').settings.mqtt.allow_unlock
    assert not load('[mqtt]\nhost = "broker"').settings.mqtt.allow_unlock
    assert load("").settings == Settings()


@pytest.mark.parametrize(
    ("content", "message"),
    [
        (
            "[lock]\nhold_second = 3",
            "lock.hold_second: unknown key (did you mean lock.hold_seconds",
        ),
        ('[audit]\nhost = "x"', "did you mean mqtt.host"),
        ("[lock]\nhold_seconds = inf", "lock.hold_seconds"),
        ("[lock]\nhold_seconds = nan", "lock.hold_seconds"),
        ("[lock]\nhold_seconds = 3600", "lock.hold_seconds"),
        ("[lock]\npin = true", "lock.pin"),
        ("[lock]\npin = 4\ncontact_pin = 4", "pin and contact_pin are both GPIO 4"),
        ('[mqtt]\nhost = "x"\nallow_unlock = "false"', "mqtt.allow_unlock"),
        ('[mqtt]\nhost = "mqtt://me:hunter2@x"', "mqtt.host"),
        ('[mqtt]\nhost = "x:1883"', "port"),
        ('[mqtt]\nhost = "x"\npassword = "hunter2"', "did you mean mqtt.password_file"),
        ('[mqtt]\nhost = "x"\nca_file = "a"', "tls = true"),
        ("[camera]\nrotation = 45", "camera.rotation"),
        ("[camera]\nsize = [641, 480]", "camera.size"),
        ("[camera]\nregion = [0.5, 0, 0.5, 1]", "camera.region"),
        ('camera = "rtsp://me:hunter2@x"', "headed [camera]"),
        ('[recognition]\nliveness = "off"', "recognition.liveness"),
        ("[camera]\nsize = [640]", "camera.size: must be [width, height]"),
        ('State_Folder = "x"', "did you mean state_folder"),
        ('[lock]\nkind = "mqtt"\ntopic = "a"', "needs an [mqtt] table"),
        ('[lock]\nkind = "mqtt"\ntopic = "a/#"', "without + or #"),
        ('[lock]\ntopic = "a"', 'needs kind = "mqtt"'),
        ("version = 2", "later edgeface"),
        ('model = "a\\u0000"', "model"),
        ("[lock]\npolarity = active-high", "line 2"),
        ("a = " + "[" * 5000, "not valid TOML"),
        ("#" * 200_000, "too large"),
        ("version = 1".encode("utf-16"), "UTF-8"),
    ],
    ids=lambda value: str(value)[:30],
)
def test_a_mistake_is_named(load, content, message):
    with pytest.raises(InputError, match=re.escape(message)) as caught:
        load(content)
    assert "hunter2" not in str(caught.value)
