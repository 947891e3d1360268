"""One person's templates, and a door's model as the people in it come and go."""

import json
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from typing import NamedTuple, Self

import numpy as np

from edgeface.common.arrays import Array
from edgeface.errors import InputError
from edgeface.model.model import ANY_CONDITION, Model, SecondStage, Templates
from edgeface.model.recognizer import Gallery, unit_rows
from edgeface.networks.catalogue import MINIFASNET, SFACE, SFACE_FLOAT, YUNET, Network
from edgeface.recognition import thresholds
from edgeface.recognition.cohort import CorrectedGallery
from edgeface.recognition.curation import Cutoffs, cutoffs_for
from edgeface.recognition.prior import DOOR_LBP, prior_projection
from edgeface.recognition.samples import LBP, VERIFIER, Sample, embeddings_of

CLUSTERS = 10  # templates for each person, besides the mean
# A "stranger" who is this far over the cutoff for one person is a resident.
_SURELY_A_RESIDENT = 0.1


@dataclass(frozen=True, eq=False)
class PersonTemplates:
    """Rows of unit length: the person's mean, then a point half-way from it to each cluster of
    their faces.

    The mean alone would miss a turned head. A single photo alone would match strangers in the same
    pose.
    """

    lbp: Array
    verifier: Array | None
    network: Network | None

    @property
    def deciding(self) -> Array:
        return self.lbp if self.verifier is None else self.verifier

    @property
    def kind(self) -> tuple[int, str | None]:
        """The length of the LBP templates, and the verifier that made the others."""
        return self.lbp.shape[1], _family(self.network)

    def encode(self) -> bytes:
        """A line of JSON, then the numbers. The same templates always give the same bytes."""
        arrays = [self.lbp] if self.verifier is None else [self.lbp, self.verifier]
        network = self.network and [self.network.file, self.network.sha256]
        header = {"version": 1, "shapes": [each.shape for each in arrays], "network": network}
        numbers = b"".join(each.astype("<f4").tobytes() for each in arrays)
        return json.dumps(header).encode() + b"\n" + numbers

    @classmethod
    def decode(cls, content: bytes) -> Self:
        line, _, rest = content.partition(b"\n")
        try:
            header, numbers = json.loads(line), np.frombuffer(rest, "<f4")
            (rows, size), *second = header["shapes"]
            lbp = numbers[: rows * size].reshape(rows, size)
            if not header["network"]:
                return cls(lbp, None, None)
            return cls(lbp, numbers[rows * size :].reshape(second[0]), Network(*header["network"]))
        except (ValueError, LookupError, TypeError) as error:
            raise InputError(f"A person's templates cannot be read: {error}.") from error


def templates_from(
    samples: Sequence[Sample], network: Network | None, earlier: PersonTemplates | None = None
) -> PersonTemplates:
    """With `earlier`, each of its clusters counts as one more face, so no photo is read again."""
    lbp = _condensed(embeddings_of(samples, LBP), earlier.lbp if earlier else None)
    if not network:
        return PersonTemplates(lbp, None, None)
    verifier = _condensed(embeddings_of(samples, VERIFIER), earlier.verifier if earlier else None)
    return PersonTemplates(lbp, verifier, network)


def templates_of(model: Model, name: str) -> PersonTemplates:
    owner, verification = model.index(name), model.verification
    lbp = model.templates.vectors[model.templates.owners == owner]
    if model.method == "tensor":
        lbp = _condensed(unit_rows(lbp))
    if not verification:
        return PersonTemplates(lbp, None, None)
    verifier = verification.templates.vectors[verification.templates.owners == owner]
    return PersonTemplates(lbp, verifier, verification.verifier)


class Likeness(NamedTuple):
    nearest: float
    """The highest cosine between a template of one person and a template of the other."""

    of_means: float
    cutoffs: Cutoffs
    by_verifier: bool


