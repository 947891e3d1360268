"""The fast runner gives what OpenCV gives."""

import gc
import shutil
from itertools import pairwise

import cv2
import numpy as np
import pytest

from edgeface.demo import stage, story
from edgeface.errors import InputError
from edgeface.model.recognizer import unit_rows
from edgeface.networks.catalogue import MINIFASNET, MOBILEFACENET, SFACE, YUNET
from edgeface.networks.files import locate
from edgeface.networks.layers import read_layers
from edgeface.networks.runner import NcnnRunner, OpenCvRunner, open_network
from edgeface.recognition.antispoof import AntiSpoof
from edgeface.recognition.verifier import Verifier, aligned, network_input
from edgeface.vision.finder import find_faces
from edgeface.vision.yunet import YuNet

pytestmark = pytest.mark.usefixtures("verifier")


@pytest.fixture(scope="module")
def faces():
    frames = [list(stage.visit(story.poses(name)[:1], 0.1))[-1] for name in story.RESIDENTS]
    tinted = [np.uint8(frame * (0.6, 0.8, 1.0)) for frame in frames]  # so that the order matters
    return [(frame, find_faces(frame)[0]) for frame in tinted]


@pytest.mark.parametrize(
    ("network", "side"), [(SFACE, 112), (MOBILEFACENET, 112), (MINIFASNET, 80)]
)
def test_a_converted_network_is_the_same_network(faces, network, side):
    try:
        path = locate(network)
    except InputError:
        pytest.skip(f"{network.file} is optional")
    ours, theirs = NcnnRunner(read_layers(path.read_bytes()), {}), OpenCvRunner(path)
    for frame, face in faces:
        patch = cv2.resize(aligned(frame, face), (side, side))
        assert ours(patch) == pytest.approx(theirs(patch), abs=2e-3)


def test_the_verifier_in_eight_bits_agrees_with_opencvs(faces):
    verifier, theirs = Verifier(locate(SFACE)), OpenCvRunner(locate(SFACE))
    for frame, face in faces:
        reference = theirs(network_input(aligned(frame, face)))
        assert unit_rows(verifier.embed(frame, face)) @ unit_rows(reference) > 0.993


@pytest.mark.parametrize("size", [(124, 93), (200, 150), (64, 64), (320, 96)])
def test_the_detector_finds_what_opencvs_does(faces, size):
    ours = YuNet(locate(YUNET))
    theirs = cv2.FaceDetectorYN.create(str(locate(YUNET)), "", size, 0.6)
    for (frame, _), (other, _) in pairwise(faces):
        picture = cv2.resize(np.hstack([frame, other]) if size[0] > 300 else frame, size)
        rows = theirs.detect(picture)[1]
        for (width, height, five), row in zip(ours.detect(picture), rows, strict=True):
            assert [width, height, *five.view(np.float32)] == pytest.approx(row[2:14], abs=0.01)
    assert ours.detect(np.zeros((3, 500, 3), np.uint8)) == []


def test_any_other_verifier_runs_in_opencv(faces, tmp_path):
    (own := tmp_path / "own.onnx").write_bytes(locate(SFACE).read_bytes() + b"\x32\x01x")
    frame, face = faces[0]
    ours, other = (unit_rows(Verifier(path).embed(frame, face)) for path in (locate(SFACE), own))
    assert 0.993 < ours @ other < 1


def test_a_network_is_loaded_once_while_it_is_in_use(tmp_path):
    first, _ = open_network(locate(MINIFASNET), 80, "")
    copy = tmp_path / "copy.onnx"
    shutil.copy(locate(MINIFASNET), copy)
    gc.collect()
    assert open_network(copy, 80, "")[0] is first


@pytest.mark.parametrize(
    ("role", "network"), [(Verifier, MINIFASNET), (AntiSpoof, SFACE), (AntiSpoof, YUNET)]
)
def test_a_network_in_the_wrong_role_is_refused(role, network):
    with pytest.raises(InputError, match="is not a"):
        role(locate(network))
