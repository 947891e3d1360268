"""What the site and Home Assistant read, and the record of each change."""

import subprocess
import sys

import numpy as np

from edgeface.audit import store as audit
from edgeface.audit.search import Search
from edgeface.audit.visits import EXPLANATIONS, VisitFilter
from edgeface.events import Denial
from edgeface.people.owner import Owner
from edgeface.recognition import learning
from edgeface.rules.schedule import Schedule
from edgeface.store import learned


def row(time, event, person=None, reason=None, resembled=None, scores="{}"):
    return audit.Row(None, time, event, person, reason, scores, None, "cam", False, None, resembled)


def test_each_change_is_logged_with_whoever_made_it(house):
    phone = Owner(house.owner.config, "Ana's phone")
    phone.revoke("s5")
    phone.reinstate("s5")
    phone.schedule("s5", Schedule())
    phone.rename("s5", "Ben")
    phone.erase("s18")
    rows = Search(house.paths.audit_log, "Ben", names=phone.names_in_log()).newest(10)
    assert [each.reason for each in rows] == ["renamed", "scheduled", "reinstated", "revoked"]
    assert {each.source for each in Search(house.paths.audit_log).newest(10)} == {"Ana's phone"}


def test_a_damaged_log_or_model_does_not_stop_a_revocation(house):
    house.enrol("Ana", "s26")
    house.paths.audit_log.write_bytes(b"worn out" * 100)
    house.paths.model.write_bytes(b"worn out")
    assert house.owner.revoke("Ana").rule.revoked


def test_pages_of_visits_give_each_visit_once(house):
    rows = []
    for start in range(0, 1000, 100):
        rows += [
            row(start, "denied", reason="too_dark", resembled="s5"),
            row(start + 5, "granted", "s5"),
            row(start + 5, "unlocked"),
            row(start + 9, "denied", reason="unknown"),
        ]
    audit.append(house.paths.audit_log, rows)
    visits, page = [], None
    while not page or page.next:
        page = house.owner.visits(before=page and page.next, limit=3)
        visits += page.visits
    assert [(visit.person, visit.tries) for visit in visits] == [(None, 1), ("s5", 2)] * 10
    assert visits[0].why == "Not recognised." and not visits[1].why
    refused = VisitFilter("S5", granted=False, since=500)
    assert len(house.owner.visits(refused).visits) == 5
    assert b"".join(house.owner.visits_csv(refused)).count(b"too_dark") == 5


def test_every_refusal_is_explained():
    assert set(EXPLANATIONS) == set(Denial)


def test_a_damaged_cell_is_shown_and_the_log_goes_on(house, cli):
    cells = ["{", "[1]", '{"lbp": "x"}', '{"lbp": NaN}', b"\xff", '{"lbp": 0.5}']
    audit.append(house.paths.audit_log, [row(1, "denied", scores=cell) for cell in cells])
    for form in ([], ["--json"], ["--csv"]):
        shown = cli("log", *form, "--config", house.config)
        assert shown.status == 0 and shown.out.count("denied") == len(cells)
    assert len(house.owner.visits().visits) == len(cells)


def test_learned_templates_are_shown_and_reset(house, cli):
    face = learning.LearnedFace(np.ones(4), np.ones(4), 0.0)
    for name in ("s5", "s18"):
        learned.write(house.paths, house.model, name, 2, learning.encode([face, face], "0" * 64))
    assert cli("people", "--config", house.config).out.count("2 learned templates") == 2
    cli("unlearn", "S5", "--config", house.config)
    assert [house.owner.person(name).learned for name in ("s5", "s18")] == [0, 2]
    cli("unlearn", "--config", house.config)
    assert "learned" not in cli("people", "--config", house.config).out


def test_reading_and_revoking_load_neither_numpy_nor_pydantic(house, cli):
    cli("people", "--config", house.config)
    script = f"""
import sys, pathlib
from edgeface.cli.door_options import door_owner
owner = door_owner(pathlib.Path({str(house.config)!r}))
owner.people(), owner.photos("s5"), owner.visits(), owner.status(), owner.person("s5").learned
owner.revoke("s5")
assert not {{"numpy", "pydantic"}} & set(sys.modules)
"""
    subprocess.run([sys.executable, "-c", script], check=True)


def test_with_standard_input_closed_a_question_is_answered_no(house, cli, monkeypatch):
    monkeypatch.setattr(sys, "stdin", None)
    refusal = cli("erase", "s5", "--config", house.config)
    assert refusal.status == 1 and "--yes" in refusal.err and "s5" in house.names


def test_a_new_person_under_an_erased_or_former_name_has_no_history(house):
    house.owner.rename("s18", "Guest")
    audit.append(house.paths.audit_log, [row(1, "granted", "s5"), row(99, "granted", "s18")])
    house.owner.erase("s5")
    for name, subject in (("s5", "s26"), ("s18", "s6")):
        house.enrol(name, subject)
        assert house.refusals()[name] is None
        assert not house.owner.visits(VisitFilter(name)).visits
    assert [visit.person for visit in house.owner.visits(VisitFilter("Guest")).visits] == ["Guest"]


def test_someone_who_was_renamed_and_erased_is_not_listed(house, cli):
    house.owner.rename("s5", "Ana")
    house.owner.erase("Ana")
    assert len(cli("people", "--json", "--config", house.config).lines) == 4
