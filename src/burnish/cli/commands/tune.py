"""Find better compiler flags."""

from argparse import ArgumentParser, Namespace
from pathlib import Path

from burnish.cli.options import Entry, declare_directory, declare_subject, given
from burnish.cli.work_folder import choose_work_folder, find_work_folder

_RUNNING = [
    "run",
    "holdout",
    "inputs",
    "outputs",
    "ignore",
    "filter",
    "check",
    "tolerance",
    "status",
    "test",
    "run_prefix",
]
_REST_OF_SUBJECT = [
    "sources",
    "build",
    "exe",
    "flags",
    "libs",
    "compiler",
    "writable",
    "prints",
    "no_run",
]


def declare(command: ArgumentParser) -> None:
    command.epilog = "example: burnish tune . --exe lz --run '{exe} < big.txt' --budget 3m"
    declare_directory(command)
    declare_subject(command, "C or C++ files, or a project's folder")
    add = command.add_argument_group("running and checking").add_argument
    add(
        "--run",
        action="append",
        metavar="LINE",
        help="a workload, such as '{exe} ARGS'; may be repeated",
    )
    add(
        "--holdout",
        action="append",
        metavar="LINE",
        help="a workload on which the gain must also hold",
    )
    add(
        "--input",
        action="append",
        dest="inputs",
        metavar="FILE",
        help="read, but named in no workload",
    )
    add(
        "--output",
        action="append",
        dest="outputs",
        metavar="FILE",
        help="to compare (default: all written)",
    )
    add("--ignore", action="append", metavar="REGEX", help="lines of stdout not to compare")
    add("--filter", metavar="CMD", help="pipe stdout through this before comparing")
    add("--check", metavar="CMD", help="judges each run's stdout, in place of comparing")
    add("--tolerance", metavar="X", help="relative difference allowed between decimals")
    add("--status", metavar="N", help="the exit status to expect")
    add("--test", metavar="CMD", help="a project's tests, which the winner must pass")
    add("--no-run", action="store_true", help="only build, as for size with a cross compiler")
    add("--run-prefix", metavar="CMD", help="put before the program, such as an emulator")
    add("--sandbox", metavar="KIND", help="local (default) or docker")
    add("--influxdb", metavar="URL", help="store samples there; the token is $INFLUXDB_TOKEN")
    add = command.add_argument_group("the search").add_argument
    add(
        "--objective",
        action="append",
        dest="objectives",
        metavar="NAME",
        help="time (default), cpu, memory, size, compile_time or printed; several give a Pareto front",
    )
    add(
        "--limit",
        action="append",
        metavar="NAME=5%",
        help="how much worse than the baseline something may get",
    )
    add("--prints", metavar="REGEX", help="its group is the number for the objective `printed`")
    add("--maximise", action="store_true", help="a larger printed number is better")
    add(
        "--budget",
        help="such as 90s, 10m or '200 builds' (default: from the cost of a build and a run)",
    )
    add(
        "--search",
        metavar="NAME",
        help="auto (default), novelty, genetic, random, nsga2 or novelty2",
    )
    add("--seed", metavar="N")
    add("--no-pgo", action="store_true", help="leave out profile-guided optimisation")
    add("--no-lto", action="store_true", help="leave out link-time optimisation")
    add(
        "--also-compiler",
        action="append",
        dest="compilers",
        metavar="CC",
        help="another compiler to try",
    )
    add("--march", action="append", metavar="CPU", help="an instruction set to try, such as native")
    add("--fast-math", action="store_true", help="allow flags that change floating-point results")
    add(
        "--allow",
        action="append",
        metavar="LEVERS",
        help="offers that may be the best: allocator,binding,compiler,march,static",
    )
    add("--pin", metavar="FLAGS", help="flags that every candidate gets")
    add("--exclude", metavar="FLAGS", help="flags, or globs, to leave alone")


def run(options: Namespace) -> None:
    from burnish.cli.running import run_again, run_experiment

    describes_subject = any(given(options, [*_RUNNING, *_REST_OF_SUBJECT]).values())
    if options.budget and not describes_subject:
        run_again(options, find_work_folder(options), _search_entry(options))
    else:
        work_folder = choose_work_folder(options)
        run_experiment(options, work_folder, entry(options, work_folder))


def entry(options: Namespace, work_folder: Path) -> Entry:
    from burnish.cli.entries import subject_entry

    prints = options.prints and {"pattern": options.prints, "maximise": options.maximise}
    return {
        "subject": subject_entry(options, work_folder)
        | given(options, _RUNNING)
        | {"prints": prints}
        | ({"run": []} if options.no_run else {}),
        **_search_entry(options),
    }


def _search_entry(options: Namespace) -> Entry:
    limits = dict(limit.partition("=")[::2] for limit in options.limit or [])
    return {
        "budget": options.budget,
        "objectives": options.objectives or (["printed"] if options.prints else None),
        "limits": limits or None,
        **given(options, ["search", "seed", "sandbox", "allow"]),
        "influxdb": options.influxdb and {"url": options.influxdb},
        "space": {
            "pgo": False if options.no_pgo else None,
            "lto": False if options.no_lto else None,
            "fast_math": options.fast_math or None,
            **given(options, ["compilers", "march", "pin", "exclude"]),
        },
    }
