"""Checking and comparing people's names."""

import hashlib
import re
import unicodedata
from collections.abc import Iterable
from difflib import get_close_matches
from functools import lru_cache

from edgeface.errors import InputError

MOST_CHARACTERS = 100
MOST_BYTES = 255  # of a folder's name
JOINERS = "\u200c\u200d"  # invisible, but part of the spelling in Persian and Indic scripts
# A folder with such a name is meant for people to keep out, but everyone who has a name is let in.
NOT_NAMES = frozenset({"unknown", "stranger", "strangers"})
# Unicode counts these as letters, but they look blank.
BLANKS = "\u115f\u1160\u3164\uffa0"
# Unicode does not take these apart into a letter and its accent.
PLAIN_LETTERS = str.maketrans(
    {"ø": "o", "ł": "l", "đ": "d", "ð": "d", "ħ": "h", "\u0131": "i", "æ": "ae", "œ": "oe"}
)


def check_name(name: str) -> str:
    """Check a new name. Returns it in the form in which it is stored and used as a folder's
    name."""
    spaced = re.sub(r"[^\S\x00-\x1f\x7f-\x9f]+", " ", name.strip())
    name = unicodedata.normalize("NFC", spaced)
    seen = _visible(name)
    if seen != "".join(letter for letter in name if letter not in JOINERS):
        problem = "it has invisible characters, or is not UTF-8"
    elif not seen.strip() or len(name) > MOST_CHARACTERS or len(name.encode()) > MOST_BYTES:
        problem = f"a name has 1 to {MOST_CHARACTERS} characters, in {MOST_BYTES} bytes at most"
    elif name.startswith(".") or "/" in name:
        problem = "it names a folder, so it has no slash, and no dot in front"
    elif name_key(seen) in NOT_NAMES:
        problem = "whoever has a name is let in, and edgeface needs no pictures of strangers"
    else:
        return name
    raise InputError(f"{name[:60]!r} cannot be a name: {problem}.")


@lru_cache(maxsize=4096)
def name_key(name: str) -> str:
    """Spellings with the same key are the same person, so a retrained `bob` is still the revoked
    `Bob`."""
    return " ".join(unicodedata.normalize("NFKC", name).casefold().split())


@lru_cache(maxsize=4096)
def near_key(name: str) -> str:
    """A key that ignores accents, punctuation and invisible characters."""
    letters = unicodedata.normalize("NFKD", name_key(_visible(name))).translate(PLAIN_LETTERS)
    kinds = ("Lu", "Ll", "Lo", "Nd")
    return "".join(each for each in letters if unicodedata.category(each) in kinds) or name


def near_names(name: str, others: Iterable[str]) -> list[str]:
    """The names in `others` that differ from `name` only by accents, punctuation or invisible
    characters."""
    near, key = near_key(name), name_key(name)
    return [other for other in others if near_key(other) == near and name_key(other) != key]


@lru_cache(maxsize=4096)
def safe_id(name: str, salt: str = "") -> str:
    """An id of letters, digits and `_`. A hash keeps similar names apart."""
    plain = unicodedata.normalize("NFKD", name).encode("ascii", "ignore").decode().lower()
    digest = hashlib.sha256((salt + name).encode(errors="surrogatepass")).hexdigest()[:10]
    return f"{'_'.join(re.findall('[a-z0-9]+', plain))[:32]}_{digest}".lstrip("_")


def find_name(typed: str, known: Iterable[str]) -> str | None:
    """The known name that matches what was typed. Invisible characters in an old name are
    ignored."""
    known = list(known)
    same = [name for name in known if name_key(name) == name_key(typed)]
    same = same or [name for name in known if name_key(_visible(name)) == name_key(_visible(typed))]
    return same[0] if same else None


def closest_name(typed: str, known: list[str]) -> str | None:
    """The known name that the user may have meant."""
    close = near_names(typed, known) or get_close_matches(typed.title(), known, n=1)
    return close[0] if close else None


def _visible(name: str) -> str:
    return "".join(
        letter
        for letter in name
        if unicodedata.category(letter) not in ("Cc", "Cf", "Cs") and letter not in BLANKS
    )
