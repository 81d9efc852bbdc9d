"""A suite's tests, CTest's rules for each, and what comes of running one."""

import os
from enum import StrEnum
from typing import NamedTuple

Words = tuple[str, ...]


class Rules(NamedTuple):
    """CTest's properties. Most tests of one program have the same."""

    folder: str
    environment: Words = ()
    environment_changes: Words = ()
    #: In seconds; 0 is no limit.
    timeout: float = 0
    #: Once the output matches one of the patterns, the test has `later_timeout` seconds more.
    later_timeout_patterns: Words = ()
    later_timeout: float = 0
    will_fail: bool = False
    pass_patterns: Words = ()
    fail_patterns: Words = ()
    skip_patterns: Words = ()
    skip_code: int = -1
    is_disabled: bool = False
    required_files: Words = ()
    #: Names of tests.
    depends: Words = ()
    #: Names of fixtures.
    requires: Words = ()
    sets_up: Words = ()
    cleans_up: Words = ()
    locks: Words = ()
    is_serial: bool = False
    processors: int = 1
    cost: float = 0


class NamedTest(NamedTuple):
    #: Changes with the command or the rules, so nothing known of an older test is believed of it.
    id: str
    name: str
    #: Empty if CTest cannot find the program.
    command: list[str]
    rules: Rules


class Target(NamedTuple):
    """What the user named, and where its tests may write."""

    #: A folder with a CTestTestfile.cmake, or a test program.
    path: str
    #: The top of the build. Programs and libraries under it are followed function by function.
    root: str
    state: str
    writable: list[str]
    configuration: str | None
    #: Whether a test that runs a whole program is split into the program's cases.
    by_case: bool

    @property
    def is_folder(self) -> bool:
        return os.path.isdir(self.path)


class Verdict(StrEnum):
    PASSED = "passed"
    FAILED = "failed"
    SKIPPED = "skipped"
    DISABLED = "disabled"
    #: It could not be started, which CTest counts as a failure.
    NOT_RUN = "not run"


FAILURES = (Verdict.FAILED, Verdict.NOT_RUN)


class Result(NamedTuple):
    verdict: Verdict
    reason: str = ""
    seconds: float = 0
    output: bytes = b""
    #: By the monotonic clock.
    started: float = 0
    is_shared: bool = False
