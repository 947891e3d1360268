from contextlib import closing

import pytest

from rig.inbox import Inbox


@pytest.fixture
def inbox():
    with closing(Inbox()) as inbox:
        yield inbox
