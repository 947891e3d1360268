from contextlib import suppress

from edgeface.cli.door_options import ConfigOption
from edgeface.door.config_file import read_config_file
from edgeface.errors import InputError


def lock(config: ConfigOption = None) -> None:
    """Lock the door now, whether or not the daemon is running."""
    from edgeface.door.control import NotRunningError, ask
    from edgeface.hardware.wiring import Relay

    file = read_config_file(config)
    table = file.tables.get("lock")
    table = table if isinstance(table, dict) else {}
    with suppress(NotRunningError, InputError):
        [answer] = ask(file.places().socket, {"command": "lock"})
        # A simulation does not hold the pin, which a crash may have left driven.
        if not answer["simulated"] or "pin" not in table:
            print(f"The daemon has locked the {'simulated ' * answer['simulated']}door.")
            return
    relay = Relay.from_settings(table)
    from edgeface.hardware.gpio import GpioPins

    GpioPins(relay).close()
    print(f"Locked: GPIO {relay.pin} is {'high' if relay.active_low else 'low'}.")
