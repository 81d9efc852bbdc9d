"""Finds out which tests give the same result in a shared process as in one of their own."""

import os
from dataclasses import replace

from burnish.order.runner import Run, Runner
from burnish.order.suite import Suite
from burnish.order.suitefile import Entry, SuiteFile
from burnish.process.launcher import clean_environment
from burnish.subjects.suites.case import MAX_STREAM_BYTES, content

NEEDS_SHELL = "needs a shell"
UNSTEADY = "gives a different result each time"
_ONLY_IN_PROCESS = "reaches a limit in-process"
#: Further runs of a test that is kept apart, to see whether its result is steady.
_REPEATS = 2


def unchecked(suite: Suite, program_name: str) -> SuiteFile:
    """The suite with no expectations, and nothing known of how its tests behave."""
    # The runner hands on the search paths of wherever it is run.
    fixed = {name: value for name, value in clean_environment().items() if "PATH" not in name}
    return SuiteFile(
        name=suite.name,
        folder=str(suite.folder),
        environment=[f"{name}={value}" for name, value in (fixed | suite.subject.env).items()],
        inputs=[os.path.relpath(path, suite.folder) for path in suite.inputs()],
        timeout=suite.timeout,
        memory_limit=int(suite.subject.memory_limit),
        output_limit=int(min(suite.subject.output_limit, MAX_STREAM_BYTES)),
        entries=[
            Entry(
                id=case.id,
                argv=(program_name, *case.args),
                stdin=content(case.stdin),
                merges_stderr=case.merges_stderr,
                script=case.script,
                why_alone=NEEDS_SHELL if case.script else "",
            )
            for case in suite.cases()
        ],
    )


def checked(runner: Runner, suite: SuiteFile, jobs: int = 1) -> SuiteFile:
    """The suite, expecting what real processes did, and with every doubtful test kept apart."""
    # In-process first: that cannot harm any file, and it shows which tests might.
    entries = list(map(_probed, suite.entries, runner.record(suite, "in-process", jobs)))
    entries = list(map(_recorded, entries, runner.record(suite.holding(entries), "process", jobs)))
    # Both ways round, so that each test follows two different ones.
    for _ in ("backwards", "forwards"):
        entries.reverse()
        entries = list(map(_compared, entries, runner.record(suite.holding(entries), "in-process")))

    apart = [i for i, entry in enumerate(entries) if entry.why_alone and entry.ends]
    for _ in range(_REPEATS if apart else 0):
        runs = runner.record(suite.holding(entries[i] for i in apart), "process", jobs)
        for index, run in zip(apart, runs, strict=True):
            entries[index] = _repeated(entries[index], run)
    return suite.holding(entries)


def _probed(entry: Entry, run: Run) -> Entry:
    return replace(
        entry,
        why_alone=entry.why_alone or run.why,
        reads_only=run.passed,
        calls_kernel=run.called_kernel,
    )


def _recorded(entry: Entry, run: Run) -> Entry:
    if run.stopped:
        return replace(entry, why_alone=run.why, reads_only=False)
    why = entry.why_alone if entry.ends else _ONLY_IN_PROCESS
    return replace(entry, stdout=run.stdout, status=run.status, why_alone=why)


def _compared(entry: Entry, run: Run) -> Entry:
    if entry.why_alone or run.passed:
        return entry
    apart = replace(entry, why_alone=run.why, reads_only=False)
    return apart if apart.ends else replace(apart, why_alone=_ONLY_IN_PROCESS)


def _repeated(entry: Entry, run: Run) -> Entry:
    """What varies from run to run cannot be expected."""
    if run.passed or run.stopped:
        return entry
    return replace(
        entry,
        why_alone=UNSTEADY,
        stdout=entry.stdout if run.stdout == entry.stdout else None,
        status=entry.status if run.status == entry.status else None,
    )
