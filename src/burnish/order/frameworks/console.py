"""What `burnish test` shows while it runs, and at the end."""

import os
import sys
import threading
import time
from collections import Counter, defaultdict
from collections.abc import Mapping, Sequence
from contextlib import suppress

from burnish.errors import BurnishError
from burnish.order.frameworks import describe
from burnish.order.frameworks.describe import counted
from burnish.order.frameworks.discovery import is_whole_program
from burnish.order.frameworks.knowledge import Knowledge
from burnish.order.frameworks.running import Listener, Results
from burnish.order.frameworks.suite import FAILURES, NamedTest, Result

_MOST_LINES = 200
_MOST_NAMES = 20
_REDRAW_S = 0.1
#: A program that takes this long as a single test is worth splitting.
_LONG_S = 0.5


class Console(Listener):
    def __init__(self, suite: Knowledge) -> None:
        self._suite, self._is_terminal = suite, sys.stdout.isatty()
        self._chosen, self._failed, self._shown = set[str](), set[str](), set[str]()
        self._results: Results = {}
        self._stopped: set[str] = set()
        self._drawn = 0.0
        self._lock = threading.Lock()

    def say(self, text: str) -> None:
        with self._lock:
            print("\r\x1b[K" * self._is_terminal + text, flush=True)

    def chosen(self, reasons: Mapping[str, str]) -> None:
        self._chosen.update(reasons)
        groups = defaultdict(list)
        for test, reason in reasons.items():
            if reason:
                groups[reason].append(self._suite.tests[test].name)
        for reason, names in groups.items():
            self.say(f"Chosen because {reason}: {describe.some(names, _MOST_NAMES)}")

    def stopped(self, path: str) -> None:
        if path not in self._stopped:
            self._stopped.add(path)
            self.say(describe.stopped(path))

    def ended(self, tests: Sequence[NamedTest], result: Result, is_final: bool) -> None:
        self._results.update(dict.fromkeys((test.id for test in tests), result))
        for test in tests if result.verdict in FAILURES or self._failed else []:
            if result.verdict not in FAILURES:
                self._failed.discard(test.id)
                continue
            self._failed.add(test.id)
            if is_final:
                self._show(test, result)
        if self._is_terminal and time.monotonic() - self._drawn > _REDRAW_S:
            self._drawn = time.monotonic()
            failed = f", {len(self._failed):,} failed" * bool(self._failed)
            line = f"{len(self._results):,} of {len(self._chosen):,}{failed}  {tests[-1].name}"
            width = os.get_terminal_size().columns or 80
            with self._lock:
                print(f"\r\x1b[K{line[: width - 1]}", end="", flush=True)

    def _show(self, test: NamedTest, result: Result) -> None:
        if test.id in self._shown:
            return
        self._shown.add(test.id)
        lines = result.output.decode(errors="backslashreplace").splitlines()
        if (extra := len(lines) - _MOST_LINES) > 1:
            lines[_MOST_LINES // 2 : -_MOST_LINES // 2] = [f"[{extra:,} lines left out]"]
        with suppress(BurnishError):  # A faulty environment is the reason already.
            lines += [f"To repeat it: {describe.repeating(test)}"] * bool(test.command)
        heading = f"{result.verdict.upper()} {test.name}: {result.reason}"
        self.say("\n    ".join([heading, *lines]) + "\n")

    def outcomes(self) -> list[tuple[NamedTest, Result]]:
        return [
            (test, self._results[test.id])
            for test in self._suite.listed
            if test.id in self._results
        ]

    def show_failures(self) -> list[NamedTest]:
        """Shows those that have been held back, and returns all."""
        failures = [test for test in self._suite.listed if test.id in self._failed]
        for test in failures:
            self._show(test, self._results[test.id])
        return failures

    def close(self, wanted: Sequence[NamedTest], seconds: float) -> None:
        suite, results, failures = self._suite, self.outcomes(), self.show_failures()
        if lines := describe.dependence(suite, self._results.keys()):
            self.say("\n    ".join(["Tests that depend on each other:", *lines]))
        long = [
            test.name
            for test, result in results
            if result.seconds > _LONG_S and is_whole_program(test.command)
        ]
        if long and not suite.launch.target.by_case:
            self.say(f"CTest runs a whole program as {describe.some(long)}; --cases splits it up.")
        if failures:
            self.say("\n    ".join(["Failed:", *(test.name for test in failures)]))
        if any(not test.command for test in failures):
            self.say("A program is missing. `burnish test` builds nothing; has your build made it?")
        left_out = sum(
            test.id not in self._results and not test.rules.is_disabled for test in wanted
        )
        unaffected = f"; {counted(left_out, 'test')} unaffected" * bool(left_out)
        tally = describe.tally(Counter(result.verdict for _, result in results)) or "Nothing to run"
        if left_out and not results:
            self.say("Nothing that a test uses has changed. An edit counts once you have built it.")
        self.say(f"{tally}{unaffected} ({seconds:.2f} s)")
