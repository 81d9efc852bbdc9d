"""The report: one HTML file that needs no network, and its figures and tables as files."""

import re
from collections.abc import Sequence
from importlib import import_module
from pathlib import Path

import jinja2

from burnish.files import replacing, write_text
from burnish.report.drawing import inline, style
from burnish.report.section import Section
from burnish.report.spreadsheet import write_csv


def render(title: str, results: Sequence[Path], figures: Path) -> str:
    """Each of `results` is results/CHAIN/NAME/FILE, and `CHAIN_section` knows how to show it."""
    with style():
        sections: list[Section] = [
            import_module(f"burnish.report.{path.parents[1].name}_section").section(path)
            for path in results
        ]
    with replacing(figures) as folder:
        folder.mkdir()
        for section in sections:
            _write_files(section, folder / f"{section.chain}-{section.name}")
    templates = jinja2.Environment(
        loader=jinja2.PackageLoader("burnish.report"),
        autoescape=True,
        undefined=jinja2.StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
    )
    templates.filters |= {"inline": inline, "cell": _cell, "around_flags": _around_flags}
    return templates.get_template("report.html").render(title=title, sections=sections)


def _cell(value: object) -> object:
    return (
        f"{value:#.4g}".rstrip(".") if isinstance(value, float) else "" if value is None else value
    )


def _around_flags(value: object) -> list[str]:
    """Text and flags in turn. A browser would break a flag at any of its hyphens, even the first."""
    return re.split(r"(?<!\S)(-\S{1,40})(?!\S)", str(value))


def _write_files(section: Section, folder: Path) -> None:
    for panel in section.panels:
        if panel.svg:
            write_text(folder / f"{panel.name}.svg", panel.svg)
        if table := panel.data or panel.table:
            write_csv(folder / f"{panel.name}.csv", table.header, table.rows)
