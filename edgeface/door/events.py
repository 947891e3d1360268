"""What happens at the door, as the daemon prints, logs and publishes it."""

from dataclasses import dataclass, field


@dataclass(frozen=True)
class Event:
    event: str
    """`granted`, `denied`, `prompt`, `unlocked`, `locked` and so on; docs/daemon.md lists them."""

    t: float
    """Seconds since the source began."""

    person: str | None = None
    reason: str | None = None
    scores: dict[str, float] = field(default_factory=dict)
    """The finite scores behind a decision, by stage: `lbp`, `verifier`, `liveness`."""
