"""Print the findings so far."""

from argparse import ArgumentParser, Namespace

from burnish.cli.options import declare_directory
from burnish.cli.work_folder import find_work_folder, read_config


def declare(command: ArgumentParser) -> None:
    declare_directory(command)


def run(options: Namespace) -> None:
    from burnish.cli.running import mark_stale_in_report, print_findings, staleness_of, summaries_of

    work_folder = find_work_folder(options)
    config = read_config(work_folder)
    changes = staleness_of(work_folder, config.tune)
    print_findings(work_folder, summaries_of(config), changes)
    mark_stale_in_report(work_folder, changes)
