"""The paired phones, and the invitations to pair. Only hashes of their tokens are stored."""

import hashlib
import secrets
import time
from collections.abc import Iterator
from contextlib import contextmanager
from datetime import datetime
from pathlib import Path
from typing import Literal

from pydantic import BaseModel, ValidationError

from edgeface.audit.store import NOBODY
from edgeface.common.files import locked, private_folder, write_private
from edgeface.common.names import name_key
from edgeface.config.file import Paths
from edgeface.errors import EdgefaceError, InputError
from edgeface.people.owner import Owner
from edgeface.people.person import Person
from edgeface.store.opening import current
from edgeface.web.roles import Role

INVITATION_SECONDS = 600
UNUSED_SECONDS = 400 * 86_400  # the longest that a browser keeps a cookie
SEEN_SECONDS = 86_400  # a phone's use is stored only this often, to spare the memory card
MOST_PHONES = 50
MOST_INVITATIONS = 20  # at a time; a further one ends the oldest
LONGEST_NAME = 60


class Tie(BaseModel):
    """A phone's link to a person. Revoking that person signs the phone out."""

    person: str
    """Their id. In version 1, it was their name."""

    bans: frozenset[str]
    """The ids of their revocations before the tie. A new one ends the tie, even if it is undone."""

    or_else: list[str] = []
    """Others who had that name in version 1. Revoking one of them ends the tie too."""


class Phone(BaseModel):
    id: str
    name: str
    token_hash: str
    tie: Tie | None

    role: Role | None = None
    """None unless an owner chose one. `Phones.role_of` gives the role that applies."""

    paired_by: str
    paired_at: float
    seen_at: float

    @property
    def actor(self) -> str:
        """What the audit log calls it."""
        return f"phone {self.name}"


class Invitation(BaseModel):
    token_hash: str
    tie: Tie | None
    role: Role | None = None
    made_at: float
    made_by: str
    phone: str | None
    """The id of the phone that made it. Signing that phone out ends the invitation."""


class _Stored(BaseModel):
    version: Literal[1, 2] = 2
    phones: list[Phone] = []
    invitations: list[Invitation] = []


def web_folder(paths: Paths) -> Path:
    return private_folder(paths.state / "web")


