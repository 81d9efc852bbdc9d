"""The safety policy, as written in policy.toml."""

import tomllib
from collections.abc import Iterable, Iterator
from fnmatch import fnmatchcase
from functools import cache
from pathlib import Path
from typing import Any

from burnish.records import Record
from burnish.toolchain.flags import option_of

#: Flags that are tried as one change.
Move = tuple[str, ...]


class Group(Record):
    switches: str = ""
    values: dict[str, list[int | str]] = {}
    together: list[str] = []

    def moves(self) -> Iterator[Move]:
        for name in self.switches.split():
            yield from [(f"-f{name}",), (f"-fno-{name}",)]
        for option, values in self.values.items():
            yield from ((f"{option}={value}",) for value in values)
        yield from (tuple(line.split()) for line in self.together)


class Policy(Record):
    levels: list[str]
    lto: list[Move]
    fast_math: list[str]
    before_profiling: list[str]
    groups: dict[str, Group]

    def shaping_the_profile(self, flags: Iterable[str]) -> list[str]:
        return [flag for flag in flags if matches_any(flag, ["-O", *self.before_profiling])]


def matches_any(flag: str, patterns: Iterable[str]) -> bool:
    """Whether a pattern names the flag or the option that it sets."""
    names = {flag, option_of(flag)}
    return any(fnmatchcase(name, pattern) for pattern in patterns for name in names)


def hardening_in(flags: Iterable[str]) -> list[str]:
    return [
        flag for flag in flags if any(fnmatchcase(flag, each) for each in _document()["hardening"])
    ]


@cache
def _document() -> dict[str, Any]:
    return tomllib.loads(Path(__file__).with_suffix(".toml").read_text())


@cache
def policy_for(family: str) -> Policy:
    return Policy.model_validate(_document()[family])
