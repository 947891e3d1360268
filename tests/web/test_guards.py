"""Whoever can add a face has a key."""

import io
import json
import time

import pytest

from edgeface.audit.search import Search
from edgeface.web import guards, limits, phones
from edgeface.web.app import make_app
from edgeface.web.phones import Phones
from edgeface.web.site import Site
from rig.door import wait_until
from tests.houses import House

VALUES = {"name": "s28", "photo": "a.jpg", "number": 1, "index": 0, "job_id": "1", "phone_id": "1"}
FIELDS = {"name": "Eve", "person": "s5", "snapshots": "on", "source": "camera"}


def routes(app):
    """Every method of every route but the pairing link and the style sheets."""
    urls = app.url_map.bind("")
    found = [
        (method, urls.build(rule.endpoint, {key: VALUES[key] for key in rule.arguments}, method))
        for rule in app.url_map.iter_rules()
        if rule.endpoint not in ("static", "pairing.pair")
        for method in rule.methods
    ]
    assert len(found) > 90
    return found


def changes(app):
    return [path for method, path in routes(app) if method == "POST"]


def files_of(house):
    return {path: path.read_bytes() for path in house.folder.rglob("*") if path.is_file()}


@pytest.mark.parametrize("cookie", [None, "", "made-up"])
def test_an_unpaired_visitor_gets_one_answer_everywhere(app, house, phone, stranger, cookie):
    if cookie is not None:
        stranger.http.set_cookie("__Host-edgeface-8443", cookie)
    before, plain = files_of(house), stranger.get("/no/such/page")
    assert plain.status_code == 401 and "s28" not in plain.text
    fields = {"csrf": guards.csrf_token(cookie or ""), **FIELDS}
    for method, path in routes(app):
        answer = stranger.send(path, method, data=fields)
        assert answer.status_code == 401, (method, path)
        assert answer.text in (plain.text, "")
    assert files_of(house) == before


@pytest.mark.parametrize(
    "forgery", ["no token", "another phone's token", "Origin", "null Origin", "Sec-Fetch-Site"]
)
def test_a_forged_request_changes_nothing(app, house, pair, phone, forgery):
    token = {"no token": "", "another phone's token": pair().csrf}.get(forgery, phone.csrf)
    headers = {
        "Origin": {"Origin": "https://localhost:9999"},
        "null Origin": {"Origin": "null"},
        "Sec-Fetch-Site": {"Sec-Fetch-Site": "same-site"},
    }.get(forgery)
    before = files_of(house)
    for path in changes(app):
        answer = phone.send(path, data={"csrf": token, **FIELDS}, headers=headers)
        assert answer.status_code == 403, path
    assert files_of(house) == before


@pytest.mark.parametrize("host", ["door.example", "localhost.example", "198.51.100.7", "[", ""])
def test_another_host_name_gets_nothing(app, phone, host):
    for method, path in routes(app):
        answer = phone.send(path, method, data={"csrf": phone.csrf}, headers={"Host": host})
        assert answer.status_code == 400 and "s28" not in answer.text


def test_looking_changes_nothing(app, house, phone):
    phone.get("/people")  # which caches the names
    before = files_of(house)
    for method, path in routes(app):
        if method == "GET":
            answer = phone.get(path)
            assert answer.status_code != 500, path
            assert "default-src 'none'" in answer.headers["Content-Security-Policy"]
            assert answer.headers["Cache-Control"] == "no-store"
    assert files_of(house) == before


def test_a_link_works_once_and_only_hashes_are_kept(house, stranger, pair):
    token = Phones(house.owner).invite(None)
    page = stranger.get(f"/pair/{token}", headers={"User-Agent": "Mozilla/5.0 (iPhone; CPU)"})
    assert 'value="iPhone"' in page.text and "s28" not in page.text
    assert not stranger.is_paired
    cookie = stranger.send(f"/pair/{token}", data={"name": "Mine"}).headers["Set-Cookie"]
    assert all(part in cookie for part in ("__Host-", "Secure", "HttpOnly", "SameSite=Strict"))
    assert stranger.is_paired and stranger.send(f"/pair/{token}").status_code == 401
    for secret in (token, stranger.token):
        assert not house.files_holding(secret.encode())
    assert not any(path.stat().st_mode & 0o077 for path in (house.paths.state / "web").iterdir())


