"""`make test-arm`: the real kernels and networks, as on a Pi 4 and a Pi 5, under qemu-user."""

import json
import os
import re
import subprocess
import sys

import pytest

import edgeface
from rig.debian import PROJECT, PYTHON, require, run, site_packages, unpacked

SECONDS_APART = 0.5
SCORES_APART = 0.03  # the video decoder and OpenCV's resizing round differently

# An instruction that does each kernel's main work, on a whole NEON register.
HOT_LOOPS = {
    "edgeface.kernels.lbp._blur": r"sshr\s+v\d+\.8h",
    "edgeface.kernels.lbp._compare_pixels": r"cmg[et]\s+v\d+\.8h",
    "edgeface.kernels.lbp._compare_interpolated": r"smlal2?\s+v\d+\.4s",
    "edgeface.kernels.projection.project": r"(?:sdot|[su]mlal2?|mla)\s+v\d+\.4s",
    "edgeface.kernels.gradients.describe": r"fsqrt\s+v\d+\.4s",
}


def probe(python, plays, cache, **environment):
    # An empty cache, because Numba shows the code only of what it has just compiled.
    done = run(
        *(*python, "-m", "tests.emulated.probe", *plays),
        cwd=PROJECT,
        env=os.environ | {"NUMBA_CACHE_DIR": str(cache)} | environment,
        stdout=subprocess.PIPE,
    )
    (cache / "probe.json").write_bytes(done.stdout)
    return json.loads(done.stdout)


@pytest.fixture(scope="module")
def plays(demo, night_clip):
    """The demo, which is LBP-only, and a visit with the default networks."""
    edgeface.train(demo / "orl-photos", default := demo / "default.onnx")
    return demo / "home.onnx", demo / "door.mp4", default, night_clip


@pytest.fixture(scope="module")
def native(plays, tmp_path_factory):
    return probe([sys.executable], plays, tmp_path_factory.mktemp("native"))


@pytest.fixture(scope="module", params=["cortex-a72", "cortex-a76"])
def arm(request, plays, tmp_path_factory):
    require(qemu_aarch64_static="qemu-user-static")
    cpu, root = request.param, unpacked("base-files", "python3", "libstdc++6", "libgomp1") / "root"
    python = ["qemu-aarch64-static", "-cpu", cpu, "-L", root]
    python.append(root / f"usr/bin/python{PYTHON}")
    environment = {"NUMBA_CPU_NAME": cpu, "NUMBA_CPU_FEATURES": "", "OMP_NUM_THREADS": "1"}
    environment["PYTHONPATH"] = str(site_packages())
    found = probe(python, plays, tmp_path_factory.mktemp(cpu), **environment)
    assert found["machine"] == "aarch64"
    return found | {"cpu": cpu}


def test_the_decisions_are_the_same(native, arm):
    def decisions(found):
        return [(event["event"], event["person"], event["reason"]) for event in found["events"]]

    assert {"granted", "denied"} <= {event["event"] for event in native["events"]}
    assert decisions(arm) == decisions(native)
    for ours, theirs in zip(native["events"], arm["events"], strict=True):
        assert theirs["t"] == pytest.approx(ours["t"], abs=SECONDS_APART)
        for stage in ("lbp", "verifier"):
            expected = pytest.approx(ours["scores"].get(stage), abs=SCORES_APART)
            assert theirs["scores"].get(stage) == expected
    assert any("verifier" in event["scores"] for event in arm["events"])


def test_integer_kernels_agree_to_the_bit(native, arm):
    assert arm["exact"] == native["exact"]


@pytest.mark.parametrize("kernel", HOT_LOOPS)
def test_the_hot_loops_use_neon(arm, kernel):
    assert re.search(HOT_LOOPS[kernel], arm["code"][kernel])
