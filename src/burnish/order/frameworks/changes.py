"""Finds the tests that what has changed since they last ran can affect."""

import os
import sys
from collections.abc import Iterable, Set

from burnish.order.frameworks.basics import is_within
from burnish.order.frameworks.fingerprints import (
    FUNCTIONS,
    LISTING,
    MISSING,
    VARIABLE,
    Fingerprints,
)
from burnish.order.frameworks.footprints import Footprint
from burnish.order.frameworks.history import History
from burnish.order.frameworks.tables import Difference, Tables, demangled

_FEW = 16
#: A sentence with a gap, and the symbol that goes in it.
_Reason = tuple[str, bytes]


class Changes:
    """Keeps every fingerprint that some footprint holds, so that most runs need read no footprint."""

    def __init__(self, history: History, fingerprints: Fingerprints, tables: Tables) -> None:
        self._history, self._fingerprints, self._tables = history, fingerprints, tables
        self._expected: set[tuple[str, str]] = history.note("expected", set())
        self._saved = set(self._expected)

    def expect(self, inputs: Iterable[tuple[str, str]]) -> None:
        self._expected.update(inputs)

    def save(self) -> None:
        if self._expected != self._saved:
            self._history.set_note("expected", self._expected)
            self._history.drop_unused_footprints()

    def inputs(self) -> set[str]:
        """All that any test has been seen to use."""
        return {key for key, _ in self._expected}

    def tables_in_use(self) -> set[str]:
        return {fingerprint for key, fingerprint in self._expected if key[0] == FUNCTIONS}

    def cast_doubts(self) -> None:
        """Marks each test that used something which is now different."""
        now = {key: self._fingerprints.of(key) for key, _ in self._expected}
        outdated = {(key, old) for key, old in self._expected if now[key] != old}
        if not outdated:
            return
        builds = [
            (key[1:], self._tables.difference(old, key[1:]))
            for key, old in outdated
            if key[0] == FUNCTIONS
        ]
        footprints = dict(self._history.footprints(with_functions=bool(builds)))
        # What tests make and remove, as a fixture does, is missing between runs and no news.
        made = {path for seen in footprints.values() for path in seen.outputs}
        passing = {pair for pair in outdated if now[pair[0]] == MISSING and pair[0][1:] in made}
        changed = outdated - passing
        reasons = {
            name: reason
            for name, seen in footprints.items()
            if (reason := _by_code(seen, builds) or _by_files(seen, changed, now))
        }
        symbols = demangled({symbol for _, symbol in reasons.values() if symbol})
        for test, known in list(self._history.tests.items()):
            if not known.doubt and (reason := reasons.get(test) or reasons.get(known.startup)):
                sentence, symbol = reason
                doubt = sentence.replace("{}", symbols.get(symbol, "{}"), 1)
                self._history.update(
                    test, known._replace(doubt=doubt.encode(errors="replace").decode())
                )
        self._expected -= changed
        self.expect((FUNCTIONS + path, now[FUNCTIONS + path]) for path, found in builds if found)


def _by_code(seen: Footprint, builds: list[tuple[str, Difference | None]]) -> _Reason | None:
    for path, difference in builds:
        if path not in seen.traced:
            continue
        if not difference:
            return f"{shown(path)} has changed", b""
        if hit := _among(difference.functions.keys(), seen.functions):
            return "it runs {}, which has changed", min(
                map(difference.functions.__getitem__, hit)
            ).name
        if difference.common:
            return f"{{}} has changed in {shown(path)}, which all of it may use", difference.common
    return None


def _among(digests: Set[int], packed: bytes) -> Set[int]:
    """A usual edit changes a few functions, and to search for those is quicker than to unpack all."""
    if len(digests) > _FEW:
        return digests & set(memoryview(packed).cast("Q"))
    return {each for each in digests if each.to_bytes(8, sys.byteorder) in packed}


def _by_files(
    seen: Footprint, changed: set[tuple[str, str]], now: dict[str, str]
) -> _Reason | None:
    found = changed & seen.inputs.items()
    if not found:
        return None
    key, old = max(found)
    name = key if key[0] == VARIABLE else shown(key[1:])
    if key[0] == LISTING and MISSING not in (old, now[key]):
        return f"it lists {name}, whose entries have changed", b""
    news = "has appeared" if old == MISSING else "is gone" if now[key] == MISSING else "has changed"
    return f"it uses {name}, which {news}", b""


def shown(path: str) -> str:
    return os.path.relpath(path) if is_within(path, os.getcwd()) else path
