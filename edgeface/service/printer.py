"""Events on standard output."""

import json
import os
import sys

from edgeface.audit.reports import Listener, Report
from edgeface.common.text import describe_event, printable


class Printer(Listener):
    def __init__(self, as_json: bool) -> None:
        self._as_json = as_json

    def deliver(self, report: Report) -> None:
        event = report.event
        if self._as_json:
            line = json.dumps(report.summary())
        else:
            what = describe_event(
                event.event, event.person, event.reason, event.resembled, event.detail
            )
            line = f"{printable(report.source)} {event.t:8.2f} s  {what}"
        # Not through sys.stdout: if the reader stalled, its buffer's lock would block the exit.
        os.write(sys.stdout.fileno(), f"{line}\n".encode())
