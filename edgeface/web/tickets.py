"""Tickets that make a form work only once, so that it cannot be sent again to open the door."""

import hmac
import secrets
import time

TICKET_SECONDS = 120


class Tickets:
    """Each phone has at most one. They are kept in memory, so a restart ends them all."""

    def __init__(self) -> None:
        self._by_phone: dict[str, tuple[str, float]] = {}

    def issue(self, phone_id: str) -> str:
        ticket = secrets.token_urlsafe(16)
        self._by_phone[phone_id] = ticket, time.monotonic() + TICKET_SECONDS
        return ticket

    def spend(self, phone_id: str, given: str) -> bool:
        """Whether the ticket was valid. Either way, the phone needs a new one afterwards."""
        ticket, ends_at = self._by_phone.pop(phone_id, ("", 0.0))
        return time.monotonic() < ends_at and hmac.compare_digest(given.encode(), ticket.encode())