@pytest.mark.parametrize("later", [phones.INVITATION_SECONDS, -60])
def test_a_link_ends_after_minutes_or_if_the_clock_goes_back(house, stranger, monkeypatch, later):
    token, now = Phones(house.owner).invite(None), time.time()
    monkeypatch.setattr(time, "time", lambda: now + later)
    assert stranger.send(f"/pair/{token}").status_code == 401


def test_a_bad_name_does_not_spend_the_link(house, stranger):
    link = f"/pair/{Phones(house.owner).invite(None)}"
    for name in (" ", "a" * 61, "a\u202eb"):
        assert stranger.send(link, data={"name": name}).status_code == 400
    assert stranger.send(link, data={"name": "Mine"}).status_code == 303


@pytest.mark.parametrize("how", ["revoke", "erase", "rename, then revoke"])
def test_a_revocation_signs_a_tied_phone_out_for_good(house, pair, phone, stranger, how):
    cleaner, name = pair(link=phone.invitation(person="s5", role="owner")), "s5"
    spare, unused = cleaner.invitation(), phone.invitation(person="s5")
    if "rename" in how:
        name = house.owner.rename("s5", "Cleaner").name
        assert cleaner.is_paired
    house.owner.erase(name) if how == "erase" else house.owner.revoke(name)
    assert not cleaner.is_paired
    house.owner.reinstate(name)
    assert not cleaner.is_paired and phone.is_paired
    assert stranger.send(spare).status_code == stranger.send(unused).status_code == 401


def test_a_tie_holds_through_a_restore_of_an_earlier_name(house, pair):
    archive = house.backup()
    house.owner.rename("s5", "Cleaner")
    cleaner = pair(person="Cleaner")
    house.owner.restore(archive, same_camera=True)
    assert cleaner.is_paired
    house.owner.revoke("s5")
    assert not cleaner.is_paired


def test_a_phone_can_be_tied_to_whoever_took_over_a_name(house, pair):
    house.owner.rename("s5", "Former cleaner")
    house.owner.revoke("Former cleaner")
    house.owner.rename("s18", "s5")
    assert pair(person="s5").is_paired


def test_a_tie_outlasts_a_name_that_only_an_older_release_accepted(house, household, pair):
    house.deploy(household.renamed("s5", "Ana\u200e"))
    tied = pair(person="Ana")
    house.owner.rename("Ana", "Anna")
    assert tied.is_paired


def test_a_tie_cannot_be_moved(house, phone):
    (own,) = Phones(house.owner).all()
    assert phone.post(f"/phones/{own.id}/tie", person="s5").status_code == 303
    assert "tied already" in phone.post(f"/phones/{own.id}/tie", person="s28").text


def test_unreadable_rules_keep_a_tied_phone_out_and_tell_it_nothing(house, pair):
    tied = pair(person="s5")
    house.paths.database.write_text("worn out" * 99)
    answer = tied.get("/")
    assert answer.status_code == 503 and "household.sqlite" not in answer.text


def test_phones_are_listed_and_signed_out_from_a_phone_or_a_terminal(cli, house, pair, phone):
    second, third = pair(), pair()
    listed = cli("pair", "--list", "--json", "--config", house.config).lines
    assert [each["name"] for each in listed] == ["Hall phone", "Hall phone 2", "Hall phone 3"]
    phone.post(f"/phones/{Phones(house.owner).all()[1].id}/sign-out")
    assert cli("pair", "--sign-out", "Hall phone 3", "--config", house.config).status == 0
    assert (phone.is_paired, second.is_paired, third.is_paired) == (True, False, False)
    rows = Search(house.paths.audit_log).newest(2)
    assert [(row.reason, row.source, row.detail) for row in rows] == [
        ("phone_signed_out", "command line", "Hall phone 3"),
        ("phone_signed_out", "phone Hall phone", "Hall phone 2"),
    ]


