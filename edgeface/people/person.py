"""One person, as the owner sees them."""

import shlex
from dataclasses import dataclass
from datetime import datetime
from pathlib import Path
from typing import Any, NamedTuple

from edgeface.rules.household import Record, Rule


class Photo(NamedTuple):
    id: str
    path: Path

    enrolled: bool
    """True if the person's templates use it. Other photos are only kept for `edgeface pull`."""

    taken: datetime


@dataclass(frozen=True)
class Person:
    id: str
    """It never changes. Empty for a name that nobody has yet."""

    name: str
    in_model: bool = False

    rule: Rule = Rule()  # noqa: RUF009
    """Their own rule, combined with the rules of the people in `taken_for`."""

    taken_for: tuple[Record, ...] = ()
    """Restricted people who may be this same person. Empty if this person is revoked anyway."""

    door_photos: int = 0
    portrait: Path | None = None

    learned: int = 0
    """How many templates the door has learned from their visits."""

    revocations: frozenset[str] = frozenset()
    """The ids of all their revocations, even undone ones, and of each replacement of their face. A
    phone that is tied to them is signed out when a new id appears."""

    @property
    def bound_to(self) -> str | None:
        return self.taken_for[0].name if self.taken_for else None

    @property
    def access(self) -> str:
        return f"{self.rule} (as {self.bound_to})" if self.bound_to else str(self.rule)

    @property
    def how_to_reinstate(self) -> str:
        return f"`edgeface revoke {shlex.quote(self.name)} --undo`"

    @property
    def binding(self) -> str | None:
        """Why someone else's rule holds for them, and how to lift it."""
        if not self.taken_for:
            return None
        other = self.taken_for[0]
        if other.erased:
            return (
                f"{self.name} is held back, as they may be the {other.name} who was erased. "
                f"If this is someone else, {self.how_to_reinstate} lets them in."
            )
        lift = self.how_to_reinstate if other.own_rule.revoked else "`edgeface schedule`"
        return (
            f"{self.name} may be the same person as {other.name}, so that rule holds for them too: "
            f"{other.own_rule}. If this is someone else, {lift} changes that."
        )

    def summary(self) -> dict[str, Any]:
        """What `edgeface people --json` prints."""
        facts = ("in_model", "door_photos", "learned", "bound_to")
        return (
            {"name": self.name, "revoked": self.rule.revoked}
            | self.rule.schedule.encode()
            | {fact: getattr(self, fact) for fact in facts}
        )
