"""Shows an LFW portrait as a door might see it: turned, side-lit, dark, blurred and noisy."""

import cv2
import numpy as np
from numba import njit
from scipy.spatial import Delaunay
from scipy.spatial.transform import Rotation

from tools.lfw import Portrait

# MediaPipe's numbers for the face's outline, its two sides, its top and its bottom.
OUTLINE = [10, 338, 297, 332, 284, 251, 389, 356, 454, 323, 361, 288,
           397, 365, 379, 378, 400, 377, 152, 148, 176, 149, 150, 136,
           172, 58, 132, 93, 234, 127, 162, 21, 54, 103, 67, 109]  # fmt: skip
LEFT, RIGHT, TOP, BOTTOM = 234, 454, 10, 152
SIZE = 176


def head_axes(mesh: np.ndarray) -> np.ndarray:
    """Rows: the head's right, down and back, in the camera's frame."""
    right = mesh[RIGHT] - mesh[LEFT]
    back = np.cross(right, mesh[BOTTOM] - mesh[TOP])
    axes = np.array([right, np.cross(back, right), back])
    return axes / np.linalg.norm(axes, axis=1, keepdims=True)


def mean_head(portraits: list[Portrait]) -> np.ndarray:
    """The average mesh, facing the camera, one unit wide."""
    heads = [(p.mesh - p.mesh.mean(0)) @ head_axes(p.mesh).T for p in portraits]
    return np.mean([head / (head[RIGHT, 0] - head[LEFT, 0]) for head in heads], axis=0)


def with_surroundings(mesh: np.ndarray) -> np.ndarray:
    """Add two rings outside the face, set back, that carry the hair and the background."""
    centre = mesh[OUTLINE].mean(0)
    spokes = mesh[OUTLINE] - centre
    width = np.linalg.norm(mesh[RIGHT] - mesh[LEFT])
    near = centre + spokes * (1.2, 1.2, 0.8) + (0, 0, 0.2 * width)
    far = centre + spokes * (5, 5, 0) + (0, 0, 0.45 * width)
    return np.vstack([mesh, near, far])


@njit(cache=True, fastmath=True)
def rasterise(vertices, texture_points, triangles):
    """Texture x, texture y and depth of the nearest triangle at each pixel."""
    out = np.zeros((3, SIZE, SIZE), np.float32)
    out[2] = 1e3
    for a, b, c in triangles:
        (ax, ay, az), (bx, by, bz), (cx, cy, cz) = vertices[a], vertices[b], vertices[c]
        area = (bx - ax) * (cy - ay) - (cx - ax) * (by - ay)
        if abs(area) < 1e-3:
            continue
        for y in range(max(0, int(min(ay, by, cy))), min(SIZE, int(max(ay, by, cy)) + 1)):
            for x in range(max(0, int(min(ax, bx, cx))), min(SIZE, int(max(ax, bx, cx)) + 1)):
                v = ((x - ax) * (cy - ay) - (cx - ax) * (y - ay)) / area
                w = ((bx - ax) * (y - ay) - (x - ax) * (by - ay)) / area
                u = 1 - v - w
                depth = u * az + v * bz + w * cz
                if min(u, v, w) >= -1e-4 and depth < out[2, y, x]:
                    out[2, y, x] = depth
                    for k in range(2):
                        out[k, y, x] = (
                            u * texture_points[a, k]
                            + v * texture_points[b, k]
                            + w * texture_points[c, k]
                        )
    return out


@njit(cache=True, fastmath=True)
def lamplight(depth, lamp):
    """Lambertian shading, with cast shadows, of a depth map lit from direction `lamp`."""
    size = len(depth)
    out = np.zeros((size, size), np.float32)
    step = lamp / max(np.hypot(lamp[0], lamp[1]), 0.05)
    for y in range(1, size - 1):
        for x in range(1, size - 1):
            dx = (depth[y, x + 1] - depth[y, x - 1]) / 2
            dy = (depth[y + 1, x] - depth[y - 1, x]) / 2
            facing = (dx * lamp[0] + dy * lamp[1] - lamp[2]) / np.sqrt(dx * dx + dy * dy + 1)
            if facing <= 0:
                continue
            for k in range(2, 22, 2):
                i, j = int(y + k * step[1] + 0.5), int(x + k * step[0] + 0.5)
                if (
                    0 <= i < size
                    and 0 <= j < size
                    and depth[i, j] < depth[y, x] + k * step[2] - 0.5
                ):
                    facing = 0
                    break
            out[y, x] = facing
    return out


