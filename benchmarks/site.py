"""The site of a large household, over TLS, beside the real daemon with the default networks.

python -m benchmarks.site

How soon each page answers, how much memory the site idles in, and the peak of the whole door while
a phone works it. Linux only.
"""

import http.client
import re
import ssl
import tempfile
import threading
import time
from contextlib import suppress
from pathlib import Path
from statistics import median
from urllib.parse import urlsplit

import cv2
import numpy as np
from werkzeug.datastructures import FileStorage, MultiDict
from werkzeug.test import encode_multipart

import edgeface
from benchmarks.tables import print_table
from edgeface.audit import store
from edgeface.config.settings import load_config
from edgeface.demo import stage, story
from edgeface.demo.live import free_port
from edgeface.demo.orl import orl_face
from edgeface.model import artifact
from edgeface.model.recognizer import unit_rows
from edgeface.recognition.templates import PersonTemplates, templates_of, with_people
from edgeface.vision.portraits import encode
from rig.door import Door, wait_until
from rig.site import pairing, serving

PEOPLE, ROWS, REPEATS = 100, 150_000, 15
PAGES = ["/", "/people", "/person/s28", "/person/s28/hours", "/visits", "/visits?before=2000"]
PAGES += ["/visits?person=s5", "/visits?person=s18&outcome=denied", "/visits?last=2001-01-01"]
PAGES += ["/visits/75000", "/door", "/door/picture", "/phones", "/notifications"]
PHOTO_SIZES = [(6120, 8160)] + [(3024, 4032)] * 9


class Phone:
    def __init__(self, door):
        link = urlsplit(pairing(door.config, "--person", "s28", "--role", "owner")["url"])
        trusting = ssl.create_default_context(cafile=door.state / "web" / "tls.pem")
        self._connection = http.client.HTTPSConnection(link.netloc, context=trusting)
        self._headers = {}
        self._headers["Cookie"] = self.ask("POST", link.path)[0]["Set-Cookie"].partition(";")[0]
        self._csrf = re.search(b'name="csrf" value="(\\w+)', self.ask("GET", "/")[1])[1].decode()

    def ask(self, method, path, body=None, **headers):
        self._connection.request(method, path, body, self._headers | headers)
        answer = self._connection.getresponse()
        content = answer.read()
        assert answer.status < 400, content.decode()
        return answer.headers, content

    def leave(self):
        """Close the connection, as a phone does when put away. The next request reopens it."""
        self._connection.close()
        time.sleep(1)

    def change(self, path, **fields):
        """Returns when it is done, be it a job or not."""
        boundary, body = encode_multipart(MultiDict({"csrf": self._csrf, **fields}))
        kind = {"Content-Type": f"multipart/form-data; boundary={boundary}"}
        if "/jobs/" in (page := self.ask("POST", path, body, **kind)[0].get("Location", "")):
            while b"true" not in self.ask("GET", f"{page}/step")[1]:
                time.sleep(0.1)
            assert b"did not work" not in self.ask("GET", page)[1]


def move_in(door):
    """Five ORL people, and others whose templates are random."""
    story.write_photos(photos := door.folder / "photos")
    model = edgeface.train(photos, door.model).model
    random, shape = np.random.default_rng(0), templates_of(model, "s28")
    everyone = {name: name for name in model.names}
    for number in range(len(model.names), PEOPLE):
        rows = (random.normal(size=(11, own.shape[1])) for own in (shape.lbp, shape.verifier))
        person = PersonTemplates(*(unit_rows(each).astype("f4") for each in rows), shape.network)
        everyone[f"Person {number}"] = person
    artifact.save(model := with_people(model, everyone), door.model)
    paths, jpegs = load_config(door.config).paths, [encode(orl_face("s2", n)) for n in range(1, 11)]
    for name in model.names:
        (paths.photos / name).mkdir(parents=True)
        for number, jpeg in enumerate(jpegs):  # each made different by bytes after its end
            (paths.photos / name / f"enrolled-{number}.jpg").write_bytes(jpeg + name.encode())
    # s5 came only long ago, and s18 was never refused: the filters must search the whole log.
    began, names = time.time() - 300 * ROWS, ["s18", None, *model.names[5:]]
    rows = []
    for number in range(ROWS):
        name = "s5" if number < 9 else names[number % len(names)]
        event, reason = ("granted", None) if name else ("denied", "unknown")
        cells = began + 300 * number, event, name, reason, "{}", None, "picamera", False, None
        rows.append(store.Row(None, *cells))
    store.append(paths.audit_log, rows)


