"""Test suites, in the forms that people keep them."""

from pathlib import Path

from burnish.config.order import SuiteFormat
from burnish.errors import BurnishError
from burnish.files import read_text
from burnish.subjects.suites import corpus, lines, stimpl, table
from burnish.subjects.suites.case import MAX_TESTS, Case

__all__ = ["Case", "is_corpus", "read_suite"]


def is_corpus(path: Path, form: SuiteFormat) -> bool:
    return form == "corpus" or (form == "auto" and path.is_dir())


def read_suite(path: Path, folder: Path, form: SuiteFormat = "auto") -> list[Case]:
    """The tests in `path`, which run in `folder`."""
    if is_corpus(path, form):
        cases = corpus.read(path)
    else:
        text = read_text(path)
        if text.count("\n") > 2 * MAX_TESTS:
            raise BurnishError(f"{path}: too many lines; a suite may have {MAX_TESTS:,} tests")
        if form == "table" or (form == "auto" and table.recognises(path, text)):
            cases = table.read(path, text, folder)
        elif form == "stimpl" or (form == "auto" and stimpl.recognises(text)):
            cases = lines.read(path, text, folder, stimpl.parse)
        else:
            cases = lines.read(path, text, folder, lines.parse)
    if not cases:
        raise BurnishError(f"{path}: holds no tests")
    if len(cases) > MAX_TESTS:
        raise BurnishError(f"{path}: has {len(cases):,} tests; a suite may have {MAX_TESTS:,}")
    return cases
