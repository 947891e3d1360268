import tempfile
from pathlib import Path

import pytest

from tests.rig.door import Door


@pytest.fixture
def door():
    pytest.importorskip("gpiod", reason="gpiod exists only on Linux")
    # Not tmp_path: a socket's whole path must fit in about 100 bytes.
    with tempfile.TemporaryDirectory(prefix="door") as folder:
        door = Door(Path(folder))
        yield door
        door.close()
