"""What a user would otherwise install, each used the way its own documentation shows."""

from importlib.metadata import distribution
from pathlib import Path

import cv2
import numpy as np

from edgeface.networks.catalogue import YUNET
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
        if (faces := self.detect(frame)) is not None:
            face = faces[np.argmax(faces[:, 2])] * (frame.shape[1] / 320)
            self._embed(cv2.cvtColor(self._aligner.alignCrop(frame, face), cv2.COLOR_BGR2RGB))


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
