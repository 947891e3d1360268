"""Everything that the door can say, and which phrase goes with each event."""

from edgeface.events import Cause, Denial, Event, Kind, Prompt

# Each key is also the name of the phrase's clip. tools/make_voice.py records these words.
CHALLENGE: dict[str, str] = {
    Prompt.LOOK_STRAIGHT: "Look at me.",
    Prompt.TURN_LEFT: "Left.",
    Prompt.TURN_RIGHT: "Right.",
    Prompt.CHIN_UP: "Up.",
    Prompt.CHIN_DOWN: "Down.",
}
ENROLMENT = {
    "enrol_look_straight": "Look straight at the camera.",
    "enrol_turn_left": "Slowly turn a little to your left.",
    "enrol_turn_right": "Slowly turn a little to your right.",
    "enrol_chin_up": "Face the camera, and lift your chin.",
    "enrol_chin_down": "Face the camera, and lower your chin.",
    "enrol_end": "That is all. Thank you.",
}
ADVICE: dict[str, str] = {
    Prompt.TURN_HEAD: "Turn your head a little.",
    Prompt.COME_CLOSER: "Please come closer.",
    Prompt.STEP_BACK: "Please step back.",
    Prompt.MORE_LIGHT: "I need more light.",
    Prompt.HOLD_STILL: "Please hold still.",
    Prompt.UNCOVER_FACE: "Please uncover your face.",
}
REFUSALS = {
    "refused": "Sorry, I can't let you in. Please ring or knock.",
    "too_close": "Sorry, you are too close to the camera.",
    "too_dark": "Sorry, it is too dark to see you.",
    "too_blurry": "Sorry, the picture is too blurred.",
    "face_covered": "Sorry, something is covering your face.",
    "lens_veiled": "I can't see clearly. Please wipe the camera.",
    "wrong_rotation": "Sorry, my camera is turned the wrong way.",
    "paused": "Too many tries. Please wait, or use a key.",
    "just_opened": "The door stays locked for now.",
    "one_moment": "One moment, please.",
    "not_now": "Sorry, you don't have access at this time.",
    "switched_off": "Face entry is off right now. Please use a key.",
}
OPENINGS = {
    "welcome": "Welcome.",
    "lock_failed": "I recognised you, but the lock did not open.",
}
TEST = "test"
WORDS = CHALLENGE | ENROLMENT | ADVICE | REFUSALS | OPENINGS | {TEST: "The speaker is working."}

# Any reason that is not listed gets "refused". So `unknown` and `not_live` sound the same, and
# whoever holds up a photo does not hear that it shows a resident.
_FOR_ANYONE: dict[str | None, str | None] = {
    Denial.PASSING: None,
    Denial.TOO_FAR: None,
    Denial.TOO_CLOSE: "too_close",
    Denial.TOO_DARK: "too_dark",
    Denial.TOO_BLURRY: "too_blurry",
    Denial.FACE_COVERED: "face_covered",
    Denial.LENS_VEILED: "lens_veiled",
    Denial.WRONG_ROTATION: "wrong_rotation",
    Denial.PAUSED: "paused",
    Denial.JUST_OPENED: "just_opened",
}
# A denial has a `person` only if the face was shown to be that person's own, and live.
_FOR_A_KNOWN_PERSON = _FOR_ANYONE | {
    Denial.STALE_FRAME: "one_moment",
    Denial.OUTSIDE_HOURS: "not_now",
    Denial.OUTSIDE_DATES: "not_now",
    Denial.CLOCK_NOT_SET: "switched_off",
    Denial.SUSPENDED: "switched_off",
    Denial.ENROLLING: "switched_off",
    Denial.RULES_UNREADABLE: "switched_off",
}


def phrase_for(event: Event, is_enrolling: bool = False) -> str | None:
    match event.event, event.reason:
        case Kind.PROMPT, prompt:
            return f"enrol_{prompt}" if is_enrolling and prompt in CHALLENGE else prompt
        case Kind.DENIED, _ if event.will_retry:
            return "one_moment"
        case Kind.DENIED, reason:
            return (_FOR_A_KNOWN_PERSON if event.person else _FOR_ANYONE).get(reason, "refused")
        case Kind.PAUSED, Cause.CHALLENGES_FAILED:
            return "paused"
        case Kind.UNLOCKED | Kind.UNLOCK_SENT, Cause.FACE:
            return "welcome"
        case Kind.UNLOCK_FAILED, _ if event.person:
            return "lock_failed"
    return None
