"""`burnish test`, once its command line has been read."""

import os
import time
from collections.abc import Sequence

from burnish.errors import BurnishError
from burnish.order.frameworks.console import Console
from burnish.order.frameworks.discovery import locate
from burnish.order.frameworks.knowledge import open_suite
from burnish.order.frameworks.running import Run
from burnish.order.frameworks.selection import choose, matching
from burnish.order.frameworks.suite import FAILURES


def run_tests(
    build: str,
    changed: bool = False,
    include: str | None = None,
    exclude: str | None = None,
    cases: bool = False,
    lists: bool = False,
    junit: str | None = None,
    cores: int | None = None,
    configuration: str | None = None,
    writable: Sequence[str] = (),
    state: str | None = None,
) -> int:
    """Returns the exit status."""
    started = time.monotonic()
    if junit and os.path.isdir(junit):
        raise BurnishError(f"--junit {junit}: that is a folder; name a file")
    target = locate(build, state, writable, configuration, cases)
    with open_suite(target) as suite:
        wanted = matching(suite.listed, include, exclude)
        if not wanted:
            raise BurnishError("-R and -E leave no test; --list shows their names")
        if lists:
            reasons = choose(suite, wanted, changed)
            for test in suite.listed:
                if test.id in reasons:
                    print(f"{test.name}\t{reasons[test.id]}" if changed else test.name)
            return 0
        console = Console(suite)
        cores = cores or len(os.sched_getaffinity(0))
        try:
            results = Run(suite, cores, console).of(wanted, changed)
        except KeyboardInterrupt:
            console.show_failures()
            raise
    seconds = time.monotonic() - started
    console.close(wanted, seconds)
    if junit:
        from burnish.order.frameworks.junit import write_junit

        write_junit(junit, os.path.basename(target.path), console.outcomes(), seconds)
    return int(any(result.verdict in FAILURES for result in results.values()))
