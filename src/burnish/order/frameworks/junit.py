"""Results as JUnit's XML, with the names and statuses of `ctest --output-junit`."""

import re
import time
from collections import Counter
from collections.abc import Sequence
from html import escape

from burnish.files import write_text
from burnish.order.frameworks.suite import FAILURES, NamedTest, Result, Verdict

_STATUSES = {
    Verdict.PASSED: "run",
    Verdict.FAILED: "fail",
    Verdict.SKIPPED: "notrun",
    Verdict.NOT_RUN: "notrun",
    Verdict.DISABLED: "disabled",
}
_CHILDREN = {"fail": "failure", "notrun": "skipped"}
#: As much of a test's output as CTest keeps, if it failed and if not.
_KEPT_OF_FAILURE, _KEPT = 300 << 10, 1 << 10
_NOT_XML = "[\0-\x08\x0b\x0c\x0e-\x1f\ud800-\udfff\ufffe\uffff]"


def write_junit(
    path: str, name: str, results: Sequence[tuple[NamedTest, Result]], seconds: float
) -> None:
    counts = Counter(_STATUSES[result.verdict] for _, result in results)
    lines = [
        '<?xml version="1.0" encoding="UTF-8"?>',
        f'<testsuite name="{_attribute(name)}" tests="{len(results)}" failures="{counts["fail"]}" '
        f'disabled="{counts["disabled"]}" skipped="{counts["notrun"]}" time="{seconds:.3f}" '
        f'timestamp="{time.strftime("%Y-%m-%dT%H:%M:%S")}">',
        *(_case(test, result) for test, result in results),
        "</testsuite>\n",
    ]
    write_text(path, re.sub(_NOT_XML, "\ufffd", "\n".join(lines)))


def _case(test: NamedTest, result: Result) -> str:
    name, status = _attribute(test.name), _STATUSES[result.verdict]
    child = (
        f'<{_CHILDREN[status]} message="{_attribute(result.reason)}"/>'
        if status in _CHILDREN
        else ""
    )
    output = result.output[-(_KEPT_OF_FAILURE if result.verdict in FAILURES else _KEPT) :]
    return (
        f' <testcase name="{name}" classname="{name}" time="{result.seconds:.6f}" status="{status}">'
        f"{child}<system-out>{escape(output.decode(errors='replace'))}</system-out></testcase>"
    )


def _attribute(text: str) -> str:
    return escape(text).replace("\n", "&#10;").replace("\t", "&#9;").replace("\r", "&#13;")
