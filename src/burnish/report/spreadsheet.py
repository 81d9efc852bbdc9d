"""Tables as CSV files."""

import csv
import io
from collections.abc import Iterable, Sequence

from burnish.files import StrPath, write_text


def write_csv(path: StrPath, header: Sequence[str], rows: Iterable[Sequence[object]]) -> None:
    text = io.StringIO()
    csv.writer(text, lineterminator="\n").writerows([header, *(map(_as_text, row) for row in rows)])
    write_text(path, text.getvalue())


def _as_text(cell: object) -> object:
    """A spreadsheet would take `-O2` for a formula; after an apostrophe it is text."""
    return f"'{cell}" if isinstance(cell, str) and cell.startswith(tuple("=+-@\t\r")) else cell
