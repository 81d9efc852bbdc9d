"""One run of a suite."""

import os
import threading
from collections import Counter
from collections.abc import Sequence
from contextlib import ExitStack, closing
from functools import partial

from burnish.order.frameworks.knowledge import Knowledge
from burnish.order.frameworks.scheduler import Job, Scheduler
from burnish.order.frameworks.selection import Reasons, choose
from burnish.order.frameworks.sharing import Together, batches
from burnish.order.frameworks.suite import FAILURES, NamedTest, Result, Verdict
from burnish.order.frameworks.worker import Means, Worker

#: By a test's id.
Results = dict[str, Result]

#: A test that fails early may show only some of its files, so one repeat is not always enough.
_MOST_REPEATS = 3


class Listener:
    """Hears how a run is going, and does nothing about it."""

    def chosen(self, reasons: Reasons) -> None:
        """These tests are about to run."""

    def ended(self, tests: Sequence[NamedTest], result: Result, is_final: bool) -> None:
        """A failure that is not final may be overturned when the tests are run in order."""

    def stopped(self, path: str) -> None:
        """A test was kept from writing there."""


def plan(
    suite: Knowledge, tests: Sequence[NamedTest], cores: int, shares: bool = True
) -> list[Job]:
    """Last time's failures, then new tests in CTest's order, then the rest, longest first."""
    failed, new, rest = range(3)
    known, sharers = suite.history.tests, suite.sharers(tests) if shares else []
    ranked = [
        ((rest, -seconds), job) for seconds, job in batches(sharers, known, suite.paces, cores)
    ]
    shared = {test.id for test in sharers}
    for test in (test for test in tests if test.id not in shared):
        last = suite.of(test)
        group = new if test.id not in known else failed if last.verdict in FAILURES else rest
        ranked.append(((group, -last.seconds), [test]))
    return [job for _, job in sorted(ranked, key=lambda pair: pair[0])]