def likeness(one: PersonTemplates, other: PersonTemplates) -> Likeness:
    """Compare two people, by their verifier if they have the same one, and otherwise by LBP."""
    if by_verifier := bool(one.network) and _family(one.network) == _family(other.network):
        ours, theirs, cutoffs = one.deciding, other.deciding, cutoffs_for(one.network)
    else:
        ours, theirs, cutoffs = one.lbp, other.lbp, cutoffs_for(None)
    if ours.shape[1] != theirs.shape[1]:
        return Likeness(-1, -1, cutoffs, by_verifier)
    cosines = ours @ theirs.T
    return Likeness(float(cosines.max()), float(cosines[0, 0]), cutoffs, by_verifier)


def same_face(one: PersonTemplates, other: PersonTemplates) -> bool:
    """Whether one might open the door as the other."""
    found = likeness(one, other)
    return found.nearest >= found.cutoffs.opens_door


def same_person(one: PersonTemplates, other: PersonTemplates) -> bool:
    """Whether they are too alike to be enrolled under two names. Stricter than `same_face`."""
    found = likeness(one, other)
    return found.of_means >= found.cutoffs.same_person


def takes(model: Model) -> tuple[int, str | None]:
    """The `kind` of templates that a model needs. An LBP-only model accepts any verifier's."""
    verification = model.verification
    return model.templates.vectors.shape[1], _family(
        verification.verifier if verification else None
    )


def with_people(model: Model, people: Mapping[str, PersonTemplates | str]) -> Model:
    """The model with only these people. Each is given as new templates, or as the name in `model`
    whose templates they keep."""

    def stack(old: Templates, is_lbp: bool) -> Templates:
        vectors, conditions = [], []
        for person in people.values():
            if isinstance(person, str):
                rows = np.flatnonzero(old.owners == model.index(person))
                vectors.append(old.vectors[rows])
                conditions += [old.conditions[row] for row in rows if old.conditions]
            else:
                vectors.append(person.lbp if is_lbp else person.deciding)
                conditions += [ANY_CONDITION] * len(vectors[-1])
        return replace(_stacked(vectors), conditions=tuple(conditions) if old.conditions else ())

    try:
        if verification := model.verification:
            verification = replace(verification, templates=stack(verification.templates, False))
        templates = stack(model.templates, True)
        changed = replace(model, names=(*people,), templates=templates, verification=verification)
    except ValueError as error:
        raise InputError(f"Someone's templates do not fit the model: {error}.") from error
    return _with_thresholds(changed, _stranger_bars(model))


def without_person(model: Model, name: str) -> Model:
    if model.unfit_for_door:
        return model.without(name)
    return _with_thresholds(model.without(name), _stranger_bars(model))


def door_model(
    people: Mapping[str, PersonTemplates],
    strangers: Sequence[Sample] = (),
    tensor_templates: Templates | None = None,
) -> Model:
    """The `door` preset: a household placed in the population prior, with calibrated thresholds."""
    names, network = tuple(people), next(iter(people.values())).network
    lbp = tensor_templates or _stacked([person.lbp for person in people.values()])
    lbp_bar = thresholds.raised(0, _scores(names, lbp, strangers, None))
    verification, verifier_bar = None, 0.0
    if network:
        templates = _stacked([person.deciding for person in people.values()])
        scores = _scores(names, templates, strangers, network)
        verifier_bar = thresholds.raised(0, scores, known=thresholds.is_known(network))
        verification = SecondStage(YUNET, network, MINIFASNET, templates, threshold=1, floor=1)
    model = Model(
        names,
        DOOR_LBP,
        prior_projection(),
        lbp,
        metric="cosine",
        method="tensor" if tensor_templates else "fisher",
        preset="door",
        cropped=False,
        verification=verification,
    )
    return _with_thresholds(model, (lbp_bar, verifier_bar))


def _with_thresholds(model: Model, stranger_bars: tuple[float, float]) -> Model:
    lbp, verifier = map(max, _shipped_thresholds(model), stranger_bars)
    if verification := model.verification:
        below = thresholds.FLOOR_BELOW if thresholds.is_known(verification.verifier) else 0
        verification = replace(verification, threshold=verifier, floor=verifier - below)
    return replace(model, threshold=lbp, verification=verification, stranger_bars=stranger_bars)


