import json
import os
import pickle
import subprocess
import sys

import numpy as np
import onnx
import pytest

from edgeface.errors import InputError
from edgeface.kernels.lbp import Lbp
from edgeface.model import artifact
from edgeface.model.recognizer import Recognizer
from tests.models import LBP_VARIANTS, awkward_crops, random_model


@pytest.fixture
def path(tmp_path):
    path = tmp_path / "{home}.onnx"
    artifact.save(random_model(), path)
    return path


def reseal(path, change):
    """Edit the file as another program might, leaving a checksum that matches."""
    proto = onnx.load(path)
    del proto.metadata_props[-1]
    change(proto)
    path.write_bytes(artifact.seal(proto))


@pytest.mark.parametrize("lbp", LBP_VARIANTS)
@pytest.mark.parametrize(("metric", "block_count"), [("cosine", 1), ("euclidean", 3)])
def test_onnxruntime_agrees_with_the_kernels(onnxruntime, tmp_path, lbp, metric, block_count):
    path = tmp_path / "model.onnx"
    artifact.save(random_model(lbp, metric, block_count), path)
    onnx.checker.check_model(path, full_check=True)
    proto = onnx.load(path)
    assert {node.domain for node in proto.graph.node} == {""}
    proto.graph.output.add(name="features")
    session = onnxruntime.InferenceSession(proto.SerializeToString())
    recognizer = Recognizer(artifact.load(path))
    for crop in awkward_crops(lbp.size):
        scores, features = session.run(None, {"crop": crop})
        assert np.array_equal(features, Lbp(lbp).features(crop))
        assert scores == pytest.approx(recognizer.scores(crop), rel=1e-4, abs=1e-4)


def test_a_model_comes_back_as_it_was_saved(path, tmp_path):
    model, loaded = random_model(), artifact.load(path)
    for field in ("names", "lbp", "metric", "method", "preset", "cropped", "threshold"):
        assert getattr(loaded, field) == getattr(model, field)
    assert loaded.templates.conditions[3].view == "view 3"
    assert artifact.save(loaded, tmp_path / "again.onnx") == loaded.checksum
    assert loaded.without("Ada").checksum == ""


def test_loading_does_not_wait_for_the_onnx_package(path):
    script = (
        "import sys, pathlib; from edgeface.model.artifact import load;"
        "load(pathlib.Path(sys.argv[1])); assert 'onnx' not in sys.modules"
    )
    subprocess.run([sys.executable, "-c", script, path], check=True)


def test_the_file_is_private(path):
    assert path.stat().st_mode & 0o777 == 0o600


def test_a_failed_save_leaves_the_earlier_model(path, monkeypatch):
    def full_disk(descriptor):
        raise OSError("No space left on device")

    before = path.read_bytes()
    monkeypatch.setattr(os, "fsync", full_disk)
    with pytest.raises(OSError):
        artifact.save(random_model(threshold=0.9), path)
    assert path.read_bytes() == before
    assert list(path.parent.iterdir()) == [path]


def test_saving_into_a_missing_folder_says_so(tmp_path):
    with pytest.raises(InputError, match="cannot write"):
        artifact.save(random_model(), tmp_path / "missing" / "model.onnx")


def test_a_changed_bit_anywhere_is_refused(path):
    content = path.read_bytes()
    for position in [*range(32), *range(32, len(content), 97), *range(-100, 0)]:
        altered = bytearray(content)
        altered[position] ^= 1
        path.write_bytes(altered)
        with pytest.raises(InputError, match=r"changed|not an edgeface model"):
            artifact.load(path)


def test_a_truncated_file_is_refused(path):
    content = path.read_bytes()
    for length in [*range(16, len(content), 211), len(content) - 64, len(content) - 1]:
        path.write_bytes(content[:length])
        with pytest.raises(InputError, match="cut short"):
            artifact.load(path)


def test_foreign_files_are_refused(path):
    other = onnx.load(path)
    other.producer_name = "pytorch"
    for content in (b"", b"hello", pickle.dumps({"names": []}), other.SerializeToString()):
        path.write_bytes(content)
        with pytest.raises(InputError, match="not an edgeface model"):
            artifact.load(path)


def test_what_is_not_a_small_file_is_refused_unread(path, tmp_path):
    os.truncate(path, artifact.MAX_BYTES + 1)
    os.mkfifo(tmp_path / "pipe")
    causes = {path: "over 64 MB", tmp_path / "pipe": "not a file", tmp_path / "no": "No such file"}
    for wrong, cause in causes.items():
        with pytest.raises(InputError, match=cause):
            artifact.load(wrong)


def test_a_newer_format_asks_for_an_upgrade(path):
    reseal(path, lambda proto: setattr(proto, "model_version", artifact.FORMAT_VERSION + 1))
    with pytest.raises(InputError, match="upgrade edgeface"):
        artifact.load(path)


@pytest.mark.parametrize(
    ("key", "value", "cause"),
    [
        ("names", ["Ada"], "every template a person"),
        ("threshold", float("-inf"), "threshold"),
        ("lbp", {"size": [64, 64]}, "features"),
        ("lbp", {"size": [21, 17], "radii": [9999]}, "radi"),
        ("metric", "taxicab", "metric"),
    ],
)
def test_a_header_that_makes_no_sense_is_refused(path, key, value, cause):
    def change(proto):
        entry = proto.metadata_props[0]
        entry.value = json.dumps(json.loads(entry.value) | {key: value})

    reseal(path, change)
    with pytest.raises(InputError, match=cause):
        artifact.load(path)


@pytest.mark.parametrize(
    ("attribute", "value", "cause"),
    [
        ("name", "other", "'weights' is missing"),
        ("raw_data", b"short", "damaged"),
        ("data_type", onnx.TensorProto.UINT8, "cannot be uint8"),
        ("data_type", onnx.TensorProto.STRING, "unknown type"),
    ],
)
def test_arrays_that_make_no_sense_are_refused(path, attribute, value, cause):
    reseal(path, lambda proto: setattr(proto.graph.initializer[0], attribute, value))
    with pytest.raises(InputError, match=cause):
        artifact.load(path)
