#!/usr/bin/env bash
# Remakes edgeface/learned/*.npz from LFW: tools/rebuild.sh LFW
# LFW holds a folder for each person, with the central 176x176 pixels of each picture.
set -euo pipefail
lfw=$(realpath "${1:?usage: tools/rebuild.sh LFW}")
cd "$(dirname "$0")/.."
make .venv/dev.installed

work=$(mktemp -d)
trap 'rm -r "$work"' EXIT
"${PYTHON:-python3}" -m venv "$work/labeller"
"$work/labeller/bin/pip" install --quiet mediapipe==0.10.14
"$work/labeller/bin/python" tools/label_lfw.py "$lfw" "$work/labels.npz"

# In this order: the later ones are fitted on what the landmark regressor finds.
for part in landmarks prior parallax; do
    .venv/bin/python -m "tools.fit_$part" "$lfw" "$work/labels.npz"
done
.venv/bin/python -m tools.fit_cohort "$lfw"
.venv/bin/python -m pip install --quiet --target "$work/jax" jax optax
PYTHONPATH=$work/jax .venv/bin/python -m tools.fit_heads "$lfw"
.venv/bin/python -m edgeface.networks.downloads "$work/networks"
EDGEFACE_MODELS=$work/networks .venv/bin/python -m tools.fit_ranges "$lfw"
