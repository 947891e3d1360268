"""Makes names and events safe to print on a terminal."""


def printable(text: str) -> str:
    """Escapes control characters, so that the text cannot move the cursor or start a new line."""
    if text.isprintable():
        return text
    return "".join(letter if letter.isprintable() else ascii(letter)[1:-1] for letter in text)


def describe_event(
    event: str,
    person: str | None,
    reason: str | None,
    resembled: str | None = None,
    detail: str | None = None,
) -> str:
    parts = [event, person, reason and f"({reason})", resembled and f"resembled {resembled}"]
    what = " ".join(filter(None, parts))
    return printable(f"{what}: {detail}" if detail else what)


def counted(count: int, thing: str, things: str = "") -> str:
    return f"{count} {thing if count == 1 else things or f'{thing}s'}"
