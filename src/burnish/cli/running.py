"""Runs the workflow for a command, and prints what it found."""

import shlex
import shutil
import sys
import textwrap
import time
from argparse import Namespace
from collections.abc import Iterable, Iterator, Mapping, Sequence
from contextlib import suppress
from importlib import import_module
from pathlib import Path

from burnish.cli import entries
from burnish.cli.options import Entry, project_folder, snakemake_cores
from burnish.cli.progress import best_so_far, showing_progress
from burnish.cli.projects import among_linked, build_and_exe, detected
from burnish.cli.work_folder import CONFIG, command_in, read_config, shown
from burnish.cli.workflow import run_snakemake
from burnish.config import Config
from burnish.errors import BurnishError
from burnish.files import read_json, read_text
from burnish.tune import describe
from burnish.tune.export.origin import staleness

REPORT = Path("results/report.html")

_LABEL_WIDTH = 12
#: The labels of lines that are copied into a shell, and so must stay whole.
_TO_PASTE = ("Binary", "Build", "Runner")


def summaries_of(config: Config) -> list[Path]:
    chains = {"tune": list(config.tune), "order": list(config.order)}
    return [
        Path("results", chain, name, "summary.json")
        for chain, names in chains.items()
        for name in names
    ]


def run_experiment(options: Namespace, work_folder: Path, entry: Entry) -> None:
    name, cores = options.name or entries.default_name(options), snakemake_cores(options)
    project, subject = project_folder(options), entry.get("subject") or {}

    def built_by(build: Entry) -> Entry:
        return entry | {"subject": subject | build}

    if not (project and subject.get("directory")):
        _record_and_run(work_folder, options.command, name, entry, cores)
        return
    # Looking for the build may take minutes, so a mistake in any other option is told first.
    entries.config_with(work_folder, options.command, name, built_by({"build": "?", "exe": "?"}))
    build = build_and_exe(options, project, work_folder)
    try:
        _record_and_run(work_folder, options.command, name, built_by(build), cores)
    except BurnishError as error:
        # With --build, a bare name is first taken for a path, which saves a build if it is one.
        if not options.build or "/" in build["exe"] or f"made no {build['exe']}" not in str(error):
            raise
        try:
            build = among_linked(options, error) or detected(options, project)
        except BurnishError:
            raise error from None  # It lists the programs that were linked.
        _record_and_run(work_folder, options.command, name, built_by(build), cores)


def run_again(options: Namespace, work_folder: Path, changes: Entry) -> None:
    """A `tune` experiment of the config, with the settings that are given changed and all others kept."""
    names = list(read_config(work_folder).tune) if (work_folder / CONFIG).exists() else []
    if not names:
        raise BurnishError("name the program's source files, or its folder")
    name = options.name or names[0]
    if name not in names or (names[1:] and not options.name):
        raise BurnishError(f"{work_folder / CONFIG}: give --name one of {', '.join(names)}")
    _record_and_run(work_folder, "tune", name, _without_gaps(changes), snakemake_cores(options))


def _without_gaps(entry: Entry) -> Entry:
    values = {
        key: _without_gaps(value) or None if isinstance(value, dict) else value
        for key, value in entry.items()
    }
    return {key: value for key, value in values.items() if value is not None}


def _record_and_run(
    work_folder: Path, chain: str, name: str, entry: Entry, cores: list[str]
) -> None:
    entries.record(work_folder, chain, name, entry)
    config, summary = read_config(work_folder), Path("results", chain, name, "summary.json")
    is_alone = summaries_of(config) == [summary] and not config.notice
    follow(work_folder, config, [str(REPORT if is_alone else summary), *cores])
    if not is_alone:  # The report must not start other experiments.
        _write_report(work_folder)
    print_findings(work_folder, [summary], staleness_of(work_folder, [name] * (chain == "tune")))


def _write_report(work_folder: Path, *arguments: str) -> None:
    only_report = ["--allowed-rules", "report_page", "--config", "report={finished_only: True}"]
    run_snakemake(
        work_folder, [str(REPORT), "--cores", "1", *only_report, *arguments], lambda _: None
    )


def staleness_of(work_folder: Path, names: Iterable[str]) -> dict[str, str]:
    """It reads every source, so a command asks once."""
    return {name: staleness(work_folder / "results/tune" / name) for name in names}


def mark_stale_in_report(work_folder: Path, changes: Mapping[str, str]) -> None:
    """The page is a file, so it is written again when a result has become stale, or fresh again."""
    stale = sum(map(bool, changes.values()))
    if (work_folder / REPORT).exists() and read_text(work_folder / REPORT).count(
        ">Stale: "
    ) != stale:
        with suppress(
            BurnishError
        ):  # The folder may be read-only, or in use. The terminal has said it.
            _write_report(work_folder, "--forcerun", "report_page")


def follow(work_folder: Path, config: Config, arguments: Sequence[str]) -> None:
    budgets = {
        name: tune.budget.time
        for name, tune in config.tune.items()
        if tune.budget and tune.budget.time
    }
    began = time.time()
    try:
        with showing_progress(work_folder, budgets) as watch:
            output = run_snakemake(work_folder, arguments, watch)
    except KeyboardInterrupt:
        print("\nStopped. The same command goes on from here.", file=sys.stderr)
        if (found := best_so_far(work_folder, began)) and found[1]["builds"]:
            name, note = found
            flags = f"{note['compiler']} {shlex.join(note['flags'])}{', with PGO' * note['pgo']}"
            print(f"tune {name}: best so far, not confirmed, {note['ratio']:.3f}×: {flags}")
            if (
                first := work_folder / "results/tune" / name / note["run"] / "first/summary.json"
            ).exists():
                command = command_in(work_folder, "export", name, "--which", "first")
                print(f"Confirmed: {read_json(first)['best']['ratio']:.3f}×. To ship it: {command}")
        raise
    if not output.total:
        print("Nothing to be done: the results are up to date.", file=sys.stderr)


def print_findings(
    work_folder: Path, summaries: Iterable[Path], changes: Mapping[str, str]
) -> None:
    commands = []
    for summary in summaries:
        (_, chain, name, _), path = summary.parts, shown(work_folder / summary)
        if not path.exists():
            print(f"\n{chain} {name}: not finished")
            commands.append(["run"])
            continue
        if chain == "tune":
            lines = describe.closing_lines(path, changes[name])
            commands.append(describe.next_command(path, changes[name]))
        else:
            lines = import_module(f"burnish.{chain}.describe").closing_lines(path)
        print("", *_fitted(lines), f"  Details   {path}", sep="\n")
    if (work_folder / REPORT).exists():
        print(f"\nReport: {shown(work_folder / REPORT)}")
    if words := next(filter(None, commands), None):
        print(f"Next:   {command_in(work_folder, *words)}")


def _fitted(lines: Iterable[str]) -> Iterator[str]:
    """A terminal would break a long line within a word, and go on under the labels."""
    wrapper = textwrap.TextWrapper(
        shutil.get_terminal_size().columns,
        subsequent_indent=" " * _LABEL_WIDTH,
        break_long_words=False,
        break_on_hyphens=False,
    )
    label = ""
    for line in lines:
        label = line[:_LABEL_WIDTH].strip() or label
        yield wrapper.fill(line) if sys.stdout.isatty() and label not in _TO_PASTE else line
