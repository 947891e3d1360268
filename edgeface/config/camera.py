"""The `[camera]` table of the config."""

from typing import Annotated, Literal

from pydantic import Field, Strict, field_validator

from edgeface.config.table import Table

Side = Annotated[int, Field(ge=64, le=4096, multiple_of=2)]
Share = Annotated[float, Field(ge=0, le=1)]
WHOLE_VIEW = (0, 0, 1, 1)


class CameraSettings(Table):
    source: str | None = Field(default=None, min_length=1, repr=False)  # it may hold a password
    size: Annotated[tuple[Side, Side], Strict(False)] = (640, 480)
    fps: int = Field(default=15, ge=5, le=60)
    rotation: Literal[0, 90, 180, 270] = 0
    """Degrees clockwise that bring the picture upright."""

    mirrored: bool | None = None
    """Whether the picture is mirrored left to right. Unset, the door learns it at enrolment."""

    region: Annotated[tuple[Share, Share, Share, Share], Strict(False)] = WHOLE_VIEW
    """Left, top, right and bottom, as shares of the upright picture."""

    exposure: float = Field(default=0, ge=-8, le=8)
    """How much brighter than the automatic exposure, in photographic stops."""

    metering: Literal["centre", "spot", "matrix"] = "centre"

    use_small_stream: bool = True
    """Watch a network camera's small stream for movement, and spare decoding its large one."""

    @field_validator("region")
    @classmethod
    def _has_an_area(cls, region: tuple[float, ...]) -> tuple[float, ...]:
        left, top, right, bottom = region
        if min(right - left, bottom - top) < 0.099:
            raise ValueError(
                "must be [left, top, right, bottom] and span a tenth of the picture each way"
            )
        return region
