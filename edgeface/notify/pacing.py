"""When a service may be sent a notification. This module reads no file and no clock."""

import math

from edgeface.notify.notification import NEWCOMERS, Notification

REPEAT_SECONDS = 300.0  # repeats within this time of a message are gathered into the next one
RETRY_SECONDS = (5.0, 15.0, 60.0, 300.0)  # after each failure in a row; the last wait then repeats
LASTING_FAILURES = 3  # in a row, after which the owner is told on Home


class Pacing:
    """For one service. `now` is monotonic time."""

    def __init__(self) -> None:
        self._failure: str | None = None
        self._failures = 0
        self._retry_at = -math.inf
        self._sent_at: dict[object, float] = {}

    @property
    def lasting_failure(self) -> str | None:
        return self._failure if self._failures >= LASTING_FAILURES else None

    def due(self, queue: list[Notification], now: float, is_quiet: bool) -> list[Notification]:
        """Those to send now, alarms first."""
        if now < self._retry_at:
            return []
        self._sent_at = {key: at for key, at in self._sent_at.items() if now - at < REPEAT_SECONDS}
        allowed = (each for each in queue if each.is_alarm or not is_quiet)
        due = [each for each in allowed if each.subject not in self._sent_at]
        return sorted(due, key=lambda each: not each.is_alarm)

    def note_success(self, notification: Notification, now: float) -> None:
        self._failures = 0
        if notification.occasion not in NEWCOMERS:
            self._sent_at[notification.subject] = now

    def note_failure(self, why: str, now: float) -> None:
        self._retry_at = now + RETRY_SECONDS[min(self._failures, len(RETRY_SECONDS) - 1)]
        self._failure, self._failures = why, self._failures + 1

    def retry_now(self) -> None:
        self._retry_at = -math.inf