class Phones:
    def __init__(self, owner: Owner) -> None:
        self._owner = owner
        self._file = owner.config.paths.phones

    def all(self) -> list[Phone]:
        """This includes phones whose stay has ended. They work again if the stay is extended."""
        return [phone for phone in self._read().phones if self._is_kept(phone)]

    def role_of(self, holder: Phone | Invitation) -> Role:
        if not holder.tie:
            return Role.OWNER
        if holder.role:
            return holder.role
        person = self.person_of(holder.tie)
        return Role.RESIDENT if person and not person.rule.schedule.last else Role.GUEST

    def has_stay_ended(self, tie: Tie | None) -> bool:
        person = self.person_of(tie)
        # The hours of the last day may run past midnight.
        return person is not None and any(
            each.is_over() and each.refusal_at(datetime.now()) for each in person.rule.schedules
        )

    def knows(self, token: str) -> bool:
        """Whether a stored phone has this token. It does not check the phone's person."""
        return _hash(token) in (phone.token_hash for phone in self._read().phones)

    def with_token(self, token: str) -> Phone | None:
        wanted = _hash(token)
        phone = next((each for each in self._read().phones if each.token_hash == wanted), None)
        return phone if phone and self._works(phone) else None

    def note_use(self, phone: Phone) -> bool:
        """Store the time of use, once a day. True if it did: the cookie is then renewed too."""
        if abs(time.time() - phone.seen_at) < SEEN_SECONDS:
            return False
        with self._editing() as stored:
            _find(stored, phone.id).seen_at = time.time()
        return True

    def invite(
        self, person: str | None, phone: Phone | None = None, role: Role | None = None
    ) -> str:
        """A token that pairs one phone, tied to `person`."""
        token, tie = secrets.token_urlsafe(24), self._tie_to(person) if person else None
        _check_role(role, tie)
        invitation = Invitation(
            token_hash=_hash(token),
            tie=tie,
            role=role,
            made_at=time.time(),
            made_by=self._owner.by,
            phone=phone.id if phone else None,
        )
        with self._editing() as stored:
            stored.invitations = [*stored.invitations, invitation][-MOST_INVITATIONS:]
        self._owner.record("phone_invited", self.person_of(tie), f"as {self.role_of(invitation)}")
        return token

    def invitation(self, token: str) -> Invitation | None:
        stored, wanted = self._read(), _hash(token)
        for invitation in stored.invitations:
            if invitation.token_hash == wanted:
                makers = [phone for phone in stored.phones if phone.id == invitation.phone]
                is_fresh = 0 <= time.time() - invitation.made_at < INVITATION_SECONDS
                is_maker_an_owner = not invitation.phone or any(
                    self._works(maker) and self.role_of(maker) is Role.OWNER for maker in makers
                )
                has_ended = self._has_tie_ended(invitation.tie) or self.has_stay_ended(
                    invitation.tie
                )
                if is_fresh and is_maker_an_owner and not has_ended:
                    return invitation
        return None

    def pair(self, invitation_token: str, name: str, old_token: str = "") -> str | None:
        """The new phone's token, or None if the invitation is not valid.

        If the browser was paired before, with `old_token`, that entry is removed.
        """
        name, token = " ".join(name.split()), secrets.token_urlsafe(32)
        if not (0 < len(name) <= LONGEST_NAME and name.replace("\u200d", "").isprintable()):
            raise InputError(f"Give the phone a name of 1 to {LONGEST_NAME} visible characters.")
        with self._editing() as stored:
            if not (invitation := self.invitation(invitation_token)):
                return None
            stored.phones = [each for each in stored.phones if each.token_hash != _hash(old_token)]
            if len(stored.phones) >= MOST_PHONES:  # past guests make room
                stored.phones = list(filter(self._works, stored.phones))
            if len(stored.phones) >= MOST_PHONES:
                raise InputError(f"The door has {MOST_PHONES} phones already. Sign one out first.")
            phone = Phone(
                id=secrets.token_hex(6),
                name=_unique_name(name, stored.phones),
                token_hash=_hash(token),
                tie=invitation.tie,
                role=invitation.role,
                paired_by=invitation.made_by,
                paired_at=time.time(),
                seen_at=time.time(),
            )
            stored.invitations.remove(invitation)
            stored.phones.append(phone)
        person, detail = self.person_of(phone.tie), f"invited by {phone.paired_by}"
        Owner(self._owner.config, phone.actor).record("phone_paired", person, detail)
        return token

    def tie(self, phone_id: str, person: str, role: Role | None = None) -> None:
        """A phone's person cannot be changed, or it could escape their revocation."""
        tie = self._tie_to(person)
        with self._editing() as stored:
            if (phone := _find(stored, phone_id)).tie:
                raise InputError(f"{phone.name} is tied already. Sign it out, and pair it again.")
            phone.tie, phone.role = tie, role
        self._owner.record("phone_tied", self.person_of(tie), phone.name)

    def set_role(self, phone_id: str, role: Role) -> Phone:
        with self._editing() as stored:
            phone = _find(stored, phone_id)
            _check_role(role, phone.tie)
            phone.role = role
        self._owner.record("phone_role", self.person_of(phone.tie), f"{phone.name}: {role}")
        return phone

    def sign_out(self, phone_id: str) -> Phone:
        with self._editing() as stored:
            stored.phones.remove(phone := _find(stored, phone_id))
        self._owner.record("phone_signed_out", detail=phone.name)
        return phone

    def person_of(self, tie: Tie | None) -> Person | None:
        return self._owner.person_with_id(tie.person) if tie else None

    def _tie_to(self, name: str) -> Tie:
        person = self._owner.person(name)
        if person.rule.revoked:
            raise InputError(f"{person.name} is revoked, so no phone can be tied to them.")
        if self.has_stay_ended(tie := Tie(person=person.id, bans=person.revocations)):
            raise InputError(f"The stay of {person.name} has ended. Change their dates first.")
        return tie

    def _has_tie_ended(self, tie: Tie | None) -> bool:
        people = map(self._owner.person_with_id, [tie.person, *tie.or_else]) if tie else ()
        return any(
            not (tie and person) or person.rule.erased or person.revocations - tie.bans
            for person in people
        )

    def _give_ids(self, stored: _Stored) -> None:
        """Version 1 tied a phone to a name, which may have passed to someone else since."""
        ties = [(phone.tie, phone.paired_at) for phone in stored.phones]
        for tie, made_at in [*ties, *((each.tie, each.made_at) for each in stored.invitations)]:
            if tie:
                key, local = name_key(tie.person), current(self._owner.paths).local
                holder = [
                    id_ for name, id_ in local.get("old_names", {}).items() if name_key(name) == key
                ]
                renamed = [
                    (id_, at) for name, id_, at in local.get("old_renames", ()) if name == key
                ]
                later = [id_ for id_, at in renamed if at > made_at]
                people = [*later, *holder] or [id_ for id_, _ in renamed] or [NOBODY]
                tie.person, *tie.or_else = dict.fromkeys(people)
        stored.version = 2

    def _works(self, phone: Phone) -> bool:
        return self._is_kept(phone) and not self.has_stay_ended(phone.tie)

    def _is_kept(self, phone: Phone) -> bool:
        return time.time() - phone.seen_at < UNUSED_SECONDS and not self._has_tie_ended(phone.tie)

    def _read(self) -> _Stored:
        try:
            stored = _Stored.model_validate_json(self._file.read_bytes())
        except FileNotFoundError:
            return _Stored()
        except ValidationError as error:
            raise EdgefaceError(
                f"{self._file} is damaged, or was written by a later edgeface. Delete it, and "
                "pair the phones again."
            ) from error
        if stored.version == 1:
            self._give_ids(stored)
        return stored

    @contextmanager
    def _editing(self) -> Iterator[_Stored]:
        with locked(web_folder(self._owner.config.paths)):
            stored = self._read()
            stored.phones = list(filter(self._is_kept, stored.phones))
            yield stored
            write_private(self._file, stored.model_dump_json().encode())


def _check_role(role: Role | None, tie: Tie | None) -> None:
    if role not in (None, Role.OWNER) and not tie:
        raise InputError(f"A {role}'s phone must be tied to a person. Say whose it is.")


def _find(stored: _Stored, phone_id: str) -> Phone:
    for phone in stored.phones:
        if phone_id in (phone.id, phone.name):
            return phone
    raise InputError("No such phone is paired.")


def _unique_name(name: str, phones: list[Phone]) -> str:
    """Add a number if the name is taken, so that the log can tell two phones apart."""
    taken = {phone.name for phone in phones}
    numbered = (f"{name} {number}" for number in range(2, MOST_PHONES + 2))
    return next(each for each in (name, *numbered) if each not in taken)


def _hash(token: str) -> str:
    return hashlib.sha256(token.encode(errors="replace")).hexdigest()
