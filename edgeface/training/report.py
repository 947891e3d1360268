"""An evaluation as one HTML page that needs nothing else. It shows faces, so it is private."""

import io
from pathlib import Path

import cv2
import numpy as np
from matplotlib.figure import Figure
from scipy.special import ndtri

from edgeface.common.arrays import Array
from edgeface.common.files import write_private
from edgeface.errors import InputError
from edgeface.model.model import Model
from edgeface.recognition.samples import pictures_in
from edgeface.training.contact_sheet import image, page, text
from edgeface.training.evaluation import Evaluation, Trial
from edgeface.vision.pictures import is_clip

WORST = 8  # pictures of each kind
_THUMBNAIL = 180
_DET_TICKS = np.array([0.001, 0.01, 0.05, 0.2, 0.5, 0.8])


def write_report(evaluation: Evaluation, model: Model, path: Path) -> None:
    def score(trial: Trial) -> float:
        return -np.inf if trial.verdict.score is None else trial.verdict.score

    def own_score(trial: Trial) -> float:
        return score(trial) if trial.verdict.nearest == trial.truth else -np.inf

    residents = sorted((t for t in evaluation.trials if t.truth), key=own_score)
    mistaken = [t for t in evaluation.trials if t.verdict.nearest not in (None, t.truth)]
    mistaken.sort(key=score, reverse=True)
    stage = model.verification or model
    rows = "".join(
        f"<tr><th>{name.replace('_', ' ').capitalize()}<td>{rate}"
        for name, rate in evaluation.rates().items()
    )
    plots = _plots(
        np.array([*map(own_score, residents)]), np.array([*map(score, mistaken)]), stage.threshold
    )
    body = f"""<p>Model {model.checksum[:12]}, of {text(", ".join(model.names))}. Scores are from
{model.verification.verifier.file if model.verification else "LBP"}. Liveness is not checked.
<table>{rows}</table>
<p>The bounds assume that the pictures are independent. With many pictures of each person, the true
uncertainty is larger.
<h2>Scores</h2>{_figure(plots, "Score histograms and the DET curve")}
<h2>Residents who scored lowest</h2>{_gallery(residents[:WORST])}
<h2>Nearest to getting in under a wrong name</h2>{_gallery(mistaken[:WORST])}
<h2>Fisherfaces</h2><p>The first axes of the projection: the parts of the face that each relies on.
<p>{_figure(_fisherfaces(model), "Fisherfaces")}"""
    try:
        write_private(path, page("edgeface evaluation", body))
    except OSError as error:
        raise InputError(f"cannot write the report to {path}: {error.strerror}") from error


def _plots(own: Array, wrong: Array, threshold: float | None) -> Figure:
    figure = Figure((11, 4), layout="constrained")
    histogram, det = figure.subplots(1, 2)
    scores = np.concatenate([own[np.isfinite(own)], wrong])
    bins = np.histogram_bin_edges(scores, 40).tolist()
    histogram.hist(own[np.isfinite(own)], bins, alpha=0.7, label="residents, as themselves")
    histogram.hist(wrong, bins, alpha=0.7, label="anyone, as someone else")
    if threshold is not None:
        histogram.axvline(threshold, color="black", linestyle="--", label="threshold")
    histogram.set(xlabel="score of the nearest person", ylabel="pictures")
    histogram.legend()
    if own.size and wrong.size:
        cuts = np.sort(scores)
        rejects = np.searchsorted(np.sort(own), cuts) / own.size
        accepts = 1 - np.searchsorted(np.sort(wrong), cuts) / wrong.size
        det.plot(*(ndtri(np.clip(rate, 5e-4, 0.9)) for rate in (accepts, rejects)))
    ticks, labels = ndtri(_DET_TICKS), [f"{tick * 100:g}%" for tick in _DET_TICKS]
    det.set(xticks=ticks, xticklabels=labels, yticks=ticks, yticklabels=labels, title="DET curve")
    det.set(xlabel="false accepts", ylabel="false rejects", xlim=(-3.4, 1.3), ylim=(-3.4, 1.3))
    det.grid()
    return figure


def _fisherfaces(model: Model) -> Figure:
    lbp, axes = model.lbp, model.projection.matrix[:8]
    if lbp.grid is None:
        maps = axes.reshape(len(axes), len(lbp.radii), *lbp.size[::-1]).sum(axis=1)
    else:
        windows = axes.reshape(len(axes), len(lbp.radii), lbp.grid[1], -1, lbp.bins)
        maps = np.sqrt((windows**2).sum(axis=(1, 4)))
        if lbp.folded:
            maps = np.concatenate([maps, maps[:, :, ::-1]], axis=2)
    figure = Figure((1.4 * len(maps), 1.5), layout="constrained")
    for plot, weights in zip(figure.subplots(1, len(maps), squeeze=False)[0], maps, strict=True):
        plot.imshow(weights, cmap="gray", aspect="auto")
        plot.axis("off")
    return figure


def _gallery(trials: list[Trial]) -> str:
    figures = []
    for file, frame, truth, verdict in trials:
        where = f"{file}, sample {frame + 1}" if is_clip(file) else file
        caption = f"{where} ({truth or 'stranger'}): {verdict.reason}"
        if verdict.nearest:
            caption += f", nearest {verdict.nearest} at {verdict.score:.2f}"
        figures.append(
            f"<figure>{_thumbnail(file, frame)}<figcaption>{text(caption)}</figcaption></figure>"
        )
    return "".join(figures) or "<p>None."


def _thumbnail(file: Path, frame: int) -> str:
    try:
        picture = pictures_in(file, grey=False)[frame]
    except InputError:
        return ""
    shrink = _THUMBNAIL / max(picture.shape[:2])
    size = [max(1, round(side * shrink)) for side in picture.shape[1::-1]]
    small = cv2.resize(picture, size, interpolation=cv2.INTER_AREA)
    return image(cv2.imencode(".jpg", small)[1].tobytes(), "jpeg", "")


def _figure(figure: Figure, description: str) -> str:
    figure.savefig(png := io.BytesIO(), format="png")
    return image(png.getvalue(), "png", description)
