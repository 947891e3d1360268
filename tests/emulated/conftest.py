import subprocess
import sys

import pytest


@pytest.fixture(scope="session")
def demo(tmp_path_factory):
    """A folder with `home.onnx`, and `door.mp4`, in which a resident gets in and others do not."""
    folder = tmp_path_factory.mktemp("demo")
    subprocess.run([sys.executable, "-m", "edgeface", "demo"], cwd=folder, check=True)
    return folder / "edgeface-demo"
