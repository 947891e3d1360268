"""Fits the small classifiers that `edgeface.learned.judge` runs."""

import warnings

import numpy as np
from sklearn.exceptions import ConvergenceWarning
from sklearn.neural_network import MLPClassifier

from edgeface.projection import quantise


def fit_judge(features: np.ndarray, truth: np.ndarray, *, hidden: int, passes: int) -> dict:
    mean, spread = features.mean(0, dtype=np.float32), 64
    judge = MLPClassifier((hidden,), alpha=0.05, batch_size=256, max_iter=passes, random_state=0)
    with warnings.catch_warnings(action="ignore", category=ConvergenceWarning):  # stopped early
        judge.fit((features - mean) / spread, truth)
    weights, scales = quantise(judge.coefs_[0].T / spread)
    return {
        "judge_weights": weights,
        "judge_scales": scales,
        "judge_offsets": np.float32(judge.intercepts_[0] - scales * (weights @ mean)),
        "judge_votes": np.float32(judge.coefs_[1][:, 0]),
        "judge_bias": np.float32(judge.intercepts_[1][0]),
    }
