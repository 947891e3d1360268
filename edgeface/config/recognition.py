"""The `[recognition]` table of the config."""

from typing import Literal

from pydantic import BaseModel, ConfigDict, Field


class RecognitionSettings(BaseModel):
    model_config = ConfigDict(extra="forbid", frozen=True, allow_inf_nan=False)

    liveness: Literal["standard", "challenge"] = "standard"
    """`challenge` always asks for random moves of the head."""

    night_vision: bool = False
    """The camera turns grey at night; its grey frames get the head-turn check."""

    min_face: float = Field(default=0.15, ge=0.05, le=0.8)
    """How wide a face at the door is, at least, as a share of the frame's shorter side."""

    learn: bool = True
    """Keep templates from residents' confident visits, and use them."""
