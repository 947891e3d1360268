"""Debian's arm64 packages and PyPI's aarch64 wheels, fetched on this machine and kept."""

import hashlib
import os
import re
import shutil
import subprocess
import sys
import tomllib
import zipfile
from contextlib import contextmanager
from pathlib import Path

import pytest

PROJECT = Path(__file__).parents[1]
CACHE = Path(os.environ.get("XDG_CACHE_HOME") or Path.home() / ".cache") / "edgeface-emulated"
SUITE, PYTHON, NUMPY = "trixie", "3.13", "2.2.4"


def run(*command, **options):
    return subprocess.run([*map(str, command)], check=True, **options)


def require(**packages):
    """Fail, and name the Debian packages, unless these programs are installed."""
    missing = {
        package
        for program, package in packages.items()
        if not shutil.which(program.replace("_", "-"))
    }
    if missing:
        pytest.fail(f"first: sudo apt install {' '.join(sorted(missing))}", pytrace=False)


def cached(name, *ingredients):
    digest = hashlib.sha256(repr(ingredients).encode()).hexdigest()[:8]
    return CACHE / f"{SUITE}-{name}-{digest}"


@contextmanager
def building(folder):
    """A draft that becomes `folder` only when it is complete."""
    draft = folder.with_suffix(".draft")
    shutil.rmtree(draft, ignore_errors=True)
    draft.mkdir(parents=True)
    yield draft
    draft.rename(folder)


def unpacked(*packages):
    """A folder with `root`, the packages and all they need unpacked, and `debs`, their files."""
    folder = cached("packages", packages)
    if not folder.exists():
        require(mmdebstrap="mmdebstrap")
        with building(folder) as draft:
            (draft / "debs").mkdir()
            run(
                *("mmdebstrap", "--variant=extract", "--mode=chrootless", "--architectures=arm64"),
                *("--skip=check/qemu", "--skip=check/chrootless"),  # nothing is executed
                *(f"--include={package}" for package in packages),
                f'--extract-hook=cp "$1"/var/cache/apt/archives/*.deb "{draft}/debs"',
                *(SUITE, draft / "root"),
            )
    return folder


def wheels(revision=None):
    """What the installer of this checkout, or of an earlier revision, asks pip for."""
    text = (PROJECT / "pyproject.toml").read_bytes()
    if revision:
        text = run("git", "show", f"{revision}:pyproject.toml", cwd=PROJECT, stdout=-1).stdout
    project = tomllib.loads(text.decode())
    wanted = project["project"]["dependencies"] + project["build-system"]["requires"]
    extras = project["project"]["optional-dependencies"]
    wanted += extras["pi"] + extras["web"]
    wanted = [re.sub(";.*", "", each) for each in wanted if not each.startswith("picamera2")]
    # pyvips comes as source. These are what it needs, to be built and to run.
    wanted = [each for each in wanted if not each.startswith("pyvips")]
    wanted += ["pyvips-binary", "cffi", "pkgconfig", "setuptools", "wheel"]
    folder = cached("wheels", wanted)
    if not folder.exists():
        with building(folder) as draft:
            download = (sys.executable, "-m", "pip", "download", "--quiet", f"--dest={draft}")
            run(*download, "--no-deps", "--no-binary=pyvips", "pyvips")
            run(
                *(*download, "--only-binary=:all:"),
                *(f"--platform=manylinux_2_{minor}_aarch64" for minor in range(17, 37)),
                *("--platform=manylinux2014_aarch64", f"--python-version={PYTHON}"),
                *(f"numpy=={NUMPY}", *wanted),
            )
    return folder


def site_packages():
    """A folder with those wheels unpacked."""
    folder = cached("site", wheels().name)
    if not folder.exists():
        with building(folder) as draft:
            for wheel in wheels().glob("*.whl"):
                with zipfile.ZipFile(wheel) as archive:
                    archive.extractall(draft)
    return folder
