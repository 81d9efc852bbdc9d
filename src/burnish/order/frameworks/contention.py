"""Tests that meet in a file or a port. They run one at a time, in the order that `ctest` gives them."""

from collections import defaultdict
from collections.abc import Iterable, Iterator, Mapping, Sequence
from typing import NamedTuple

from burnish.order.frameworks.history import History
from burnish.order.frameworks.suite import FAILURES, NamedTest, Result


class Use(NamedTuple):
    test: str
    writes: bool
    #: Whether it goes by what it finds there, and not only by what it has put there itself.
    depends: bool


class Contention:
    def __init__(
        self, uses: Mapping[str, Iterable[Sequence[object]]], order: Sequence[NamedTest]
    ) -> None:
        places = {test.id: at for at, test in enumerate(order)} if uses else {}
        #: By path, in order.
        self.uses = {
            path: sorted(
                (Use._make(use) for use in users if use[0] in places),
                key=lambda use: places[use.test],
            )
            for path, users in uses.items()
        }

    def _pairs(self, among: Mapping[str, object]) -> Iterator[tuple[Use, Use]]:
        """Enough pairs of an earlier and a later use that all the rest follow from them."""
        for uses in self.uses.values():
            writer, readers = list[Use](), list[Use]()
            for use in uses:
                if use.test not in among:
                    continue
                yield from ((earlier, use) for earlier in writer + readers * use.writes)
                if use.writes:
                    writer, readers = [use], []
                else:
                    readers.append(use)

    def after(self, among: Mapping[str, object]) -> dict[str, list[str]]:
        earlier = defaultdict(list)
        for first, second in self._pairs(among):
            earlier[second.test].append(first.test)
        return earlier

    def suppliers(self) -> dict[str, list[str]]:
        """For a test, those before it that write what it goes by."""
        found = defaultdict[str, list[str]](list)
        for uses in self.uses.values():
            writers: list[str] = []
            for use in uses:
                if use.depends and writers:
                    found[use.test] += writers
                if use.writes:  # One that depends stands for those that it depends on.
                    writers = [use.test] if use.depends else [*writers, use.test]
        return found

    def disturbed(self, results: Mapping[str, Result]) -> set[str]:
        """Tests that must run again, since they met before that was known, and it may have mattered."""
        tests = set()
        for first, second in self._pairs(results):
            one, other = results[first.test], results[second.test]
            matters = one.verdict in FAILURES or other.verdict in FAILURES
            if other.started < one.started + one.seconds and (
                matters or (first.writes and second.depends)
            ):
                tests |= {first.test, second.test}
        groups = [{use.test for use in uses} & results.keys() for uses in self.uses.values()]
        while wider := [group for group in groups if group & tests and group - tests]:
            tests.update(*wider)
        return tests


def shared_paths(history: History) -> dict[str, list[tuple[str, bool, bool]]]:
    """Those that one test writes, that another uses, and that some test reads, with each `Use`."""
    if not any(known.writes for known in history.tests.values()):
        return {}
    footprints = dict(history.footprints(with_functions=False))
    written = {path for seen in footprints.values() for path in seen.outputs}
    inputs = {name: {key[1:] for key in seen.inputs} & written for name, seen in footprints.items()}
    uses, read = defaultdict(list), set()
    for test, known in history.tests.items():
        outputs = footprints[test].outputs if test in footprints else {}
        found = inputs.get(test, set()) | inputs.get(known.startup, set())
        read |= found | {path for path, is_read in outputs.items() if is_read}
        for path in found | outputs.keys():
            uses[path].append((test, path in outputs, path in found))
    return {path: uses[path] for path in sorted(read) if len(uses[path]) > 1}
