"""The base class of the config's tables, and the wording of mistakes in them."""

from difflib import get_close_matches
from typing import Any, get_args

from pydantic import BaseModel, BeforeValidator, ConfigDict, ValidationError


class Table(BaseModel):
    model_config = ConfigDict(extra="forbid", frozen=True, strict=True, allow_inf_nan=False)


def _as_tuple(value: Any) -> Any:
    return tuple(value) if isinstance(value, list) else (value,) if type(value) is str else value


OneOrMany = BeforeValidator(_as_tuple)
"""For a key that takes a list of texts, or one text alone."""

# What to write for each key whose error from pydantic would not say that.
EXPECTED = {
    "camera.size": "[width, height], two even numbers from 64 to 4096, such as [640, 480]",
    "camera.region": "[left, top, right, bottom], four numbers from 0 to 1, such as [0, 0, 0.5, 1]",
    "notify.urls": 'a list of at most 10 addresses in quotes, such as ["ntfy://my-secret-topic"]',
    "notify.name": "one line of text in quotes, of at most 100 characters",
    "notify.arrivals": 'a list of names in quotes, such as ["Ana"]',
    "mqtt.host": "the broker's name or address in quotes, with no mqtt:// in front",
    **dict.fromkeys(
        ("lock.topic", "lock.state_topic", "lock.contact_topic"),
        "one topic in quotes, without + or #",
    ),
    **dict.fromkeys(
        ("lock.state_locked", "lock.state_unlocked", "lock.state_jammed"),
        'text in quotes, or a list such as ["3", "5"]',
    ),
}


def describe_mistakes(error: ValidationError, whole: type[Table]) -> str:
    mistakes = (_describe(problem, known_keys(whole)) for problem in error.errors())
    return "; ".join(list(dict.fromkeys(mistakes))[:10])


def _describe(problem: Any, known: list[str]) -> str:
    key = ".".join(part for part in problem["loc"] if isinstance(part, str))
    if problem["type"] == "extra_forbidden":
        name = str(problem["loc"][-1])
        # A right key under the wrong heading is as common as a misspelt one.
        close = [other for other in known if other.rpartition(".")[2] == name]
        close += get_close_matches(key.lower(), known, n=1)
        return f"{key}: unknown key" + (f" (did you mean {close[0]}?)" if close else "")
    if problem["type"] == "model_type":
        return f"{key}: must be a table, headed [{key}]"
    if key in EXPECTED and problem["type"] != "value_error":
        return f"{key}: must be {EXPECTED[key]}"
    if problem["type"] == "missing":
        return f"{key}: must be given"
    if problem["type"] == "string_type":
        return f"{key}: must be text in quotes"
    if problem["type"] in ("int_type", "float_type", "bool_type") and type(problem["input"]) is str:
        kind = "true or false" if problem["type"] == "bool_type" else "a number"
        return f"{key}: must be {kind}, without quotes"
    if key == "version" and type(problem["input"]) is int:
        return "version: this config is for a later edgeface; this one reads version 1"
    what = problem["msg"].removeprefix("Value error, ").replace("Input should", "must")
    return f"{key}: {what}" if key else what


def known_keys(whole: type[Table]) -> list[str]:
    keys = list(whole.model_fields)
    for name, field in whole.model_fields.items():
        for kind in (field.annotation, *get_args(field.annotation)):
            keys += [f"{name}.{key}" for key in getattr(kind, "model_fields", ())]
    return keys
