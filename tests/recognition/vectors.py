"""A household whose verifier templates are the first axes, so that any score can be made up."""

from dataclasses import replace

import numpy as np

from edgeface.model.model import SecondStage, Templates
from edgeface.model.recognizer import unit_rows
from edgeface.networks.catalogue import MINIFASNET, SFACE, YUNET
from edgeface.recognition.identity import Identifier, Probe, Verdict

THRESHOLD, FLOOR = 0.65, 0.55
AXES = np.eye(128, dtype=np.float32)


def axes_identifier(household):
    owners = np.array([household.names.index(name) for name in ("s5", "s18", "s28", "s30", "s35")])
    templates = Templates.of(AXES[:5], owners)
    verification = SecondStage(YUNET, SFACE, MINIFASNET, templates, THRESHOLD, FLOOR)
    return Identifier(replace(household, verification=verification), None)


def probe(score, lbp=None, second=0.0, noise=(0,)):
    """Scores `score` as s5 and `second` as s18. `noise` names the directions of the rest."""
    rest = unit_rows(sum(AXES[10 + n] for n in noise)) * np.sqrt(1 - score**2 - second**2)
    first = Verdict(lbp, lbp or "s30", 0.7 if lbp else 0.2, "recognised" if lbp else "unknown")
    vector = np.float32(score * AXES[0] + second * AXES[1] + rest)
    return Probe(unit_rows(np.ones(200, np.float32)), first, vector)