class Studio:
    def __init__(self, portraits: list[Portrait], seed: int):
        self.head = mean_head(portraits)
        self.triangles = Delaunay(with_surroundings(self.head)[:, :2]).simplices
        self.random = np.random.default_rng(seed)
        self.grain = self.random.standard_normal((1024, 1024), dtype=np.float32)

    def shoot(self, portrait: Portrait, turn: float, hard_light: float) -> Portrait:
        """A new picture of the person, given the chances of a turned head and of hard light."""
        random = self.random
        angles = (
            (random.uniform(-6, 32), random.normal(0, 11)) if random.random() < turn else (0, 0)
        )
        grey, mesh, depth = self.pose(portrait, *angles)
        shading = self.side_light(depth) if random.random() < hard_light else 1
        return Portrait(portrait.person, self.photograph(grey, shading), mesh)

    def pose(self, portrait: Portrait, yaw: float, pitch: float):
        """The picture, mesh and depth map of the head turned by so many degrees."""
        random = self.random
        vertices = with_surroundings(portrait.mesh)
        # Turn further the way the head already faces: the other way would uncover unseen skin.
        angles = (yaw * np.sign(head_axes(portrait.mesh)[2, 0]), pitch)
        centre = portrait.mesh.mean(0)
        rotation = Rotation.from_euler("yx", angles, degrees=True)
        moved = rotation.apply(vertices - centre) * random.uniform(0.75, 1.15)
        moved += (SIZE / 2, SIZE / 2, 0)
        x, y, depth = rasterise(moved, vertices, self.triangles)
        grey = cv2.remap(portrait.grey, x, y, cv2.INTER_CUBIC, borderMode=cv2.BORDER_REFLECT)
        return grey, moved[: len(portrait.mesh)], depth

    def side_light(self, depth: np.ndarray) -> np.ndarray:
        random = self.random
        azimuth, elevation = np.radians([random.uniform(-110, 110), random.uniform(-40, 65)])
        level = np.cos(elevation)
        lamp = np.array([np.sin(azimuth) * level, -np.sin(elevation), -np.cos(azimuth) * level])
        relief = cv2.GaussianBlur(cv2.resize(depth, None, fx=0.5, fy=0.5) / 2, (0, 0), 0.7)
        shading = cv2.GaussianBlur(lamplight(relief, lamp), (0, 0), random.uniform(0.4, 1.5))
        return cv2.resize(shading, depth.shape) + np.float32(10 ** random.uniform(-2.3, -0.4))

    def photograph(self, grey: np.ndarray, shading: np.ndarray | float) -> np.ndarray:
        random = self.random
        light = (grey / np.float32(255)) ** 2 * shading
        exposure = np.float32(np.exp(random.normal(-0.1, 0.6)))
        grey = np.float32(255) * (light * exposure) ** np.float32(random.uniform(0.4, 0.8))
        # LFW is soft, as it was enlarged; a door's camera may be sharper or softer.
        soft = cv2.GaussianBlur(grey, (0, 0), random.uniform(0.6, 1.6))
        grey += np.float32(random.uniform(-1.0, 1.0)) * (grey - soft)
        top, left = random.integers(len(self.grain) - SIZE, size=2)
        grey += self.grain[top : top + SIZE, left : left + SIZE] * np.float32(random.uniform(0, 2))
        quality = [cv2.IMWRITE_JPEG_QUALITY, int(random.integers(60, 100))]
        packed = cv2.imencode(".jpg", np.clip(grey, 0, 255).astype(np.uint8), quality)[1]
        return cv2.imdecode(packed, cv2.IMREAD_GRAYSCALE)
