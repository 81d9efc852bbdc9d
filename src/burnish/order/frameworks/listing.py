"""Asks CTest, or a test program, which tests there are."""

import json
import os
import re
import shutil
import time
from collections import Counter
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from typing import Any

from burnish.errors import BurnishError, tail
from burnish.order.frameworks.basics import contents, quick_digest
from burnish.order.frameworks.dialects import dialect_of
from burnish.order.frameworks.discovery import ctest_log, is_whole_program, setting
from burnish.order.frameworks.fingerprints import CONTENTS, PRESENCE, VARIABLE, Fingerprints
from burnish.order.frameworks.footprints import footprint
from burnish.order.frameworks.process import Ending, Launch, Level, Watched
from burnish.order.frameworks.properties import environment, inherited_environment
from burnish.order.frameworks.suite import NamedTest, Rules

_LISTING_TIMEOUT_S = 600
_FIELDS = {
    "WORKING_DIRECTORY": "folder",
    "ENVIRONMENT": "environment",
    "ENVIRONMENT_MODIFICATION": "environment_changes",
    "TIMEOUT": "timeout",
    "WILL_FAIL": "will_fail",
    "PASS_REGULAR_EXPRESSION": "pass_patterns",
    "FAIL_REGULAR_EXPRESSION": "fail_patterns",
    "SKIP_REGULAR_EXPRESSION": "skip_patterns",
    "SKIP_RETURN_CODE": "skip_code",
    "DISABLED": "is_disabled",
    "REQUIRED_FILES": "required_files",
    "DEPENDS": "depends",
    "FIXTURES_REQUIRED": "requires",
    "FIXTURES_SETUP": "sets_up",
    "FIXTURES_CLEANUP": "cleans_up",
    "RESOURCE_LOCK": "locks",
    "RUN_SERIAL": "is_serial",
    "PROCESSORS": "processors",
    "COST": "cost",
}

#: A test before it has an id: its name, command and rules.
_Found = tuple[str, list[str], Rules]


