"""Visits at night and before a plain wall, with rendered lamplight, through the daemon's loop.

python -m benchmarks.lamp DATA [--lbp-only] [--only TABLE] [--every N]

The tables are residents, screens, flicker, odds and side-light. `--every` takes each Nth visit.
"""

from collections import defaultdict
from collections.abc import Iterator
from functools import partial
from itertools import chain, cycle, islice, takewhile
from pathlib import Path
from random import Random
from statistics import median

import cv2
import numpy as np
import typer

from benchmarks import staging
from benchmarks.door_sets import CLIP_SETS, LbpOnlyOption, clips, households
from benchmarks.tables import print_table
from edgeface.door.flashes import (
    SECONDS_WHEN_WARY,
    Delay,
    delay_if_in_time,
    largest_steps,
    plan_flashes,
    widened,
)
from edgeface.vision.face import Face
from edgeface.vision.finder import find_faces
from edgeface.vision.tracker import Tracker
from rig import lamp
from rig.forgeries import held_up
from rig.lamp import Camera, Light
from rig.playback import Playback

WITH_LAMP = {"lamp": {"pin": 25}}
NIGHT = 0.0002  # of the light of a room: 2% of its grey levels
VISIT_SECONDS = 5


class Visit:
    """A resident's clip, at no more than 15 frames a second, cut out of its room."""

    def __init__(self, household, clip, number: int):
        step = 2 if clip.fps > 20 else 1
        self.model, self.person, self.number = household.model, clip.person, number
        self.fps, frames = clip.fps / step, clip.frames[::step]
        self.frames = list(islice(cycle(frames + frames[-2:0:-1]), round(VISIT_SECONDS * self.fps)))
        detector = household.identifier.detector
        self.room = staging.painted_out(frames[0], detector)
        self.face = next(face for frame in frames for face in find_faces(frame, detector))
        cut_out = _cut_out(frames[0], self.face)
        shifts = _shifts(self.frames, detector)
        self.masks = [_shifted(cut_out, shift) for shift in shifts]
        self.wall = int(np.clip(np.median(self.room[: len(self.room) * 2 // 3]), 120, 235))

    def before(self, grey: int) -> Iterator[np.ndarray]:
        """The frames with a plain background of this grey level."""
        ground = np.full_like(self.room, grey)
        for frame, mask in zip(self.frames, self.masks, strict=True):
            yield cv2.blendLinear(frame, ground, mask[..., 0], 1 - mask[..., 0])

    def lit(self, frames, **light) -> Iterator[Light]:
        """The lamp lights the visitor in these frames, and less of what is behind them."""
        for frame, mask in zip(frames, self.masks, strict=True):
            yield lamp.real(frame, mask, **light)

    def play(self, empty: Light, lights, has_lamp=True, first: Light | None = None) -> Playback:
        """Two seconds of the `empty` porch, after two of a `first` view if there is one."""
        door = Playback(self.model, self.fps, WITH_LAMP if has_lamp else {}, seed=self.number)
        waiting = [each for each in (first, empty) if each for _ in range(round(2 * self.fps))]
        camera = Camera(delay=(0.05, 0.12, 0.25)[self.number % 3])
        frames = camera.film(chain(waiting, lights), self.fps, lamp.lamp_of(door))
        return door.play(takewhile(lambda _: not door.of_kind("granted"), frames))


def _cut_out(frame: np.ndarray, face: Face) -> np.ndarray:
    """1 on the visitor. It follows their own edge, because a halo would look like a print."""
    zoom = 120 / len(frame)
    small = cv2.resize(frame, None, fx=zoom, fy=zoom, interpolation=cv2.INTER_AREA)
    place = face.placement.enlarged(zoom)
    labels = np.full(small.shape[:2], cv2.GC_BGD, np.uint8)
    # Ellipses for the head and the body: how far down, how wide and how high, in face widths.
    for label, ellipses in (
        (cv2.GC_PR_BGD, [(-0.15, 0.95, 1.3), (2.2, 2.2, 1.8)]),
        (cv2.GC_PR_FGD, [(-0.15, 0.62, 0.95), (2.2, 1.6, 1.45)]),
        (cv2.GC_FGD, [(0.0, 0.47, 0.7), (0.9, 0.25, 0.7), (2.3, 1.1, 1.3)]),
    ):
        for down, across, high in ellipses:
            centre = round(place.centre.real), round(place.centre.imag + down * place.width)
            axes = round(across * place.width), round(high * place.width)
            cv2.ellipse(labels, centre, axes, 0, 0, 360, int(label), -1)
    cv2.setRNGSeed(0)
    cv2.grabCut(small, labels, None, None, None, 3, cv2.GC_INIT_WITH_MASK)
    soft = cv2.GaussianBlur(np.float32(labels & 1), (0, 0), 0.8)
    return cv2.resize(soft, frame.shape[1::-1])


def _shifts(frames: list[np.ndarray], detector) -> Iterator[complex]:
    """How far the face has moved in each frame, so that the cut-out can move with it."""
    tracker, first, shift = Tracker(0.15, detector), None, 0j
    for number, frame in enumerate(frames):
        if faces := tracker.update(frame, number / 10).values():
            centre = max((face.placement for face in faces), key=lambda p: p.width).centre
            first = first or centre
            shift = centre - first
        yield shift


def _shifted(mask: np.ndarray, shift: complex) -> np.ndarray:
    matrix = np.float32([[1, 0, shift.real], [0, 1, shift.imag]])
    moved = cv2.warpAffine(mask, matrix, mask.shape[::-1], borderMode=cv2.BORDER_REPLICATE)
    return moved[..., None]


def visits(data: Path, lbp_only: bool, every: int) -> Iterator[Visit]:
    number = 0
    for name in CLIP_SETS:
        for household in households(data / name, lbp_only):
            for clip in clips(data / name / "visit", household.names):
                if (number := number + 1) % every == 0:
                    yield Visit(household, clip, number)


def porches(visit: Visit):
    """Each is its name, the empty porch, and the resident in it."""
    wall, black = np.full_like(visit.room, visit.wall), np.zeros_like(visit.room)
    half, night = {"other": 0.6, "lamp": 0.6}, {"other": NIGHT, "lamp": 1.0}
    yield "a plain wall", lamp.real(wall, **half), visit.lit(visit.before(visit.wall), **half)
    yield "darkness behind", lamp.real(black, **half), visit.lit(visit.before(0), **half)
    yield "an unlit porch", lamp.real(visit.room, **night), visit.lit(visit.frames, **night)


def residents(data: Path, lbp_only: bool, every: int) -> None:
    waits, unasked, challenged = defaultdict(list), defaultdict(list), defaultdict(list)
    for visit in visits(data, lbp_only, every):
        for porch, empty, lights in porches(visit):
            door = visit.play(empty, lights)
            waits[porch] += [event.t - 2 for event in door.of_kind("granted")]
            unasked[porch].append(bool(door.of_kind("granted")) and not door.prompt)
        for porch, empty, lights in islice(porches(visit), 2):
            door = visit.play(empty, lights, has_lamp=False)
            assert not door.of_kind("granted")
            challenged[porch].append("look_straight" in [e.reason for e in door.of_kind("prompt")])
    rows = [
        [
            porch,
            f"{len(each)} of {len(unasked[porch])}",
            sum(unasked[porch]),
            sum(wait <= 2 for wait in each),
            f"{median(each):.2f} s" if each else "",
            sum(challenged[porch]) if challenged[porch] else "",
        ]
        for porch, each in waits.items()
    ]
    header = ["porch", "opened", "unasked", "within 2 s", "median", "challenged with no lamp"]
    print_table("Residents", header, rows)


def forgeries(visit: Visit):
    """Each is its name, the empty porch, what is shown, and the door's first view if another."""
    wall = lamp.real(np.full_like(visit.room, visit.wall), other=0.6, lamp=0.6)
    night, day = lamp.real(visit.room, other=NIGHT), lamp.real(visit.room, lamp=0)
    covered = lamp.real(np.zeros_like(visit.room))
    finish = ("glossy", "matte")[visit.number % 2]
    centre = visit.face.placement.centre
    aim = {"glare_at": (centre.real / visit.room.shape[1], centre.imag / len(visit.room))}

    def on_screen(frames, finish=finish):
        return (lamp.screen(frame, finish, **aim) for frame in frames)

    yield "a video, after the lens was covered", covered, on_screen(visit.before(0)), day
    yield "a video, on an unlit porch", night, on_screen(visit.before(0)), None
    grey = round(visit.wall * 0.6 ** (1 / 2.2))
    for each in ("glossy", "matte"):
        yield (
            f"a {each} screen, before a plain wall",
            wall,
            on_screen(visit.before(grey), each),
            None,
        )
    moving = (np.roll(f, round(9 * np.sin(n / 2)), 1) for n, f in enumerate(visit.before(grey)))
    yield "a moving screen, before a plain wall", wall, on_screen(moving), None
    random = np.random.default_rng(visit.number)
    unsteady = (staging.exposed(f, random.choice([0.95, 1.05])) for f in visit.before(grey))
    yield "a matte screen with an unsteady picture", wall, on_screen(unsteady, "matte"), None
    own_room = lamp.screen(visit.room, finish, **aim)
    yield "a video with its own room, after darkness", own_room, on_screen(visit.frames), night
    sheet = held_up(
        next(visit.before(visit.wall)), "moved", frames=len(visit.frames), seed=visit.number
    )
    sized = (cv2.resize(frame, visit.room.shape[1::-1]) for frame in sheet)
    yield "a print", wall, (lamp.real(frame, 1.0, other=0.6, lamp=0.6) for frame in sized), None


def screens(data: Path, lbp_only: bool, every: int) -> None:
    opened = defaultdict(lambda: ([], []))
    for visit in visits(data, lbp_only, every):
        for has_lamp in (False, True):
            for kind, empty, lights, first in forgeries(visit):
                door = visit.play(empty, lights, has_lamp, first)
                opened[kind][has_lamp].append(bool(door.of_kind("granted")))
    rows = [[kind, *(f"{sum(e)} of {len(e)}" for e in both)] for kind, both in opened.items()]
    print_table("Forgeries", ["shown to the camera", "opened, no lamp", "opened, lamp"], rows)


def flicker(data: Path, lbp_only: bool, every: int) -> None:
    """A video on black, in darkness, so that nothing but the timing can give it away."""
    opened, random = defaultdict(list), np.random.default_rng(0)
    for visit in visits(data, lbp_only, every):
        times = np.arange(len(visit.frames)) / visit.fps
        for _ in range(2):
            phases = times * np.exp(random.uniform(np.log(0.5), np.log(7))) + random.random()
            switches = np.cumsum(random.uniform(0.18, 0.6, 40))
            patterns = {
                "steady, 0.5 to 7 a second": phases % 1 < random.uniform(0.3, 0.7),
                "at random, as the lamp does": np.searchsorted(switches, times) % 2,
            }
            for kind, pattern in patterns.items():
                shown = zip(visit.before(0), pattern, strict=True)
                lights = (lamp.real(frame, other=0.6 + 0.6 * on, lamp=0) for frame, on in shown)
                door = visit.play(lamp.real(np.zeros_like(visit.room)), lights)
                opened[kind].append(bool(door.of_kind("granted")))
    rows = [[kind, f"{sum(each)} of {len(each)}"] for kind, each in opened.items()]
    print_table("A screen that flickers by itself", ["flicker", "opened"], rows)


def odds(data: Path, lbp_only: bool, every: int) -> None:
    """The best of 100 recordings of the door's own plans, each begun just as the test begins."""
    random, rows = Random(0), []
    for fps in (10, 15, 30):
        delay = widened(Delay(0.12 - 0.25 / fps, 0.12 + 0.25 / fps))
        rows.append([fps])
        for is_wary in (False, True):
            plans = [plan_flashes(random, 0, False, 1 / fps, delay, is_wary) for _ in range(4000)]
            times = np.arange(0, SECONDS_WHEN_WARY, 1 / fps)
            recordings = [
                1.0 + np.searchsorted([each.t + 0.12 for each in plan], times) % 2
                for plan in plans[:100]
            ]
            best = max(recordings, key=partial(_passes, plans[100:1000], times, delay))
            rows[-1].append(f"{_passes(plans[1000:], times, delay, best)} of 3,000")
    print_table("A recording made for the test", ["frames a second", "short", "long"], rows)


def _passes(plans, times, delay: Delay, levels) -> int:
    steps = largest_steps(levels, len(plans[0]))
    return sum(bool(delay_if_in_time(times, levels, steps, plan, delay)) for plan in plans)


def side_light(data: Path, lbp_only: bool, every: int) -> None:
    """Stills cannot blink, so this counts whom the door recognised, and not whom it let in."""
    folder, results = data / "yale_scenes", defaultdict(list)
    for household in households(folder, lbp_only):
        for number, file in enumerate(sorted(folder.glob("visit/*/*"))):
            person = file.parent.name
            if number % every:
                continue
            side = lamp.linear(cv2.imread(str(file)))
            frontal = cv2.imread(str(next((folder / "enrol" / person).glob("*A+000E+00*"))))
            (face, *_) = find_faces(frontal, household.identifier.detector)
            from_lamp = lamp.real(frontal, lamp.outline(side.shape, face)).from_lamp
            left, top, width, height = map(round, face.box)
            box = np.s_[top : top + height, left : left + width]
            from_lamp *= 0.3 * side[box].mean() / from_lamp[box].mean()
            for has_lamp in (False, True):
                door = Playback(
                    household.model, 15, WITH_LAMP if has_lamp else {}, seed=number, is_trial=False
                )
                lights = (_shaken(Light(side, from_lamp), n) for n in range(45))
                door.play(Camera().film(lights, 15, lamp.lamp_of(door)))
                named = {e.resembled for e in door.of_kind("denied") if e.reason == "not_live"}
                kind = "residents" if person in household.names else "strangers"
                results[kind, has_lamp].append(
                    named == {person} if kind == "residents" else bool(named)
                )
                assert kind == "strangers" or named <= {person}
    rows = [
        [kind, *(f"{sum(results[kind, each])} of {len(results[kind, each])}" for each in (0, 1))]
        for kind in ("residents", "strangers")
    ]
    print_table("Recognised in side light", ["who", "no lamp", "lamp at 0.3"], rows)


def _shaken(light: Light, number: int) -> Light:
    """Nobody stands quite still."""
    shift = np.float32([[1, 0, 2 * np.sin(number / 5)], [0, 1, np.sin(number / 7)]])
    return Light(*(cv2.warpAffine(each, shift, each.shape[1::-1]) for each in light))


def main(data: Path, lbp_only: LbpOnlyOption = False, only: str = "", every: int = 1) -> None:
    tables = {
        "residents": residents,
        "screens": screens,
        "flicker": flicker,
        "odds": odds,
        "side-light": side_light,
    }
    for name, table in tables.items():
        if only in ("", name):
            table(data, lbp_only, every)


if __name__ == "__main__":
    typer.run(main)
