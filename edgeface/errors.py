"""Expected failures. Each message gives the cause and the remedy, and is shown as it is."""


class EdgefaceError(Exception):
    """Something outside the user's input went wrong: a device, a download, the service."""

    exit_status = 1


class InputError(EdgefaceError):
    """A file, folder, option or setting that the user gave cannot be used."""

    exit_status = 2
