"""What the door has learned of one person from visits, and the bytes in which that is stored."""

import io
import logging
from collections.abc import Sequence
from typing import NamedTuple
from zipfile import BadZipFile

import numpy as np

from edgeface.common.arrays import Array

VERSION = 1
log = logging.getLogger(__name__)


class LearnedFace(NamedTuple):
    """A resident on one visit."""

    verifier: Array
    lbp: Array
    """Both embeddings, at unit length."""

    time: float
    """Seconds since 1970."""


def encode(faces: Sequence[LearnedFace], verifier_sha256: str) -> bytes:
    verifier, lbp, time = map(np.array, zip(*faces, strict=True))
    file = io.BytesIO()
    np.savez(file, version=VERSION, sha256=verifier_sha256, verifier=verifier, lbp=lbp, time=time)
    return file.getvalue()


def decode(content: bytes, verifier_sha256: str | None = None) -> list[LearnedFace]:
    """Empty if the bytes are damaged or from another verifier. The enrolment still works then."""
    try:
        with np.load(io.BytesIO(content)) as stored:
            if stored["version"] != VERSION or verifier_sha256 not in (None, str(stored["sha256"])):
                return []
            columns = (stored[column] for column in LearnedFace._fields)
            return [LearnedFace(*row) for row in zip(*columns, strict=True)]
    except (OSError, ValueError, TypeError, KeyError, EOFError, BadZipFile) as error:
        log.warning("What was learned of someone cannot be read, and starts afresh: %s", error)
        return []
