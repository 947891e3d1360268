"""What each kind of phone may ask of the site."""

from enum import StrEnum, auto


class Role(StrEnum):
    OWNER = auto()
    RESIDENT = auto()
    GUEST = auto()

    def may(self, endpoint: str | None) -> bool:
        """A page that is not listed below is for owners only."""
        return self is Role.OWNER or endpoint in _PAGES[self]

    def rights(self, may_unlock: bool) -> str:
        """In words, for whoever gives out a pairing link."""
        return _RIGHTS[self] + (". They can also open the door with it" if may_unlock else "")


# Each of these shows nothing about anyone but the phone's own person.
_GUEST_PAGES = {"home.home", "visits.timeline", "visits.visit", "visits.picture"}
_GUEST_PAGES |= {"trust.steps", "trust.download", "unlocking.ask", "unlocking.unlock"}
_PAGES = {
    Role.GUEST: _GUEST_PAGES,
    Role.RESIDENT: _GUEST_PAGES | {"home.lock", "home.own_photo"},
}

_RIGHTS = {
    Role.OWNER: "do everything, such as add a face",
    Role.RESIDENT: "see the door's state and their own visits, hours and photos, and lock the door",
    Role.GUEST: "see their own dates and visits",
}
