"""What every group of settings shares: unknown keys are errors that suggest the right one."""

import difflib
from collections.abc import Iterable
from typing import Any

from pydantic import BaseModel, ConfigDict, model_validator
from pydantic_core import PydanticCustomError


def suggest(word: str, known: Iterable[str]) -> str:
    """The end of a message about `word`: the nearest of `known`, or a list of them."""
    choices = sorted(known)
    if close := difflib.get_close_matches(word.lower(), choices, n=1):
        return f"did you mean '{close[0]}'?"
    return f"expected one of: {', '.join(choices[:30])}" if choices else "none is defined"


class Settings(BaseModel):
    model_config = ConfigDict(
        extra="forbid",
        frozen=True,
        defer_build=True,
        coerce_numbers_to_str=True,
        allow_inf_nan=False,
    )

    @model_validator(mode="before")
    @classmethod
    def _check_keys(cls, given: Any) -> Any:
        if given is None:
            return {}
        if not isinstance(given, dict):
            return given
        for key in given:
            if key not in cls.model_fields:
                hint = suggest(str(key), cls.model_fields)
                raise PydanticCustomError(
                    "unknown_key", "unknown key; {hint}", {"key": key, "hint": hint}
                )
        # A key with nothing after it, as when its lines are commented out, keeps its default.
        return {key: value for key, value in given.items() if value is not None}
