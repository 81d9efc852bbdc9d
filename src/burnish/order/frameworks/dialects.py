"""How each test framework is told which cases to run, lists its cases, and counts those that pass."""

import re
from collections.abc import Callable, Sequence
from functools import cache
from typing import NamedTuple

from burnish.order.frameworks.suite import Rules, Words


class ProgramCase(NamedTuple):
    name: str
    #: The name, as it is written to select the case.
    selector: str
    is_disabled: bool = False


class Dialect(NamedTuple):
    name: str
    #: Bytes that every program of this framework holds.
    marker: bytes
    #: The first argument is this, and then selectors joined by `separator`.
    option: str
    separator: str
    #: Its group is the number of cases in a run in which all passed.
    summary: bytes
    list_arguments: Words
    read_list: Callable[[str], list[ProgramCase]]
    #: What the framework's own CMake module would set for a case.
    skip_patterns: Words = ()
    skip_code: int = -1
    #: An option and its value that keep the cases from being shuffled.
    own_order: Words = ()

    def selector(self, command: Sequence[str]) -> str | None:
        """What a command selects, if more can be joined to it."""
        first = command[1] if len(command) > 1 else ""
        selector = first.removeprefix(self.option)
        if not first.startswith(self.option) or not selector or selector[0] in "-~#":
            return None
        is_negated = self.option == "--gtest_filter=" and "-" in selector
        return None if is_negated else selector

    def joined(self, commands: Sequence[Sequence[str]]) -> list[str]:
        """One command for several that differ only in what they select."""
        program, _, *rest = commands[0]
        selectors = self.separator.join(command[1][len(self.option) :] for command in commands)
        has_order = any(word.startswith(self.own_order[:1]) for word in rest)
        return [program, self.option + selectors, *rest, *(() if has_order else self.own_order)]

    def passes(self, output: bytes) -> int:
        counts = re.findall(self.summary, output[-4096:])
        return int(counts[-1]) if counts else 0

    def rules_for(self, case: ProgramCase, whole: Rules) -> Rules:
        return whole._replace(
            is_disabled=whole.is_disabled or case.is_disabled,
            skip_patterns=whole.skip_patterns + self.skip_patterns,
            skip_code=max(whole.skip_code, self.skip_code),
        )


def _googletest_cases(listing: str) -> list[ProgramCase]:
    cases, suite = [], ""
    for line in listing.splitlines():
        if found := re.fullmatch(r"([\w/]+\.)(  #.*)?", line):
            suite = found[1]
        elif suite and (found := re.fullmatch(r"  ([\w/]+)(  #.*)?", line)):
            name = suite + found[1]
            cases.append(ProgramCase(name, name, bool(re.search(r"(^|[./])DISABLED_", name))))
    return cases


def _catch_cases(listing: str) -> list[ProgramCase]:
    names = [re.sub(r'^"(#.*)"$', r"\1", line) for line in listing.splitlines() if line]
    return [ProgramCase(name, re.sub(r'^[-~#]|[][\\,"*]', r"\\\g<0>", name)) for name in names]


def _doctest_cases(listing: str) -> list[ProgramCase]:
    parts = re.split(r"^={79}\n", listing, flags=re.MULTILINE)
    names = dict.fromkeys(parts[1].splitlines() if len(parts) > 2 else [])
    return [ProgramCase(name, re.sub(r"[\\,]", r"\\\g<0>", name)) for name in names]


_CATCH_SUMMARY = (
    rb"(?:All tests passed\S* \(\d+ assertions? in|test cases: +\d+ \|) +(\d+) (?:test c|pass)"
)

#: A program may use GoogleMock under another framework, so GoogleTest comes last.
_ALL = [
    Dialect(
        "Catch2 2", b"--list-test-names-only", "", ",", _CATCH_SUMMARY,
        ("--list-test-names-only",), _catch_cases,
    ),
    Dialect(
        "Catch2 3", b"N5Catch", "", ",", _CATCH_SUMMARY,
        ("--list-tests", "--verbosity", "quiet"), _catch_cases, skip_code=4,
        own_order=("--order", "decl"),
    ),
    Dialect(
        "doctest", b"N7doctest6detail", "--test-case=", ",", rb"test cases: +\d+ \| +(\d+) passed",
        ("--list-test-cases",), _doctest_cases,
    ),
    Dialect(
        "GoogleTest", b"N7testing8internal", "--gtest_filter=", ":", rb"\[  PASSED  \] \S*?(\d+) test",
        ("--gtest_list_tests",), _googletest_cases, skip_patterns=(r"\[  SKIPPED \]",),
    ),
]  # fmt: skip
DIALECTS = {dialect.name: dialect for dialect in _ALL}


@cache
def dialect_of(program: str) -> Dialect | None:
    import mmap

    try:
        with (
            open(program, "rb") as file,
            mmap.mmap(file.fileno(), 0, access=mmap.ACCESS_READ) as data,
        ):
            if data[:4] != b"\x7fELF":
                return None
            return next((each for each in _ALL if data.find(each.marker) >= 0), None)
    except (OSError, ValueError):  # It is missing, or empty.
        return None
