"""The pretrained networks that a model may name. The hash identifies one, not the file name."""

import re
from dataclasses import dataclass


@dataclass(frozen=True)
class Network:
    file: str
    sha256: str

    def __post_init__(self) -> None:
        if not re.fullmatch(r"\w[\w.-]{0,99}", self.file, re.ASCII):
            raise ValueError(f"{self.file!r} is not a plain file name")
        if not re.fullmatch(r"[0-9a-f]{64}", self.sha256):
            raise ValueError(f"{self.sha256!r} is not a SHA-256")


YUNET = Network(
    "face_detection_yunet_2023mar.onnx",
    "8f2383e4dd3cfbb4553ea8718107fc0423210dc964f9f4280604804ed2552fa4",
)
SFACE = Network(
    "face_recognition_sface_2021dec_int8bq.onnx",
    "fb143eea07838aa532d1c95df5f69899974ea0140e1fba05e94204be13ed74ee",
)
# The same network before its weights were quantised. Stored models name it.
SFACE_FLOAT = Network(
    "face_recognition_sface_2021dec.onnx",
    "0ba9fbfa01b5270c96627c4ef784da859931e02f04419c829e83484087c34e79",
)
MINIFASNET = Network(
    "MiniFASNetV2.onnx", "b32929adc2d9c34b9486f8c4c7bc97c1b69bc0ea9befefc380e4faae4e463907"
)
# For research use only, so never a default.
MOBILEFACENET = Network(
    "mobilefacenet.onnx", "fbb82b5fd5ca16f830b01255ba5f1c793034c4f8ec7c5d956462e17dfb1d5272"
)

DEFAULTS = (SFACE, YUNET, MINIFASNET)
