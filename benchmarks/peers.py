"""What a user would otherwise install, each used the way its own documentation shows."""

from importlib.metadata import distribution
from pathlib import Path

import cv2
import numpy as np

from edgeface.networks.catalogue import MINIFASNET, YUNET
from edgeface.networks.files import locate
from edgeface.networks.runner import OpenCvRunner


class NetworkLoop:
    """The main peer: YuNet at 320x240, and an embedding network, on every frame."""

    def __init__(self, verifier: Path):
        self._detector = cv2.FaceDetectorYN.create(str(locate(YUNET)), "", (320, 240), 0.6)
        # In OpenCV 5, FaceRecognizerSF cannot feed the quantised SFace, so it only aligns.
        self._aligner = cv2.FaceRecognizerSF.create(str(verifier), "")
        self._embed = OpenCvRunner(verifier)

    def detect(self, frame):
        return self._detector.detect(cv2.resize(frame, (320, 240)))[1]

    def see(self, frame):
        if (face := self.largest_face(frame)) is not None:
            self.embed(frame, face)

    def largest_face(self, frame):
        faces = self.detect(frame)
        return None if faces is None else faces[np.argmax(faces[:, 2])] * (frame.shape[1] / 320)

    def embed(self, frame, face):
        vector = self._embed(cv2.cvtColor(self._aligner.alignCrop(frame, face), cv2.COLOR_BGR2RGB))
        return vector / np.linalg.norm(vector)


class FrugalLoop:
    """The same networks and the liveness network, run only after motion and until it has decided.

    It admits a face that matches once and passes the liveness network on three frames, and refuses
    one after three failures. It does not check the eyes, the scene, the lens or a lamp.
    """

    COSINE, FRAMES = 0.363, 3  # the first is OpenCV's threshold for SFace

    def __init__(self, networks: NetworkLoop, enrolment_frames):
        self._networks, self._liveness = networks, OpenCvRunner(locate(MINIFASNET))
        faces = ((frame, networks.largest_face(frame)) for frame in enrolment_frames)
        self._residents = np.array([networks.embed(*each) for each in faces if each[1] is not None])

    def play(self, frames) -> None:
        """One visit."""
        previous, has_face, is_known, passes, failures = None, False, False, 0, 0
        for frame in frames:
            small = cv2.cvtColor(cv2.resize(frame, (80, 60)), cv2.COLOR_BGR2GRAY)
            has_moved = previous is not None and (cv2.absdiff(small, previous) > 25).mean() > 0.01
            previous = small
            if self.FRAMES in (passes, failures) or not (has_moved or has_face):
                continue
            face = self._networks.largest_face(frame)
            if has_face := face is not None:
                is_known = is_known or self._is_resident(frame, face)
                has_passed = is_known and self._is_live(frame, face)
                passes, failures = passes + has_passed, failures + (not has_passed)

    def _is_resident(self, frame, face) -> bool:
        return bool((self._residents @ self._networks.embed(frame, face)).max() >= self.COSINE)

    def _is_live(self, frame, face) -> bool:
        centre, reach = face[:2] + face[2:4] / 2, 2.7 * face[2:4] / 2
        (left, top), (right, bottom) = np.int32([centre - reach, centre + reach]).clip(0)
        return bool(
            self._liveness(cv2.resize(frame[top:bottom, left:right], (80, 80))).argmax() == 1
        )


class Dlib:
    """The calls that the `face_recognition` package makes, with its defaults."""

    TOLERANCE = 0.6

    def __init__(self):
        import dlib  # only in `make peers`

        folder = distribution("face_recognition_models").locate_file(
            "face_recognition_models/models"
        )
        self._detect = dlib.get_frontal_face_detector()
        self._points = dlib.shape_predictor(f"{folder}/shape_predictor_5_face_landmarks.dat")
        self._network = dlib.face_recognition_model_v1(
            f"{folder}/dlib_face_recognition_resnet_model_v1.dat"
        )

    def see(self, picture):
        rgb = cv2.cvtColor(picture, cv2.COLOR_BGR2RGB)
        if box := max(self._detect(rgb, 1), key=lambda box: box.area(), default=None):
            return np.array(self._network.compute_face_descriptor(rgb, self._points(rgb, box), 1))
        return None

    def fit(self, faces, labels):
        def predict(face):
            distances = np.linalg.norm(np.array(faces) - face, axis=1)
            return labels[distances.argmin()] if distances.min() <= self.TOLERANCE else None

        return predict


class OpenCvRecognizer:
    """LBPH or Fisherface on the cascade's crops. Their default threshold accepts everybody."""

    def __init__(self, kind: str):
        self._create = getattr(cv2.face, f"{kind}Recognizer_create")
        self._cascade = cv2.CascadeClassifier(
            f"{cv2.data.haarcascades}haarcascade_frontalface_default.xml"
        )

    def see(self, picture):
        grey = cv2.cvtColor(picture, cv2.COLOR_BGR2GRAY)
        smallest = (round(0.15 * min(grey.shape)),) * 2
        if len(boxes := self._cascade.detectMultiScale(grey, 1.1, 3, minSize=smallest)):
            x, y, width, height = max(boxes, key=lambda box: box[2])
            return cv2.resize(grey[y : y + height, x : x + width], (100, 100))
        return None

    def fit(self, faces, labels):
        recognizer = self._create()
        recognizer.train(faces, np.array(labels))
        return lambda face: recognizer.predict(face)[0]