def phone_photos(folder):
    files = []
    for number, size in enumerate(PHOTO_SIZES, 1):
        face = cv2.copyMakeBorder(orl_face("s12", number), *[120] * 4, cv2.BORDER_REPLICATE)
        cv2.imwrite(str(path := folder / f"{number}.jpg"), cv2.resize(face, size))
        files.append(FileStorage(path.open("rb"), path.name))
    return files


def megabytes(pids, field):
    """Of these processes and their children."""
    total = 0
    for pid in pids:
        with suppress(OSError, TypeError):  # it has just ended
            rollup = Path(f"/proc/{pid}/smaps_rollup").read_text()
            total += int(re.search(rf"(?m)^{field}: +(\d+)", rollup)[1]) / 1024
            for children in Path(f"/proc/{pid}/task").glob("*/children"):
                # Until it has started its own program, a child shows its parent's memory.
                own = [each for each in children.read_text().split() if _line(each) != _line(pid)]
                total += megabytes(own, field)
    return total


def _line(pid):
    return Path(f"/proc/{pid}/cmdline").read_bytes()


def peak_during(work, pids):
    """Its seconds, and the most memory that cannot be dropped or read again from a file."""
    began, peak = time.perf_counter(), 0
    (worker := threading.Thread(target=work)).start()
    while worker.is_alive():
        peak = max(peak, megabytes(pids, "Anonymous"))
        time.sleep(0.02)
    return time.perf_counter() - began, round(peak)


def cpu_milliseconds(pid):
    threads = Path(f"/proc/{pid}/task").glob("*/schedstat")
    return sum(int(thread.read_text().split()[0]) for thread in threads) / 1e6


def milliseconds(phone, path, pid):
    times, spent = [], -cpu_milliseconds(pid)
    for _ in range(REPEATS):
        began = time.perf_counter()
        phone.ask("GET", path)
        times.append(1000 * (time.perf_counter() - began))
    spent += cpu_milliseconds(pid)
    return [f"{figure:.0f}" for figure in (spent / REPEATS, median(times), max(times))]


def main(folder):
    door = Door(folder)
    door.configure(tables=f'[web]\nhost = "127.0.0.1"\nport = {free_port()}')
    door.config.write_text(door.config.read_text().replace("[128, 96]", "[640, 480]"))
    door.environment["RIG_REAL_RECOGNITION"] = "1"
    move_in(door)
    stage.film(stage.empty(3), folder / "porch.mp4")
    door.show(str(folder / "porch.mp4"))
    photos = phone_photos(folder)
    try:
        with serving(door.start().config) as site:
            wait_until(lambda: door.status().people)
            phone, pids = Phone(door), (door.process.pid, site.pid)
            times = [(path, *milliseconds(phone, path, site.pid)) for path in PAGES]
            print_table("Pages", ["page", "the site's CPU ms", "median ms", "slowest ms"], times)
            phone.leave()
            print(f"\nThe site idles in {megabytes([site.pid], 'Rss'):.1f} MB resident.")
            changes = {
                "nothing": lambda: time.sleep(1),
                "enrol from ten photos": lambda: phone.change(
                    "/people/add", name="Guest", photos=photos
                ),
                "hours": lambda: phone.change("/person/Guest/hours", last="2099-01-01"),
                "revoke": lambda: phone.change("/person/Guest/revoke"),
                "restore": lambda: phone.change("/person/Guest/restore"),
                "rename": lambda: phone.change("/person/Guest/rename", name="Lodger"),
                "erase": lambda: phone.change("/person/Lodger/erase"),
                "checks": lambda: phone.change("/door/checks"),
                "backup": lambda: phone.change("/door/backup"),
            }
            peaks = [(name, *peak_during(work, pids)) for name, work in changes.items()]
            print_table("The daemon, the site and its child", ["during", "s", "peak MB"], peaks)
            phone.leave()
            print(f"\nThe site then idles in {megabytes([site.pid], 'Rss'):.1f} MB resident.")
    finally:
        door.close()


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as scratch:
        main(Path(scratch))