class Listing:
    def __init__(self, launch: Launch, fingerprints: Fingerprints) -> None:
        self._launch, self._target, self._fingerprints = launch, launch.target, fingerprints
        #: All that the list was made from.
        self.inputs: dict[str, str] = {}

    def tests(self) -> list[NamedTest]:
        if not self._target.is_folder:
            found = self._cases([self._target.path], Rules(os.getcwd()))
        else:
            found = self._from_ctest()
            found = list(self._split(found)) if self._target.by_case else found
        distinct = {
            rules: (rules, quick_digest(rules)) for rules in {rules for _, _, rules in found}
        }
        tests, repeats = [], Counter[str]()
        for name, command, own in found:
            rules, rules_digest = distinct[own]  # Equal rules become one object.
            key = quick_digest(name, command, rules_digest)
            repeats[key] += 1
            tests.append(NamedTest(f"{key}{repeats[key]}", name, command, rules))
        return tests

    def _run(self, command: list[str], rules: Rules) -> tuple[Ending, dict[str, str]]:
        variables, started = environment(rules, inherited_environment()), time.time_ns()
        with Watched(self._launch, command, rules.folder, variables, Level.FILES) as process:
            ending = process.wait(Rules("", timeout=_LISTING_TIMEOUT_S))
        return ending, footprint(ending.accesses, self._fingerprints, started, variables=()).inputs

    def _from_ctest(self) -> list[_Found]:
        target = self._target
        own = setting(f"{target.root}/CMakeCache.txt", "CMAKE_CTEST_COMMAND:INTERNAL=")
        ctest = (own and shutil.which(own)) or shutil.which("ctest")
        if not ctest:
            raise BurnishError("ctest is not on the PATH; install CMake 3.14 or later")
        choice = ["-C", target.configuration] if target.configuration else []
        with _kept(ctest_log(target)):
            ending, inputs = self._run([ctest, "--show-only=json-v1", *choice], Rules(target.path))
        text = ending.output.decode(errors="surrogateescape")
        start = re.search(r"^\{$", text, re.MULTILINE)
        if ending.status != 0 or not start:
            raise BurnishError(f"ctest cannot list the tests of {target.path}:\n{tail(text)}")
        listed = json.JSONDecoder().raw_decode(text, start.start())[0]["tests"]
        programs = {test.get("command", [""])[0] for test in listed}
        # PATH differs from one shell to the next, and matters only if a program is looked for there.
        if all(program.startswith(f"{target.root}/") for program in programs):
            del inputs[VARIABLE + "PATH"]
        self._depend_on(inputs, programs)
        timeout = setting(f"{target.path}/DartConfiguration.tcl", "TimeOut:") or ""
        default = {"folder": target.path, "timeout": int(timeout) if timeout.isdigit() else 0}
        return [
            (test["name"], test.get("command", []), _rules(default | _fields(test)))
            for test in listed
        ]

    def _depend_on(self, inputs: dict[str, str], programs: set[str]) -> None:
        """CTest looks at each program only to find it, unless a script lists a program's cases."""
        scripts = [key[1:] for key in inputs if key[0] == CONTENTS and key.endswith(".cmake")]
        asks = re.compile(rb"IS_NEWER_THAN|execute_process|discover_tests_impl", re.IGNORECASE)
        if not any(asks.search(contents(script)) for script in scripts):
            for program in map(os.path.realpath, programs):
                if inputs.pop(CONTENTS + program, None):
                    inputs[PRESENCE + program] = self._fingerprints.of(PRESENCE + program)
        logs = f"{self._target.path}/Testing"
        self.inputs |= {key: seen for key, seen in inputs.items() if not key.startswith(logs, 1)}

    def _split(self, found: list[_Found]) -> Iterator[_Found]:
        awaited = {name for _, _, rules in found for name in rules.depends}
        for name, command, rules in found:
            is_plain = not (
                rules.will_fail or rules.pass_patterns or rules.sets_up or rules.cleans_up
            )
            cases = (
                is_plain
                and name not in awaited
                and is_whole_program(command)
                and self._cases(command, rules)
            )
            yield from (
                [(f"{name}/{case}", *rest) for case, *rest in cases]
                if cases
                else [(name, command, rules)]
            )  # type: ignore[misc]

    def _cases(self, command: list[str], rules: Rules) -> list[_Found]:
        dialect = dialect_of(command[0])
        assert dialect
        ending, inputs = self._run([*command, *dialect.list_arguments], rules)
        self.inputs |= inputs
        text = ending.output.decode(errors="surrogateescape")
        cases = dialect.read_list(text)
        # Catch2 2 exits with the number of cases.
        if ending.status not in (0, min(len(cases), 255) << 8):
            raise BurnishError(f"{command[0]} cannot list its cases:\n{tail(text)}")
        return [
            (
                case.name,
                [command[0], dialect.option + case.selector, *command[1:]],
                dialect.rules_for(case, rules),
            )
            for case in cases
        ]


def _fields(test: dict[str, Any]) -> dict[str, Any]:
    given = {each["name"]: each["value"] for each in test.get("properties", [])}
    fields = {field: given[name] for name, field in _FIELDS.items() if name in given}
    if later := given.get("TIMEOUT_AFTER_MATCH"):
        fields |= {"later_timeout": later["timeout"], "later_timeout_patterns": later["regex"]}
    return fields


def _rules(fields: dict[str, Any]) -> Rules:
    values: dict[str, Any] = {k: tuple(v) if isinstance(v, list) else v for k, v in fields.items()}
    return Rules(**values)


@contextmanager
def _kept(log: str) -> Iterator[None]:
    """To list the tests, CTest replaces the log of its last run with an empty one."""
    spare = f"{log}.kept"
    with suppress(OSError):
        os.rename(log, spare)
    try:
        yield
    finally:
        with suppress(OSError):
            os.unlink(log)
        with suppress(OSError):
            os.rename(spare, log)
