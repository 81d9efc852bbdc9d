"""Run the work folder's config; other arguments go to Snakemake."""

from argparse import ArgumentParser, Namespace
from pathlib import Path

from burnish.cli.options import declare_cores, declare_directory, snakemake_cores
from burnish.cli.work_folder import find_work_folder, read_config


def declare(command: ArgumentParser) -> None:
    command.epilog = "example: burnish run --profile slurm"
    command.set_defaults(others=[])
    declare_directory(command)
    declare_cores(command)


def run(options: Namespace) -> None:
    from burnish.cli.running import follow, print_findings, staleness_of, summaries_of
    from burnish.cli.workflow import become_snakemake

    arguments = options.others
    if any(word.startswith("--configfile") for word in arguments):
        work_folder = Path(options.directory or ".").resolve()
        work_folder.mkdir(parents=True, exist_ok=True)
    else:
        work_folder = find_work_folder(options)
        config = read_config(work_folder)
    if arguments:  # Whoever speaks to Snakemake wants its own answer.
        on_cluster = any(word.startswith(("--profile", "--executor")) for word in arguments)
        cores = [] if on_cluster and not options.cores else snakemake_cores(options)
        become_snakemake(work_folder, [*cores, *arguments])
    follow(work_folder, config, snakemake_cores(options))
    print_findings(work_folder, summaries_of(config), staleness_of(work_folder, config.tune))
