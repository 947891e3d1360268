"""Fit the network of `edgeface.vision.heads`. It needs jax and optax.

python -m tools.fit_heads LFW
"""

import sys
from pathlib import Path

import jax
import jax.numpy as jnp
import numpy as np
import optax

from edgeface.learned import FOLDER
from edgeface.vision.geometry import to_grey
from edgeface.vision.heads import STRIDES, WINDOW, network_input
from tools.lfw import fitting_faces
from tools.obstructions import Painter

MOST_EACH = 4  # pictures of one person
EXAMPLES, STEPS, BATCH = 200_000, 20_000, 64
MINING_STEPS, SCENES = (4000, 9000), 20_000  # when false heads are sought, and in how many scenes
SHAPES = ((3, 2, 16), (3, 16, 24), (3, 24, 48), (3, 48, 48), (3, 48, 64), (1, 64, 6))


@jax.jit
def outputs(arrays: dict, values):
    for layer, stride in enumerate(STRIDES):
        values = arrays[f"offsets{layer}"] + jax.lax.conv_general_dilated(
            jax.nn.relu(values) if layer else values,
            arrays[f"weights{layer}"],
            (stride, stride),
            "VALID",
            dimension_numbers=("NHWC", "HWIO", "NHWC"),
        )
    return values


def loss(arrays: dict, inputs, truth):
    found, is_head = outputs(arrays, inputs)[:, 0, 0], truth[:, 0]
    wrong = optax.sigmoid_binary_cross_entropy(found[:, :3], truth[:, :3])
    misplaced = optax.huber_loss(found[:, 3:], truth[:, 3:]).sum(axis=1)
    return jnp.mean(wrong[:, 0] + is_head * (1.5 * wrong[:, 1] + wrong[:, 2] + misplaced / 4))


def false_heads(arrays: dict, painter: Painter) -> np.ndarray:
    """The window of each new scene that looks most like a head."""
    windows = []
    for _ in range(SCENES // BATCH):
        scenes = [painter.scenery() for _ in range(BATCH)]
        found = outputs(arrays, np.array([network_input(scene) for scene in scenes]))
        for scene, scores in zip(scenes, np.array(found[..., 0]), strict=True):
            top, left = np.prod(STRIDES) * np.array(divmod(scores.argmax(), len(scores)))
            windows.append(scene[top : top + WINDOW, left : left + WINDOW])
    return np.array(windows)


def fit(painter: Painter) -> dict:
    examples = [painter.example() for _ in range(EXAMPLES)]
    windows = np.array([window for window, _ in examples])
    truth = np.float32([right for _, right in examples])
    random, arrays = np.random.default_rng(0), {}
    for layer, (side, before, after) in enumerate(SHAPES):
        weights = random.normal(0, (1.5 / before) ** 0.5 / side, (side, side, before, after))
        arrays[f"weights{layer}"] = np.float32(weights)
        arrays[f"offsets{layer}"] = np.zeros(after, np.float32)
    rate = optax.warmup_cosine_decay_schedule(0, 3e-3, STEPS // 30, STEPS)
    optimiser = optax.chain(optax.clip_by_global_norm(2), optax.adamw(rate, weight_decay=0.05))

    @jax.jit
    def step(arrays, state, inputs, truth):
        error, slopes = jax.value_and_grad(loss)(arrays, inputs, truth)
        changes, state = optimiser.update(slopes, state, arrays)
        return optax.apply_updates(arrays, changes), state, error

    state, errors = optimiser.init(arrays), []
    for number in range(1, STEPS + 1):
        if number in MINING_STEPS:
            windows = np.concatenate([windows, false_heads(arrays, painter)])
            truth = np.pad(truth, ((0, len(windows) - len(truth)), (0, 0)))
        batch = random.integers(len(windows), size=BATCH)
        inputs = np.array([network_input(window) for window in windows[batch]])
        arrays, state, error = step(arrays, state, inputs, truth[batch])
        errors.append(float(error))
        if number % 1000 == 0:
            print(f"step {number}: loss {np.mean(errors[-1000:]):.3f}", flush=True)
    return arrays


def main(lfw: Path) -> None:
    faces = [
        (to_grey(picture), face.placement) for _, picture, face in fitting_faces(lfw, MOST_EACH)
    ]
    np.savez_compressed(FOLDER / "heads.npz", **fit(Painter(faces, seed=0)))


if __name__ == "__main__":
    main(Path(sys.argv[1]))
