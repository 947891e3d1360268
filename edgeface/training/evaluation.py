"""How a model does on pictures that it was not trained on."""

from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path
from typing import NamedTuple

from scipy.special import betaincinv

from edgeface.common.folders import list_entries
from edgeface.common.progress import Progress, silent
from edgeface.errors import InputError
from edgeface.recognition.identity import Identifier, Verdict
from edgeface.recognition.samples import pictures_in
from edgeface.training.folders import plain_name
from edgeface.vision.pictures import list_media


class Rate(NamedTuple):
    errors: int
    trials: int

    @property
    def bound(self) -> float:
        """The rate is below this with 95% confidence (Clopper-Pearson, one-sided)."""
        if self.errors == self.trials:
            return 1.0
        return float(betaincinv(self.errors + 1, self.trials - self.errors, 0.95))

    def __str__(self) -> str:
        if not self.trials:
            return "no pictures to measure on"
        share = self.errors / self.trials
        return f"{self.errors} of {self.trials} ({share:.1%}; 95% bound {100 * self.bound:.3g}%)"


class Trial(NamedTuple):
    file: Path
    frame: int

    truth: str | None
    """None for a stranger."""

    verdict: Verdict


@dataclass(frozen=True)
class Evaluation:
    trials: list[Trial]

    @property
    def false_rejects(self) -> Rate:
        """Residents who were not accepted as themselves, for whatever reason."""
        return _rate([t.verdict.person != t.truth for t in self.trials if t.truth])

    @property
    def false_accepts(self) -> Rate:
        """Strangers who were accepted. A picture with no face found proves nothing."""
        scored = [t for t in self.trials if not t.truth and t.verdict.score is not None]
        return _rate([t.verdict.person is not None for t in scored])

    @property
    def wrong_names(self) -> Rate:
        """Residents who were accepted as another resident."""
        return _rate([t.verdict.person not in (None, t.truth) for t in self.trials if t.truth])

    def rates(self) -> dict[str, Rate]:
        return {
            name: getattr(self, name) for name in ("false_rejects", "false_accepts", "wrong_names")
        }


def evaluate(
    identifier: Identifier, folders: list[Path], strangers: Path | None, progress: Progress = silent
) -> Evaluation:
    """Each of `folders` has a folder for each person; whoever is not in the model is a stranger."""
    files = [pair for folder in folders for pair in _labelled(folder, identifier.model.names)]
    files += [(file, None) for file in (list_media(strangers) if strangers else [])]
    if not files:
        raise InputError(f"no pictures in {', '.join(map(str, folders))}")
    trials = []
    for done, (file, truth) in enumerate(files, 1):
        progress("Identifying pictures", done, len(files))
        try:
            pictures = pictures_in(file, grey=identifier.model.cropped)
            verdicts = [identifier.identify(picture) for picture in pictures]
        except InputError as error:
            verdicts = [Verdict.unreadable(error)]
        trials += [Trial(file, frame, truth, verdict) for frame, verdict in enumerate(verdicts)]
    return Evaluation(trials)


def _labelled(folder: Path, names: tuple[str, ...]) -> Iterator[tuple[Path, str | None]]:
    residents = {name.casefold(): name for name in names}
    if loose := [file for file in list_media(folder) if file.parent == folder]:
        raise InputError(
            f"{loose[0]} is not in a person's folder; give each person one, or use --strangers"
        )
    for person in filter(Path.is_dir, list_entries(folder)):
        truth = residents.get(plain_name(person).casefold())
        yield from ((file, truth) for file in list_media(person))


def _rate(errors: list[bool]) -> Rate:
    return Rate(sum(errors), len(errors))
