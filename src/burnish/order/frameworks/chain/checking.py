"""Finds the tests, and runs and traces each in a process of its own."""

from collections import Counter

import numpy as np

from burnish.errors import BurnishError
from burnish.order.frameworks import describe
from burnish.order.frameworks.chain.experiment import BuildExperiment
from burnish.order.frameworks.chain.inputs import CheckedInputs
from burnish.order.frameworks.dialects import dialect_of
from burnish.order.frameworks.knowledge import Knowledge, open_suite
from burnish.order.frameworks.running import Listener, Run
from burnish.order.frameworks.suite import NamedTest, Verdict
from burnish.order.traces.sets import Traces
from burnish.records import Record


class Listed(Record):
    ids: list[str]
    names: list[str]
    #: How many tests each framework has. The rest run as they are.
    frameworks: dict[str, int]


class Checked(Record):
    """Each list is in the order of `Listed`."""

    verdicts: list[Verdict]
    reasons: list[str]
    dependence: list[str]
    #: Paths that tests were kept from changing.
    stopped: list[str]


class _Stops(Listener):
    def __init__(self) -> None:
        self.paths: set[str] = set()

    def stopped(self, path: str) -> None:
        self.paths.add(path)


def discover(experiment: BuildExperiment) -> Listed:
    with open_suite(experiment.target) as suite:
        tests = suite.listed
    dialects = filter(None, (dialect_of(test.command[0]) for test in tests if test.command))
    return Listed(
        ids=[test.id for test in tests],
        names=[test.name for test in tests],
        frameworks=Counter(dialect.name for dialect in dialects),
    )


def same_tests(suite: Knowledge, experiment: BuildExperiment) -> list[NamedTest]:
    if [test.id for test in suite.listed] != Listed.load(experiment.listed).ids:
        raise BurnishError(f"order.{experiment.name}: the tests changed during the run; run again")
    return suite.listed


def check(experiment: BuildExperiment, cores: int) -> Checked:
    """What `burnish test` already knows of a test is used, and what is learnt here is kept for it."""
    stops = _Stops()
    with open_suite(experiment.target) as suite:
        tests = same_tests(suite, experiment)
        by_id = Run(suite, cores, stops).of(tests)
        _traces(suite, tests).save(experiment.traces)
        CheckedInputs.of(suite).save(experiment.inputs)
        results = [by_id[test.id] for test in tests]
        return Checked(
            verdicts=[result.verdict for result in results],
            reasons=[result.reason for result in results],
            dependence=describe.dependence(suite, by_id.keys()),
            stopped=sorted(stops.paths),
        )


def _traces(suite: Knowledge, tests: list[NamedTest]) -> Traces:
    """Functions take the place of the paper's blocks, since nothing is built again to find those."""
    ran = {name: seen.functions for name, seen in suite.history.footprints()}
    digests = [np.frombuffer(ran.get(test.id, b""), np.uint64) for test in tests]
    columns = np.unique(np.concatenate(digests))
    return Traces.from_sets([np.searchsorted(columns, each) for each in digests])