def test_a_flood_is_refused_and_keeps_no_phone_out(site, stranger, phone, pair):
    site.limits.unpaired = limits.RateLimit(burst=3, per_second=0)
    site.limits.changing = limits.RateLimit(burst=1, per_second=0)
    assert [stranger.get("/pair/guess").status_code for _ in range(4)] == [401, 401, 401, 429]
    assert [phone.post("/resume").status_code for _ in range(2)] == [303, 429]
    assert phone.is_paired and pair().is_paired


def test_only_a_few_phones_watch_at_once(pair):
    watchers = [pair() for _ in range(limits.MOST_VIEWERS + 1)]
    answers = [each.get("/door/picture").status_code for each in watchers]
    assert answers == [503] * limits.MOST_VIEWERS + [429]  # this door has no daemon


def test_uploads_have_limits_and_leave_nothing(house, phone, monkeypatch):
    before = set(house.paths.state.rglob("*"))
    many = [(io.BytesIO(b"x"), "a.jpg") for _ in range(limits.MOST_FILES + 1)]
    assert "60 files and 200 MB" in phone.post("/people/add", name="Ana", photos=many).text
    monkeypatch.setattr(guards, "LARGEST_UPLOAD", 100_000)
    large = (io.BytesIO(bytes(100_000)), "a.jpg")
    assert phone.post("/people/add", name="Ana", photos=large).status_code == 413
    assert phone.post("/suspend", padding="x" * limits.LARGEST_FORM).status_code == 413
    assert set(house.paths.state.rglob("*")) == before


def test_no_page_reaches_the_wiring(house, phone):
    extra = {"allow_unlock": "true", "pin": "4", "liveness": "standard", "source": "a.mp4"}
    aim = {"left": 10, "top": 0, "right": 90, "bottom": 100, "min_face": 20}
    config = house.config.read_text()
    phone.post("/door/aim", **aim, **extra)
    phone.post("/door/snapshots", snapshots="on", **extra)
    stored = json.loads(house.paths.overrides.read_text())
    assert set(stored) == {"version", "region", "min_face", "snapshots"}
    assert house.config.read_text() == config


def test_a_job_ends_when_its_phone_is_signed_out(site, house, phone):
    files = [(io.BytesIO(file.read_bytes()), file.name) for file in house.pictures("s1")]
    assert phone.post("/people/add", name="Eve", photos=files).status_code == 303
    job = site.jobs.running
    Phones(house.owner).sign_out("Hall phone")
    assert wait_until(lambda: job.outcome).problem and "Eve" not in house.names


def test_a_proxy_s_own_name_is_an_origin_and_its_cookie_is_secure(tmp_path):
    web = '[web]\nhost = "127.0.0.1"\nplain_http = true\nnames = ["door.example"]'
    owner = House(tmp_path, config=web).owner
    browser, link = make_app(Site(owner.config)).test_client(), Phones(owner).invite(None)
    for origin, status in (("https://other.example", 403), ("https://door.example", 303)):
        answer = browser.post(f"/pair/{link}", headers={"Origin": origin, "Host": "127.0.0.1:8443"})
        assert answer.status_code == status
    assert "Secure" in answer.headers["Set-Cookie"]


def test_a_phone_is_tied_to_the_person_and_not_to_an_earlier_holder_of_the_name(house, pair, cli):
    house.owner.rename("s5", "Maria")
    house.enrol("s5", "s26")
    tied = pair(person="s5")
    assert cli("pair", "--list", "--json", "--config", house.config).lines[0]["person"] == "s5"
    house.owner.revoke("Maria")
    assert tied.is_paired
    house.owner.revoke("s5")
    assert not tied.is_paired


def test_a_phone_that_is_signed_out_while_its_form_arrives_changes_nothing(house, phone):
    class SlowBody(io.BytesIO):
        def readinto(self, buffer):
            if Phones(house.owner).all():
                Phones(house.owner).sign_out("Hall phone")
            return super().readinto(buffer)

    body = f"csrf={phone.csrf}".encode()
    form = {"content_type": "application/x-www-form-urlencoded", "content_length": len(body)}
    assert phone.send("/person/s5/revoke", input_stream=SlowBody(body), **form).status_code == 401
    assert not house.owner.person("s5").rule.revoked
