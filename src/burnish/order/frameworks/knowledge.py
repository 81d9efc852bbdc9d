"""All that is known of a suite: its tests, what each used, and which are in each other's way."""

from collections.abc import Iterable, Iterator
from contextlib import contextmanager

from burnish.errors import BurnishError
from burnish.order.frameworks.basics import identity
from burnish.order.frameworks.changes import Changes
from burnish.order.frameworks.contention import Contention, shared_paths
from burnish.order.frameworks.dependence import Dependence
from burnish.order.frameworks.dialects import dialect_of
from burnish.order.frameworks.discovery import ctest_log, remembered_tests
from burnish.order.frameworks.fingerprints import Fingerprints
from burnish.order.frameworks.footprints import Traced
from burnish.order.frameworks.history import NEW, History, Known, open_history
from burnish.order.frameworks.process import Launch, launching
from burnish.order.frameworks.properties import Ties, inherited_environment
from burnish.order.frameworks.sharing import can_share
from burnish.order.frameworks.suite import NamedTest, Result, Target, Verdict
from burnish.order.frameworks.tables import Tables


class Knowledge:
    def __init__(self, launch: Launch, history: History) -> None:
        """Brings what earlier runs left up to date with the build as it is now."""
        self.launch, self.history, target = launch, history, launch.target
        self.environment = inherited_environment()
        self._stamps = history.note("stamps", {})
        self.fingerprints = Fingerprints(self._stamps, self.environment)
        self.tables = Tables(f"{target.state}/tables", target.root, self.fingerprints)
        #: As CTest lists them.
        self.listed = remembered_tests(launch, self.fingerprints, history)
        if not self.listed:
            hint = "; with several configurations, name one with -C" * target.is_folder
            raise BurnishError(f"{target.path} has no tests{hint}")
        self._notice_ctest()
        self.ties = Ties(self.listed)
        #: By id, in the order of `ctest` with one job.
        self.tests = {test.id: test for test in self.ties.serial_order(self.listed)}
        self.contention = Contention(history.note("shared", {}), list(self.tests.values()))
        self.dependence = Dependence(history, self.tests)
        #: The ids of tests, in the order that `burnish order` chose.
        self.order: list[str] = history.note("order", [])
        #: By program; see `sharing.batches`.
        self.paces: dict[str, float] = history.note("paces", {})
        self.changes = Changes(history, self.fingerprints, self.tables)
        self.changes.cast_doubts()
        self._startups: set[str] = set()
        self._has_new_footprints = False

    def _notice_ctest(self) -> None:
        """Whether CTest itself has run the tests since Burnish last did."""
        target = self.launch.target
        run, last = identity(ctest_log(target)), self.history.note("ctest", (0, 0))
        if run and run != last:
            from burnish.order.frameworks.leftovers import adopt_leftovers

            self.history.set_note("ctest", run)
            adopt_leftovers(target, {test.rules.folder for test in self.listed}, since_ns=last[1])

    def save(self) -> None:
        self.update_contention()
        self.changes.save()
        self.dependence.save()
        if self.paces != self.history.note("paces", {}):
            self.history.set_note("paces", self.paces)
        if self.fingerprints.stamps != self._stamps:
            self.history.set_note("stamps", self.fingerprints.stamps)
        self.history.commit()
        self.tables.keep_only(self.changes.tables_in_use())

    def of(self, test: NamedTest) -> Known:
        return self.history.tests.get(test.id, NEW)

    def trusted(self, tests: Iterable[NamedTest]) -> list[NamedTest]:
        """Those that passed alone, wrote nothing, and have seen no change since."""
        known = self.history.tests
        return [
            test for test in tests if (last := known.get(test.id, NEW)).cases and not last.doubt
        ]

    def sharers(self, tests: Iterable[NamedTest]) -> list[NamedTest]:
        """Those that may share a process, in the chosen order."""
        alone = self.dependence.apart()
        alone.update(use.test for uses in self.contention.uses.values() for use in uses)
        sharers = [test for test in self.trusted(tests) if test.id not in alone]
        if places := {test: at for at, test in enumerate(self.order)}:
            sharers.sort(key=lambda test: places.get(test.id, len(places)))
        return sharers

    def learn(self, test: NamedTest, result: Result, traced: Traced | None = None) -> None:
        """From a run in which the test had a process to itself."""
        last, has_passed = self.of(test), result.verdict == Verdict.PASSED
        if has_passed:
            self.dependence.helpers.pop(test.id, None)
        known = last._replace(
            verdict=result.verdict, seconds=result.seconds, cases=last.cases * has_passed
        )
        if traced:
            known = self._with_footprint(test, known, traced)
            dialect = dialect_of(test.command[0]) if test.command else None
            if (
                has_passed
                and not known.writes
                and can_share(test)
                and dialect
                and dialect.selector(test.command)
            ):
                known = known._replace(dialect=dialect.name, cases=dialect.passes(result.output))
        self.history.update(test.id, known)

    def _with_footprint(self, test: NamedTest, known: Known, traced: Traced) -> Known:
        own, startup = traced.own, traced.startup
        self._has_new_footprints = True
        self.history.set_footprint(test.id, own)
        self.changes.expect([*own.inputs.items(), *traced.builds])
        known = Known(
            known.verdict, known.seconds, own.gap, writes=bool(own.outputs), forks=traced.was_forked
        )
        if not startup:
            return known
        if startup.id not in self._startups:
            self._startups.add(startup.id)
            self.history.set_footprint(startup.id, startup.footprint)
            self.changes.expect(startup.footprint.inputs.items())
        return known._replace(startup=startup.id, doubt=own.gap or startup.footprint.gap)

    def update_contention(self) -> None:
        if self._has_new_footprints:
            self._has_new_footprints, uses = False, shared_paths(self.history)
            self.history.set_note("shared", uses)
            self.contention = Contention(uses, list(self.tests.values()))


@contextmanager
def open_suite(target: Target) -> Iterator[Knowledge]:
    """What was learnt is kept even if a run is interrupted."""
    with open_history(target.state) as history, launching(target) as launch:
        knowledge = Knowledge(launch, history)
        try:
            yield knowledge
        except KeyboardInterrupt:
            knowledge.save()
            raise
        knowledge.save()
