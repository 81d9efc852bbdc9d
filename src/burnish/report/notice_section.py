"""One of NOTICE's experiments on the page."""

import csv
from pathlib import Path

from burnish.report.section import Panel, Section, Table

_QUESTIONS = {
    "rq1": ("How do the searches compare?", "Table III: medians over the repeats, against -O0."),
    "rq2": ("Do the winners carry over to unseen programs?", "Figure 6, and its medians."),
    "rq3": ("What does tuning for speed do to memory and CPU use?", "Figure 7."),
    "rq4": ("Which search finds the better trade-offs?", "Figure 8, and each front's hypervolume."),
}
_AGAINST_LEVELS = {
    "rq1": "The gain over the level that did best, and how many repeats have their whole 95% "
    "interval ahead of it or behind.",
    "rq2": "The gain over each level, with a 95% interval over the programs, and on how many it is ahead.",
}


def section(path: Path) -> Section:
    question, note = _QUESTIONS[path.parent.name]
    svg = path.with_name("figure.svg").read_text()
    panels = [Panel("result", "Result", note, svg, _table(path), is_wide=True)]
    if (curves := path.with_name("progress.svg")).exists():
        note = (
            "The best that each search had seen: the median and the range of its repeats. These are the "
            "search's own figures, so they rise with luck too."
        )
        panels.append(
            Panel("progress", "Best against evaluations", note, curves.read_text(), is_wide=True)
        )
    if (levels := path.with_name("levels.csv")).exists():
        note = _AGAINST_LEVELS[path.parent.name]
        panels.append(Panel("levels", "Are the levels beaten?", note, table=_table(levels)))
    if (tests := path.with_name("significance.csv")).exists():
        note = "Mann-Whitney's two-sided p, and A12: the chance that a run of the method beats one of NS."
        panels.append(Panel("significance", "Are the differences real?", note, table=_table(tests)))
    return Section("notice", path.parent.name, question, is_gain=False, panels=panels)


def _table(path: Path) -> Table:
    header, *rows = csv.reader(path.read_text().splitlines())
    return Table(header, [[_number(cell) for cell in row] for row in rows])


def _number(cell: str) -> float | str:
    try:
        return float(cell)
    except ValueError:
        return cell
