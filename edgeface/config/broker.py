"""Makes an MQTT client from the config, and chooses the id that the door's topics use."""

import errno
import hashlib
import logging
import os
import platform
import socket
import sys
from contextlib import ExitStack, suppress
from pathlib import Path

from edgeface.common.names import safe_id
from edgeface.config.file import ConfigFile, Paths
from edgeface.config.schema import MqttSettings
from edgeface.config.settings import Config
from edgeface.errors import EdgefaceError, InputError

try:
    from paho.mqtt.client import Client, MQTTv5
    from paho.mqtt.enums import CallbackAPIVersion
    from paho.mqtt.packettypes import PacketTypes
    from paho.mqtt.properties import Properties
    from paho.mqtt.subscribeoptions import SubscribeOptions as SubscribeOptions
except ImportError as error:
    raise EdgefaceError(
        "[mqtt] needs version 2 of the paho-mqtt package, which comes with edgeface's `pi` extra."
    ) from error

log = logging.getLogger(__name__)

CREDENTIAL = "mqtt-password"
CREDENTIAL_STORE = "/etc/credstore"  # systemd's folder; commands outside the service read it too
MACHINE_ID = Path("/etc/machine-id")
SECOND_DOOR = "second-door"
KEEPALIVE_SECONDS = 15


def make_client(settings: MqttSettings, file: ConfigFile, client_id: str) -> Client:
    """Once its loop is started, the client connects, and reconnects whenever it is cut off."""
    # Only version 5 tells a connected client that a command was published as retained.
    client = Client(CallbackAPIVersion.VERSION2, client_id, protocol=MQTTv5)
    if settings.username:
        client.username_pw_set(settings.username, _read_password(settings, file))
    if settings.tls:
        authority = str(file.resolve(settings.ca_file)) if settings.ca_file else None
        try:
            client.tls_set(ca_certs=authority)
        except OSError as error:
            raise InputError(f"mqtt.ca_file: {authority} is not a PEM file ({error}).") from error
    client.reconnect_delay_set(1, 5)  # retry soon: a smart lock may be open meanwhile
    port = settings.port or (8883 if settings.tls else 1883)
    try:
        settings.host.encode("idna")
    except UnicodeError as error:  # otherwise paho's thread would die of this error
        raise InputError(f"mqtt.host: {settings.host} is not a host name.") from error
    # With a clean start, the broker does not save commands while the door is disconnected.
    client.connect_async(settings.host, port, KEEPALIVE_SECONDS, clean_start=True)
    return client


def expiring_in(seconds: int) -> Properties:
    properties = Properties(PacketTypes.PUBLISH)
    properties.MessageExpiryInterval = seconds
    return properties


def device_topic(device_id: str, leaf: str) -> str:
    return f"edgeface/{device_id}/{leaf}"


def device_name(settings: MqttSettings, simulated: bool) -> str:
    """A simulation has another name, so that it never changes the real door's entities."""
    return f"{settings.name} (simulated)" if simulated else settings.name


def device_id(config: Config) -> str:
    """The id of the real door, as its daemon last chose it."""
    settings, paths = config.settings.mqtt, config.paths
    assert settings
    return _id(settings.name, paths if (paths.state / SECOND_DOOR).exists() else None)


def claim_device_id(config: Config, simulated: bool, held: ExitStack) -> str:
    """Reserve an id that no other door on this machine has, for as long as `held` is open.

    If two doors have the same name, the one that starts second gets a different id, and keeps it
    from then on.
    """
    settings, paths = config.settings.mqtt, config.paths
    assert settings
    name = device_name(settings, simulated)
    usual = _id(name, None) if simulated else device_id(config)
    if _claim(f"{settings.host}:{settings.port}/{usual}", held):
        return usual
    log.warning('Another door here is called "%s" too. Give each its own mqtt.name.', name)
    if not simulated:
        with suppress(OSError):
            (paths.state / SECOND_DOOR).touch(mode=0o600)
    return _id(name, paths)


def _id(name: str, second_door: Paths | None) -> str:
    salt = MACHINE_ID.read_text().strip() if MACHINE_ID.exists() else platform.node()
    return safe_id(name, f"{salt}{second_door.state.resolve()}" if second_door else salt)


def _claim(name: str, held: ExitStack) -> bool:
    """Returns False if the name is taken.

    The claim is an abstract socket, which every user and sandbox can see, and which ends with its
    process.
    """
    if sys.platform != "linux":
        return True
    claim = held.enter_context(socket.socket(socket.AF_UNIX))
    try:
        claim.bind(f"\0edgeface-{hashlib.sha256(name.encode()).hexdigest()}")
    except OSError as error:
        return error.errno != errno.EADDRINUSE
    return True


def _read_password(settings: MqttSettings, file: ConfigFile) -> str | None:
    credentials = os.environ.get("CREDENTIALS_DIRECTORY", CREDENTIAL_STORE)
    if settings.password_file:
        path = file.resolve(settings.password_file)
    elif not os.access(path := Path(credentials, CREDENTIAL), os.F_OK):
        return None
    try:
        with path.open(encoding="utf-8-sig") as lines:
            return lines.readline(4096).rstrip("\n")
    except OSError as error:
        raise InputError(f"mqtt.password_file: cannot read {path}: {error.strerror}.") from error
    except UnicodeDecodeError:
        raise InputError(f"mqtt.password_file: {path} is not UTF-8 text.") from None
