"""Plays clips, runs the kernels, and prints what they gave and their machine code as JSON.

python -m tests.emulated.probe MODEL CLIP [MODEL CLIP]...
"""

import hashlib
import json
import platform
import sys

import numpy as np
from numba.core.dispatcher import Dispatcher

from edgeface.config.schema import Settings
from edgeface.door.replay import replay
from edgeface.kernels.gradients import edge_integral
from edgeface.kernels.lbp import Lbp
from edgeface.kernels.projection import project
from tests.models import LBP_VARIANTS, awkward_crops


def exact_results():
    """Hashes of what is integer arithmetic, and so must not differ by a bit."""
    random = np.random.default_rng(0)
    weights = random.integers(-127, 128, (9, 501), dtype=np.int8)
    features = random.integers(0, 256, 501, dtype=np.uint8)
    results = {
        "lbp": [Lbp(each).feature_rows(awkward_crops(each.size)) for each in LBP_VARIANTS],
        "project": [project(weights, np.ones(9, np.float32), np.zeros(9, np.float32), features)],
        "edge_integral": [edge_integral(crop) for crop in awkward_crops((48, 48))],
    }
    return {name: hashlib.sha256(b"".join(arrays)).hexdigest() for name, arrays in results.items()}


def machine_code():
    return {
        f"{name}.{kernel.__name__}": "\n".join(kernel.inspect_asm().values())
        for name, module in list(sys.modules.items())
        if name.startswith("edgeface.")
        for kernel in vars(module).values()
        if isinstance(kernel, Dispatcher) and kernel.__module__ == name
    }


if __name__ == "__main__":
    night = Settings.model_validate({"recognition": {"night_vision": True}})
    plays = zip(sys.argv[1::2], sys.argv[2::2], strict=True)
    found = {
        "machine": platform.machine(),
        "events": [vars(event) for play in plays for event in replay(*play, night)],
        "exact": exact_results(),
    }
    print(json.dumps(found | {"code": machine_code()}, default=float))
