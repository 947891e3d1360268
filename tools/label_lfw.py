"""Model-label LFW with MediaPipe's 3D face mesh (Apache-2.0), for fitting the learned files.

Runs in an environment of its own, as MediaPipe brings another OpenCV: see tools/rebuild.sh.

    python tools/label_lfw.py LFW LABELS.npz
"""

import sys
from pathlib import Path

import cv2
import mediapipe
import numpy as np

MARGIN = 40  # the labeller's detector wants some room around the face


def main(lfw: Path, output: Path) -> None:
    labeller = mediapipe.solutions.face_mesh.FaceMesh(static_image_mode=True, max_num_faces=1)
    files, meshes = [], []
    for path in sorted(lfw.glob("*/*.jpg")):
        picture = cv2.cvtColor(cv2.imread(str(path)), cv2.COLOR_BGR2RGB)
        padded = cv2.copyMakeBorder(picture, *[MARGIN] * 4, cv2.BORDER_REPLICATE)
        found = labeller.process(padded).multi_face_landmarks
        if not found:
            continue
        mesh = np.array([(p.x, p.y, p.z) for p in found[0].landmark]) * len(padded)
        mesh[:, :2] -= MARGIN + 0.5
        # LFW names the face in the centre; any other is somebody else.
        if np.linalg.norm(mesh[:, :2].mean(0) - len(picture) / 2) < len(picture) / 5:
            files.append(path.relative_to(lfw).as_posix())
            meshes.append(mesh)
    np.savez(output, files=files, meshes=np.float32(meshes))
    print(f"labelled {len(files)} pictures")


if __name__ == "__main__":
    main(Path(sys.argv[1]), Path(sys.argv[2]))
