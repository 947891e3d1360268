"""What the door learns from visits, what it never does, and where it keeps it."""

import numpy as np
import pytest

from edgeface.config.file import Paths
from edgeface.demo import stage, story
from edgeface.door.memory import Memory
from edgeface.recognition import adaptation, learning
from edgeface.recognition.adaptation import LIFE_SECONDS, MOST_FACES
from edgeface.recognition.antispoof import AntiSpoof
from edgeface.recognition.identity import MOST_LEARNED_GAIN
from edgeface.store import learned
from rig.playback import Playback
from tests.recognition.vectors import THRESHOLD, axes_identifier, probe


class Learner:
    def __init__(self, household):
        self.door, self.kept, self.now = axes_identifier(household), [], 0.0

    def visit(self, seen):
        """Whether the face was let in."""
        if self.door.decide_track([seen] * 2).person != "s5":
            return False
        if face := adaptation.lesson(self.door, "s5", [seen] * 2, self.now):
            self.kept = adaptation.with_lesson(self.kept, face) or self.kept
            adaptation.teach(self.door, {"s5": self.kept})
        return True


@pytest.fixture
def learner(household):
    return Learner(household)


def test_a_confident_visit_lets_a_harder_one_of_its_kind_in(learner):
    assert not learner.visit(probe(0.6))
    assert learner.visit(probe(0.72)) and learner.visit(probe(0.6))
    assert not learner.visit(probe(0.6, noise=(1,)))


def test_nothing_is_learned_without_a_margin_or_near_another_resident(learner):
    assert learner.visit(probe(THRESHOLD + 0.01)) and learner.visit(probe(0.72, second=0.62))
    assert learner.kept == []


def test_a_learned_score_must_lead_the_next_resident_too(learner):
    learner.visit(probe(0.72))
    verdict = learner.door.decide([probe(0.55, second=0.68)])
    assert (verdict.nearest, verdict.reason) == ("s5", "ambiguous")


def test_a_chain_of_ever_less_alike_faces_cannot_walk_over_to_a_stranger(learner):
    chain = np.linspace(0.95, 0, 96)
    for _ in range(3):
        admitted = [score for score in chain if learner.visit(probe(score))]
    assert min(admitted) >= THRESHOLD - MOST_LEARNED_GAIN - 1e-3
    assert (
        min(face.verifier[0] for face in learner.kept)
        >= THRESHOLD - adaptation.NEAR_ENROLMENT - 1e-3
    )


def test_faces_are_capped_kept_for_their_variety_and_age_out(learner):
    for direction in range(MOST_FACES):
        learner.visit(probe(0.75, noise=(direction,)))
    first = learner.kept
    learner.visit(probe(0.76, noise=(3,)))
    assert learner.kept is first  # nothing new, so nothing to write
    learner.now = LIFE_SECONDS / 2
    learner.visit(probe(0.75, noise=(5, 90)))
    gone = [n for n, face in enumerate(first) if not any(face is each for each in learner.kept)]
    assert len(learner.kept) == MOST_FACES and gone == [5]
    assert len(adaptation.still_valid(learner.door, "s5", learner.kept, LIFE_SECONDS + 1)) == 1


def test_more_templates_ask_for_more(learner):
    learner.visit(probe(0.72))
    few = learner.door.decide([probe(0.7)]).score
    for direction in range(1, MOST_FACES):
        learner.visit(probe(0.75, noise=(direction,)))
    assert learner.door.decide([probe(0.7)]).score <= few
    assert learner.door.decide([probe(0.72)]).score < 0.72 + MOST_LEARNED_GAIN + 1e-3


def test_what_was_learned_under_a_name_does_not_pass_to_another_face(learner):
    learner.visit(probe(0.75))
    assert learner.kept and adaptation.still_valid(learner.door, "s18", learner.kept, 0) == []


def test_an_erasure_that_came_first_is_not_undone(learner, tmp_path):
    memory = Memory(tmp_path, lambda _: "revoked")
    memory.learn(learner.door, "s5", [probe(0.75)])
    memory.close()
    assert count(tmp_path) == 0


def visit(model, state, person="s28", **recognition):
    door = Playback(model, settings={"recognition": recognition}, memory=state)
    return door.play(stage.visit(story.poses(person)))


def test_a_door_learns_from_a_granted_visit_and_uses_it_until_it_is_reset(network_model, tmp_path):
    def score(**recognition):
        return (
            visit(network_model, tmp_path, **recognition).of_kind("granted")[0].scores["verifier"]
        )

    before = score(learn=False)
    assert count(tmp_path) == 0
    assert score() == before and count(tmp_path) == 1
    assert score() > before == score(learn=False)
    learned.forget(paths := Paths(tmp_path, network_model), learned.counts(paths))
    assert score() == before


def test_it_learns_nothing_from_a_visit_that_failed_liveness(network_model, tmp_path, monkeypatch):
    monkeypatch.setattr(AntiSpoof, "probability_live", lambda *_: 0.0)
    assert visit(network_model, tmp_path).decisions == [("denied", "not_live")]
    assert count(tmp_path) == 0


def count(state):
    return sum(learned.counts(Paths(state, state / "model.onnx")).values())


def test_what_was_learned_follows_the_person_and_goes_with_them(house):
    house.owner.people()
    learned.write(house.paths, old := house.model, "s5", 1, b"lesson")
    house.owner.rename("s5", "Ana")
    house.enrol("s5", "s26")
    assert learned.read(house.paths, house.model) == {"Ana": b"lesson"}
    house.owner.erase("Ana")
    learned.write(house.paths, old, "s5", 1, b"lesson")  # from a visit that was under way
    assert not house.files_holding(b"lesson")


def test_damaged_bytes_or_another_verifier_s_teach_nothing(learner):
    learner.visit(probe(0.75))
    content = learning.encode(learner.kept, "abc")
    assert len(learning.decode(content, "abc")) == 1 and not learning.decode(content, "another")
    assert not any(learning.decode(content[:keep]) for keep in (0, 10, 300))