class Run:
    def __init__(
        self, suite: Knowledge, cores: int, listener: Listener, shares: bool = True
    ) -> None:
        self._suite, self._listener, self._shares = suite, listener, shares
        counts = Counter(test.command[0] for test in suite.listed if test.command)
        means = Means(
            suite.launch,
            suite.tables,
            suite.fingerprints,
            suite.environment,
            counts,
            {},
            listener.stopped,
        )
        self._workers = [Worker(means) for _ in range(cores)]
        self._lock = threading.Lock()
        self._results: Results = {}
        self._traced: set[str] = set()
        #: Jobs whose shared process failed.
        self._spoilt: list[Job] = []
        self._has_written = False

    def of(self, wanted: Sequence[NamedTest], only_changed: bool = False) -> Results:
        with ExitStack() as stack:
            for worker in self._workers:
                stack.enter_context(closing(worker))
            chosen = choose(self._suite, wanted, only_changed)
            while chosen:
                self._listener.chosen(chosen)
                self._run_undisturbed(chosen)
                chosen = self._reached_by_writes(wanted) if only_changed else {}
            if self._shares:
                self._name_dependence(is_thorough=not only_changed)
        return self._results

    def _reached_by_writes(self, wanted: Sequence[NamedTest]) -> Reasons:
        """An edit can make one test write a file that another, which was left out, reads."""
        if not self._has_written:
            return {}
        self._has_written = False
        self._suite.changes.cast_doubts()
        left_out = [test for test in wanted if test.id not in self._results]
        return choose(self._suite, left_out, only_changed=True)

    def _run_undisturbed(self, chosen: Reasons) -> None:
        """Tests that turn out to have been in each other's way are run again, one at a time."""
        suite = self._suite
        for _ in range(1 + _MOST_REPEATS):
            after = suite.contention.after(chosen)
            for test_id, earlier in suite.ties.after.items():
                after[test_id] = [*after.get(test_id, []), *earlier]
            tests, cores = (
                [test for test in suite.tests.values() if test.id in chosen],
                len(self._workers),
            )
            Scheduler(plan(suite, tests, cores, self._shares), after, cores).run(
                [partial(self._run_job, worker) for worker in self._workers],
                stop=lambda: os.write(suite.launch.stopper, b"!"),
            )
            suite.update_contention()
            disturbed = suite.contention.disturbed({test: self._results[test] for test in chosen})
            if not disturbed:
                return
            chosen = choose(suite, [suite.tests[test] for test in disturbed])

    def _run_job(self, worker: Worker, job: Job) -> None:
        suite, first = self._suite, job[0]
        setups = suite.ties.setups.get(first.id, [])
        unmet = [
            each for each in setups if each != first.id and self._results[each].verdict in FAILURES
        ]
        if first.rules.is_disabled:
            self._finish(job, Result(Verdict.DISABLED))
        elif unmet:
            result = Result(Verdict.NOT_RUN, f"its fixture {suite.tests[unmet[0]].name} failed")
            with self._lock:
                for test in job:
                    suite.learn(test, result)
            self._finish(job, result)
        elif len(job) == 1:
            self._run_alone(worker, first)
        elif seconds := self._run_shared(worker, job):
            alone = sum(suite.history.tests[test.id].seconds for test in job)
            # A run that has learnt nothing new need write nothing.
            if not 0.8 < suite.paces.get(first.command[0], 0) * alone / seconds < 1.25:
                suite.paces[first.command[0]] = seconds / alone
        else:
            self._spoilt.append(job)

    def _run_shared(self, worker: Worker, job: Job) -> float | None:
        """The seconds that it took, if all passed in one process."""
        if len(job) == 1:
            self._run_alone(worker, job[0])
        elif result := Together(worker, job[0], self._suite.history.tests).passes(job):
            self._finish(
                job, result._replace(seconds=result.seconds / len(job), output=b"", is_shared=True)
            )
            return result.seconds
        else:
            self._run_shared(worker, job[: len(job) // 2])
            self._run_shared(worker, job[len(job) // 2 :])
        return None

    def _run_alone(self, worker: Worker, test: NamedTest) -> None:
        suite, command = self._suite, test.command
        if not command and suite.ties.after.get(test.id):  # An earlier test may have built it.
            from burnish.order.frameworks.listing import Listing

            listed = Listing(suite.launch, suite.fingerprints).tests()
            command = next((each.command for each in listed if each.name == test.name), [])
        last = suite.of(test)
        result, traced, has_written = worker.run(
            command,
            test.rules,
            traces=bool(last.doubt) or last.verdict in FAILURES,
            forks=last.forks,
        )
        with self._lock:
            suite.learn(test, result, traced)
            self._traced.update([test.id] * bool(traced))
            self._has_written |= has_written
        # A first failure may be owed to a test that was using the same files at the time.
        uses_files = traced and (traced.own.inputs or traced.own.outputs)
        self._finish([test], result, is_final=not uses_files or last.verdict == Verdict.FAILED)

    def _finish(self, job: Job, result: Result, is_final: bool = True) -> None:
        with self._lock:
            self._results.update(dict.fromkeys((test.id for test in job), result))
            self._listener.ended(job, result, is_final)

    def _name_dependence(self, is_thorough: bool) -> None:
        """To be thorough is to try newly traced tests together, and failed ones after others."""
        failed = {
            test for test, result in self._results.items() if result.verdict == Verdict.FAILED
        }
        if not (self._spoilt or (is_thorough and (self._traced or failed))):
            return
        suite, worker = self._suite, self._workers[0]
        # Fixtures have been cleaned up by now.
        tests = [
            test
            for test in suite.tests.values()
            if test.id in self._results and not test.rules.requires
        ]
        trusted = suite.trusted(tests)
        suite.dependence.review(worker, self._traced, {test.id for test in trusted})
        suspects = [suite.sharers(job) for job in self._spoilt if not job[0].rules.requires]
        if is_thorough:
            jobs = [
                job for _, job in batches(suite.sharers(tests), suite.history.tests, suite.paces, 1)
            ]
            suspects += [job for job in jobs if any(test.id in self._traced for test in job)]
        suite.dependence.find_clashes(worker, suspects)
        if is_thorough:
            harmless = [test for test in tests if test.id in failed and not suite.of(test).writes]
            suite.dependence.find_helpers(worker, harmless, trusted)
