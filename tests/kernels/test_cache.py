import os
import subprocess
import sys

import pytest

KERNEL = """
import resource, sys
from edgeface.kernels.cache import kernel

@kernel()
def double(x):
    return 2 * x

if "full" in sys.argv:
    resource.setrlimit(resource.RLIMIT_FSIZE, (0, 0))
assert double(21) == 42
print("cached" if double.stats.cache_hits else "compiled")
"""


@pytest.fixture
def run(tmp_path):
    script = tmp_path / "kernel.py"
    script.write_text(KERNEL)
    folder = str(tmp_path / "cache")
    environment = os.environ | {"NUMBA_CACHE_DIR": folder, "XDG_CACHE_HOME": folder, "HOME": folder}
    return lambda *arguments: subprocess.check_output(
        [sys.executable, script, *arguments], env=environment, text=True
    ).strip()


def test_damaged_files_are_compiled_again_and_mended(run, tmp_path):
    run()
    for pattern, damage in [
        ("*.nbi", lambda content: b""),
        ("*.nbc", lambda content: content[:100]),
        ("*.nbc", lambda content: content[:300] + bytes(300) + content[600:]),
    ]:
        [file] = tmp_path.rglob(pattern)
        file.write_bytes(damage(file.read_bytes()))
        assert run() == "compiled"
    assert run() == "cached"


def test_code_from_before_an_upgrade_is_never_run(run, tmp_path):
    """The index is saved first, so after a kill it can name a file that holds the old code."""
    script = tmp_path / "kernel.py"
    script.write_text(KERNEL.replace("2 * x", "3 * x").replace("42", "63"))
    run()
    [code] = tmp_path.rglob("*.nbc")
    old = code.read_bytes()
    script.write_text(KERNEL)
    run()
    code.write_bytes(old)
    assert run() == "compiled"


def test_a_full_disk_costs_a_compile(run):
    assert run("full") == "compiled"


def test_no_writable_folder_costs_a_compile(run, tmp_path):
    for name in ("cache", "__pycache__"):
        (tmp_path / name).touch()  # a file where the folder should be stops root too
    assert run() == "compiled"