def _shipped_thresholds(model: Model) -> tuple[float, float]:
    size, verification = len(model.names), model.verification
    verifier = thresholds.scale_of(verification.verifier).threshold_for(size) if verification else 0
    return thresholds.LBP.threshold_for(size), verifier


def _stranger_bars(model: Model) -> tuple[float, float]:
    """How far `--strangers` raised each threshold. An older model does not record that, but any
    threshold above the shipped one was raised on purpose."""
    actual = model.threshold or 0, model.verification.threshold if model.verification else 0
    stages = zip(actual, _shipped_thresholds(model), model.stranger_bars, strict=True)
    lbp, verifier = (now if now > shipped + 1e-9 else bar for now, shipped, bar in stages)
    return lbp, verifier


def _family(verifier: Network | None) -> str | None:
    """An id that is the same for verifiers whose templates are interchangeable."""
    if verifier is None:
        return None
    return SFACE.sha256 if verifier.sha256 == SFACE_FLOAT.sha256 else verifier.sha256


def _stacked(people: Sequence[Array]) -> Templates:
    owners = np.repeat(np.arange(len(people)), [len(own) for own in people])
    return Templates.of(np.concatenate(people), owners)


def _condensed(embeddings: Array, earlier: Array | None = None) -> Array:
    if earlier is not None:
        # Recover each cluster's centre, by reflecting the mean in the half-way point.
        mean, halfway = earlier[0], earlier[1:]
        centres = 2 * (halfway @ mean)[:, None] * halfway - mean
        embeddings = np.vstack([centres, embeddings])
    mean = unit_rows(embeddings.mean(axis=0))
    halfway = mean + unit_rows(ward_centres(embeddings, CLUSTERS))
    return unit_rows(np.vstack([mean, halfway])).astype(np.float32)


def ward_centres(points: Array, count: int) -> Array:
    """Ward's clustering: joins the pair that adds the least variance, until `count` are left."""
    centres, sizes = points.astype(np.float64), np.ones(len(points))
    lengths = np.square(centres).sum(axis=1)
    costs = (lengths[:, None] + lengths - 2 * centres @ centres.T) / 2
    np.fill_diagonal(costs, np.inf)
    nearest, rows = costs.argmin(axis=1), np.arange(len(points))
    for _ in range(len(points) - count):
        a = int(costs[rows, nearest].argmin())
        b = nearest[a]
        joined = sizes[a] + sizes[b]
        # Lance and Williams' update, which needs no distances to be measured again.
        sums = (sizes[a] + sizes) * costs[a] + (sizes[b] + sizes) * costs[b] - sizes * costs[a, b]
        costs[a] = costs[:, a] = sums / (joined + sizes)
        costs[b] = costs[:, b] = np.inf
        centres[a] = (sizes[a] * centres[a] + sizes[b] * centres[b]) / joined
        sizes[a], sizes[b] = joined, 0
        stale = ((nearest == a) | (nearest == b)) & (sizes > 0)
        nearest[stale] = costs[stale].argmin(axis=1)
    return centres[sizes > 0]


def _scores(
    names: tuple[str, ...],
    templates: Templates,
    strangers: Sequence[Sample],
    network: Network | None,
) -> Array:
    gallery = Gallery(names, templates, "cosine") if network else CorrectedGallery(names, templates)
    stage = VERIFIER if network else LBP
    scores = np.array([gallery.scores(sample.embeddings[stage]) for sample in strangers])
    if scores.size and scores.max() >= cutoffs_for(network).same_person + _SURELY_A_RESIDENT:
        sample, person = np.unravel_index(scores.argmax(), scores.shape)
        raise InputError(
            f"{strangers[int(sample)].file} is among the strangers but seems to show "
            f"{names[person]}, who would then be locked out; remove it"
        )
    return scores
