"""Values as people type them: `5 min`, `2 GiB`, `5%`, flags as a string or a list."""

import re
import shlex
from collections.abc import Callable
from typing import Annotated, Any, TypeVar

from pydantic import AfterValidator, BeforeValidator, Field, WithJsonSchema

T = TypeVar("T")

_SECONDS = {
    **dict.fromkeys(["ms", "msec"], 0.001),
    **dict.fromkeys(["", "s", "sec", "secs", "second", "seconds"], 1.0),
    **dict.fromkeys(["m", "min", "mins", "minute", "minutes"], 60.0),
    **dict.fromkeys(["h", "hr", "hrs", "hour", "hours"], 3600.0),
    **dict.fromkeys(["d", "day", "days"], 86400.0),
}
_BYTES = {"": 1.0, "b": 1.0} | {
    prefix + suffix: float(base**power)
    for power, prefix in enumerate("kmgt", start=1)
    for suffix, base in [("", 1024), ("ib", 1024), ("b", 1000)]
}
_TERM = re.compile(r"(\d+(?:\.\d*)?|\.\d+)\s*([a-z]*)\s*")


def _quantity(units: dict[str, float], example: str) -> Callable[[Any], Any]:
    def parse(value: Any) -> Any:
        if not isinstance(value, str | bool):
            return value
        text = str(value).strip().lower()
        terms = _TERM.findall(text)
        # "1m30" and "1 000" have a number without a unit among others, which could mean anything.
        bare = len(terms) > 1 and not all(unit for _, unit in terms)
        if not terms or bare or _TERM.sub("", text) or any(unit not in units for _, unit in terms):
            raise ValueError(f"cannot read '{value}'; write it like {example}")
        return sum(float(number) * units[unit] for number, unit in terms)

    return parse


parse_seconds = _quantity(_SECONDS, "300, 90s, 5m or 1.5h")
parse_bytes = _quantity(_BYTES, "512MiB or 4GB")


def _share(value: Any) -> Any:
    if isinstance(value, str):
        text = value.strip()
        try:
            value = float(text.removesuffix("%"))
        except ValueError:
            raise ValueError(f"cannot read '{value}'; write it like 5% or 0.05") from None
        if text.endswith("%"):
            return value / 100
    if isinstance(value, int | float) and value >= 1:
        raise ValueError(f"{value:g} is ambiguous; write it as a percentage, like 5%")
    return value


def _command(value: str) -> str:
    shlex.split(value)
    return value


def _words(value: Any) -> Any:
    if isinstance(value, str):
        if "\N{NO-BREAK SPACE}-" in value:
            raise ValueError("there is a no-break space before a flag; type a plain one")
        return shlex.split(value)
    if isinstance(value, list):
        # People also put several flags, or an option and its value, in one item.
        return [
            word for item in value for word in (shlex.split(item) if _is_many(item) else [item])
        ]
    return value


def _is_many(item: Any) -> bool:
    return (
        isinstance(item, str)
        and re.match(r"-\S+\s+-|(--param|-include|-[ILDl])\s", item) is not None
    )


def listed(value: Any) -> Any:
    return value if isinstance(value, list | tuple) else [value]


def _name(value: Any) -> Any:
    if not isinstance(value, str):
        raise ValueError(f"YAML reads this name as {value!r}, not as text; put it in quotes")
    if not re.fullmatch(r"\w[\w.+ -]{0,79}", value) or value.endswith(" "):
        raise ValueError(
            f"'{value}' cannot name a folder; use up to 80 letters, digits and . _ + -"
        )
    return value


def _pattern(value: str) -> str:
    try:
        re.compile(value.encode())  # Output is matched as bytes.
    except re.error as error:
        raise ValueError(f"not a regular expression: {error}") from None
    return value


_NUMBER_OR_TEXT = WithJsonSchema({"type": ["number", "string"]})

Seconds = Annotated[float, Field(gt=0), BeforeValidator(parse_seconds), _NUMBER_OR_TEXT]
Bytes = Annotated[float, Field(gt=0), BeforeValidator(parse_bytes), _NUMBER_OR_TEXT]
Share = Annotated[float, Field(ge=0), BeforeValidator(_share), _NUMBER_OR_TEXT]
Words = Annotated[
    list[str],
    BeforeValidator(_words),
    WithJsonSchema({"type": ["string", "array"], "items": {"type": "string"}}),
]
Name = Annotated[str, BeforeValidator(_name)]
Command = Annotated[str, AfterValidator(_command)]
Pattern = Annotated[str, AfterValidator(_pattern)]
#: A list, or its only item.
Several = Annotated[list[T], BeforeValidator(listed)]
