"""The `[web]` table of the config."""

import ipaddress
from pathlib import Path
from typing import Annotated, Self

from pydantic import BaseModel, ConfigDict, Field, Strict, model_validator

HostName = Annotated[str, Field(pattern=r"^[A-Za-z0-9.:-]{1,253}$")]
File = Annotated[Path | None, Strict(False)]


class WebSettings(BaseModel):
    model_config = ConfigDict(extra="forbid", frozen=True, strict=True)

    host: HostName = "0.0.0.0"
    """The address to listen on."""

    port: int = Field(default=8443, ge=1, le=65535)

    names: Annotated[tuple[HostName, ...], Strict(False)] = ()
    """Host names by which phones reach the page, besides this machine's own and its addresses."""

    certificate: File = None
    key: File = None
    """The owner's own certificate and key, to use instead of those that the door makes."""

    plain_http: bool = False
    """Serve HTTP without TLS, behind a proxy or a tunnel on this machine."""

    allow_unlock: bool = False
    """Whether paired phones may open the door. The daemon reads it when it starts."""

    @model_validator(mode="after")
    def _is_private(self) -> Self:
        if (self.certificate is None) != (self.key is None):
            raise ValueError("certificate and key go together; give both or neither")
        if self.plain_http and not is_loopback(self.host):
            raise ValueError(
                'plain_http needs host = "127.0.0.1": on a network, anyone could read a paired '
                "phone's key"
            )
        return self


def is_loopback(host: str) -> bool:
    try:
        return ipaddress.ip_address(host).is_loopback
    except ValueError:
        return host == "localhost"
