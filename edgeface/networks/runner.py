"""Runs a network: the pinned ones in ncnn, which is several times as fast, and others in OpenCV."""

import threading
from collections.abc import Callable
from functools import cache
from pathlib import Path
from typing import Protocol
from weakref import WeakValueDictionary

import cv2
import numpy as np

from edgeface.common.arrays import Array, Image
from edgeface.errors import InputError
from edgeface.learned import learned
from edgeface.networks.catalogue import MINIFASNET, MOBILEFACENET, SFACE, YUNET
from edgeface.networks.files import sha256
from edgeface.networks.layers import Layer, read_layers
from edgeface.networks.ncnn_format import to_ncnn
from edgeface.networks.onnx_file import input_name

# The side of each one's input, which ncnn does not check.
_CONVERTED = {SFACE.sha256: 112, MOBILEFACENET.sha256: 112, MINIFASNET.sha256: 80}


class Runner(Protocol):
    def __call__(self, picture: Image) -> Array:
        """The output, flat, for a picture of the input's size and channel order. Any thread."""


_in_use: WeakValueDictionary[str, Runner] = WeakValueDictionary()


def open_network(path: Path, side: int, role: str) -> tuple[Runner, int]:
    """A network that takes a square colour picture, and how many numbers it gives.

    One that is loaded already is shared, so a new model costs no second copy.
    """
    digest = sha256(path)
    try:
        if _CONVERTED.get(digest, side) != side or digest == YUNET.sha256:
            raise ValueError("it has another role")
        if (runner := _in_use.get(digest)) is None:
            if digest in _CONVERTED:
                ranges = learned("sface_ranges") if digest == SFACE.sha256 else {}
                runner = NcnnRunner(read_layers(path.read_bytes()), ranges)
            else:
                runner = OpenCvRunner(path)
            _in_use[digest] = runner
        return runner, runner(np.zeros((side, side, 3), np.uint8)).size
    except (cv2.error, ValueError) as error:
        raise InputError(
            f"{path} is not {role}: it must be ONNX that OpenCV can run, and take a "
            f"{side}x{side} colour picture"
        ) from error


class NcnnRunner:
    def __init__(self, layers: list[Layer], ranges: dict[str, Array]) -> None:
        import ncnn  # 10 MB, which an LBP-only door and most commands never need

        self._matrix = ncnn.Mat
        self._input, self._output = layers[0].inputs[0], layers[-1].output
        graph, weights = to_ncnn(layers, ranges)
        layers.clear()  # frees the weights before ncnn makes its own copy
        self._net = ncnn.Net()
        options = self._net.opt
        options.num_threads = 1  # idle threads would waste CPU, and the frames need a core
        options.use_winograd_convolution = False  # it is slower on an input of three channels
        # A Pi 5 would compute in 16 bits, and give other scores than the workstation.
        options.use_fp16_storage = options.use_fp16_packed = options.use_fp16_arithmetic = False
        self._net.load_param_mem(graph)
        self._net.load_model_mem(weights)

    def __call__(self, picture: Image) -> Array:
        return self.values(picture)(self._output).ravel()

    def values(self, picture: Image) -> Callable[[str], Array]:
        """Each of the network's values by name, computed only if it is asked for."""
        planes = np.ascontiguousarray(picture.transpose(2, 0, 1), np.float32)
        extractor = self._net.create_extractor()
        extractor.set_blob_allocator(_scratch())
        extractor.set_workspace_allocator(_scratch())
        extractor.input(self._input, self._matrix(planes).clone())  # its layers work in place

        def value(name: str) -> Array:
            failed, output = extractor.extract(name)
            if failed:
                raise RuntimeError(f"ncnn failed with status {failed}")
            return np.array(output)

        return value


@cache
def _scratch() -> object:
    """One pool of working memory for all the networks, on any thread."""
    import ncnn

    return ncnn.PoolAllocator()


class OpenCvRunner:
    def __init__(self, path: Path) -> None:
        self._net = cv2.dnn.readNetFromONNX(str(path))
        self._input = input_name(path.read_bytes())
        self._turn = threading.Lock()

    def __call__(self, picture: Image) -> Array:
        with self._turn:
            self._net.setInput(cv2.dnn.blobFromImage(picture), self._input)
            return self._net.forward().ravel().copy()
