"""What notifications cost, in the large household of `benchmarks.site`.

python -m benchmarks.notifications

It measures the page, the command, and the memory of the whole door while a message is sent. The
service is on loopback. Linux only.
"""

import resource
import tempfile
from contextlib import closing
from pathlib import Path

from benchmarks.site import Phone, megabytes, milliseconds, move_in, peak_during, phone_photos
from benchmarks.tables import print_table
from edgeface.demo import stage
from edgeface.demo.live import free_port
from rig.door import Door, wait_until
from rig.inbox import Inbox
from rig.site import serving


def command_seconds(door, *arguments):
    """The least CPU time of five runs, with that of the sender."""

    def spent():
        return sum(resource.getrusage(resource.RUSAGE_CHILDREN)[:2])

    times = []
    for _ in range(5):
        before = spent()
        door.command(*arguments)
        times.append(spent() - before)
    return f"{min(times):.2f}"


def main(folder, inbox):
    door = Door(folder)
    door.configure(tables=f'[web]\nhost = "127.0.0.1"\nport = {free_port()}')
    door.config.write_text(door.config.read_text().replace("[128, 96]", "[640, 480]"))
    door.environment["RIG_REAL_RECOGNITION"] = "1"
    move_in(door)
    stage.film(stage.empty(3), folder / "porch.mp4")
    door.show(str(folder / "porch.mp4"))
    photos = phone_photos(folder)
    # Apprise's own API is not among the common services, so it loads every plugin.
    uncommon = f"apprise://127.0.0.1:{inbox.port}/token?method=json"

    def enrol():
        phone.change("/people/add", name="Guest", photos=photos)
        inbox.expect("A new face")

    with closing(door), serving(door.start().config) as site:
        wait_until(lambda: door.status().people)
        phone, pids = Phone(door), (door.process.pid, site.pid)
        work = {
            "nothing": lambda: door.status(),
            "the checks, with no service": lambda: phone.change("/door/checks"),
            "a test": lambda: phone.change("/notifications/services", url=inbox.url),
            "the checks, with their test": lambda: phone.change("/door/checks"),
            "an enrolment from ten photos, and its message": enrol,
            "a test to an uncommon service": lambda: phone.change(
                "/notifications/services", url=uncommon
            ),
        }
        peaks = [(name, *peak_during(each, pids)) for name, each in work.items()]
        page = [("/notifications", *milliseconds(phone, "/notifications", site.pid))]
        commands = [
            (f"edgeface {line}", command_seconds(door, *line.split()))
            for line in ("notify", "notify --test")
        ]
        print_table("The page", ["page", "the site's CPU ms", "median ms", "slowest ms"], page)
        print_table("The command", ["command", "CPU s"], commands)
        print_table("The daemon, the site and their children", ["during", "s", "peak MB"], peaks)
        print(f"\nThe site then idles in {megabytes([site.pid], 'Rss'):.0f} MB resident.")


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as scratch, closing(Inbox()) as service:
        main(Path(scratch), service)
