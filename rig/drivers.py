"""The drivers of a door in a folder."""

import os
from functools import partial

from edgeface.door.drivers import Drivers


class StandIns(Drivers):
    def __init__(self, folder, is_scripted=True):
        self._folder, self._is_scripted = folder, is_scripted

    def chip(self, label):
        from edgeface.locks.gpio import Chip
        from rig import fake_gpiod

        fake_gpiod.make_chips(self._folder)
        return Chip(label, self._folder, fake_gpiod)

    def feed(self, source, settings, realtime=False):
        if source.kind != "picamera":
            return super().feed(source, settings, realtime)
        from edgeface.cameras import live, pi
        from rig import fake_picamera2, scripted

        # These only shorten the tests.
        pi.READ_SECONDS = live.READ_SECONDS = 0.75
        live.FROZEN_SECONDS = 1.0
        live.DRIVER_HUNG_SECONDS = float(
            os.environ.get("RIG_DRIVER_HUNG_SECONDS", live.DRIVER_HUNG_SECONDS)
        )
        driver = fake_picamera2.driver_for(scripted.Sensor(self._folder))
        return live.LiveFeed(source.name, partial(pi.PiCamera, driver, 0, settings), settings)

    def pipeline(self, *arguments, **options):
        if not self._is_scripted:
            return super().pipeline(*arguments, **options)
        from rig import scripted

        return scripted.Pipeline(*arguments, **options)
