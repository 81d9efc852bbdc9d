"""What CTest's properties mean: a test's environment, its verdict, and what must run before it."""

import os
import re
import signal
from collections import defaultdict
from collections.abc import Iterable, Sequence
from functools import cache

from burnish.errors import BurnishError
from burnish.order.frameworks.basics import contents
from burnish.order.frameworks.suite import NamedTest, Rules, Verdict, Words

_TOKEN = r"(?s)\[(\^?)(\]?[^]]*)\]|\\(.)|(.)"


@cache
def pattern(text: str) -> re.Pattern[bytes]:
    """CMake's regular expressions have no braces or `\\d`, and a backslash in brackets is itself."""

    def translated(token: re.Match[str]) -> str:
        negation, members, escaped, plain = token.groups()
        if members is not None:
            return f"[{negation}{'-'.join(map(re.escape, members.split('-')))}]"
        if escaped or plain in "{}":
            return re.escape(escaped or plain)
        return r"\Z" if plain == "$" else plain

    try:
        return re.compile(os.fsencode(re.sub(_TOKEN, translated, text)), re.DOTALL)
    except re.error as error:
        raise BurnishError(f"'{text}' is not a regular expression: {error.msg}") from None


def first_match(patterns: Words, output: bytes) -> str | None:
    """CTest reads output by lines, ends each with a newline, and searches up to the first zero."""
    if not patterns:
        return None
    text = output.replace(b"\r\n", b"\n") + b"\n" * (output[-1:] not in b"\n")
    text = text.partition(b"\0")[0]
    for each in patterns:
        try:
            if pattern(each).search(text):
                return each
        except BurnishError:  # To CTest, a faulty pattern matches nothing.
            continue
    return None


def judge(rules: Rules, status: int | None, output: bytes) -> tuple[Verdict, str]:
    """The verdict and its reason, from a wait status, which is None after a timeout."""
    if status is None:
        return Verdict.FAILED, "timed out"
    if os.WIFSIGNALED(status):
        return Verdict.FAILED, f"killed: {signal.strsignal(os.WTERMSIG(status))}"
    code = os.WEXITSTATUS(status)
    if (skip := first_match(rules.skip_patterns, output)) is not None:
        return Verdict.SKIPPED, f"its output matches {skip}"
    if code == rules.skip_code:
        return Verdict.SKIPPED, f"exit status {code}"
    if (error := first_match(rules.fail_patterns, output)) is not None:
        fault = f"its output matches {error}"
    elif rules.pass_patterns:
        is_found = first_match(rules.pass_patterns, output) is not None
        fault = "" if is_found else f"its output does not match {' or '.join(rules.pass_patterns)}"
    else:
        fault = f"exit status {code}" if code else ""
    if bool(fault) == rules.will_fail:
        return Verdict.PASSED, ""
    return Verdict.FAILED, fault or "it succeeded, but WILL_FAIL is set"


def inherited_environment() -> dict[str, str]:
    """This process's, as its caller gave it."""
    variables = dict(os.environ)
    if b"\0LC_CTYPE=" not in b"\0" + contents("/proc/self/environ"):
        variables.pop("LC_CTYPE", None)  # Python sets it when the locale is C.
    return variables


def environment(rules: Rules, inherited: dict[str, str]) -> dict[str, str]:
    base = inherited | {"CTEST_INTERACTIVE_DEBUG_MODE": "1"}
    for entry in rules.environment:
        name, has_value, value = entry.partition("=")
        if has_value:
            base[name] = value
        else:
            base.pop(name, None)
    variables = dict(base)
    for entry in rules.environment_changes:
        name, _, change = entry.partition("=")
        operation, has_colon, value = change.partition(":")
        kind, _, end = operation.rpartition("_")
        joiner = {"string": "", "path_list": ":", "cmake_list": ";"}.get(kind)
        old = variables.pop(name, "")
        if has_colon and joiner is not None and end in ("append", "prepend"):
            parts = [old, value] if end == "append" else [value, old]
            variables[name] = joiner.join(parts) if old else value
        elif not has_colon or operation not in ("set", "unset", "reset"):
            raise BurnishError(f"ENVIRONMENT_MODIFICATION has no such change as '{entry}'")
        elif operation == "set" or (operation == "reset" and name in base):
            variables[name] = value if operation == "set" else base[name]
    return variables


class Ties:
    """What DEPENDS and fixtures say of a suite's tests, by their ids."""

    def __init__(self, tests: Sequence[NamedTest]) -> None:
        #: What must have ended before a test starts, if it is run at all.
        self.after: dict[str, list[str]] = {}
        #: What must have passed, and what must be run with it whether or not it was asked for.
        self.setups: dict[str, list[str]] = {}
        self.fixtures: dict[str, list[str]] = {}
        tied = [
            test
            for test in tests
            if (rules := test.rules).depends or rules.requires or rules.sets_up or rules.cleans_up
        ]
        if not tied:
            return
        named = _grouped((test.name, test.id) for test in tests)
        users, setups, cleanups = (
            _grouped((name, test.id) for test in tied for name in getattr(test.rules, field))
            for field in ["requires", "sets_up", "cleans_up"]
        )
        for test in tied:
            rules = test.rules
            self.setups[test.id] = [each for name in rules.requires for each in setups[name]]
            closing = [each for name in rules.requires for each in cleanups[name]]
            self.fixtures[test.id] = self.setups[test.id] + closing
            after = [each for name in rules.depends for each in named[name]]
            after += [each for name in rules.cleans_up for each in users[name] + setups[name]]
            self.after[test.id] = [each for each in after + self.setups[test.id] if each != test.id]

    def serial_order(self, tests: Sequence[NamedTest]) -> list[NamedTest]:
        """The order of `ctest` with one job: by COST, and each test after those that it waits for."""
        by_cost = sorted(tests, key=lambda test: -test.rules.cost)
        if not self.after:
            return by_cost
        by_id = {test.id: test for test in tests}
        placed: dict[str, NamedTest] = {}
        for first in by_cost:
            path = {first.id: iter(self.after.get(first.id, []))}
            while path:
                last = next(reversed(path))
                earlier = next((each for each in path[last] if each not in placed), None)
                if earlier in path:
                    names = " → ".join(by_id[each].name for each in [*path, earlier])
                    raise BurnishError(f"these tests wait for each other: {names}")
                if earlier:
                    path[earlier] = iter(self.after.get(earlier, []))
                else:
                    placed[path.popitem()[0]] = by_id[last]
        return list(placed.values())


def _grouped(pairs: Iterable[tuple[str, str]]) -> defaultdict[str, list[str]]:
    groups = defaultdict(list)
    for key, value in pairs:
        groups[key].append(value)
    return groups
