"""The commands and their options."""

import argparse
import sys
from collections.abc import Sequence
from pathlib import Path
from typing import Any

#: Options whose values begin with a dash, which argparse would take for another option.
_TAKES_FLAGS = ("--flags", "--libs", "--pin", "--exclude")


class _Parser(argparse.ArgumentParser):
    def parse_known_args(self, args: Sequence[str] | None = None, namespace: Any = None) -> Any:  # type: ignore[override]
        words = iter(sys.argv[1:] if args is None else args)
        joined = [f"{word}={next(words, '')}" if word in _TAKES_FLAGS else word for word in words]
        return super().parse_known_args(joined, namespace)


def parser() -> argparse.ArgumentParser:
    top = _Parser(
        prog="burnish",
        description="Makes C and C++ programs and their test suites faster, and proves it.",
    )
    commands = top.add_subparsers(dest="command", required=True, metavar="COMMAND")

    def command(name: str, summary: str, example: str = "") -> argparse.ArgumentParser:
        made = commands.add_parser(
            name,
            help=summary,
            description=summary,
            epilog=example and f"example: {example}",
            allow_abbrev=False,
        )
        made.add_argument(
            "-d", "--directory", type=Path, metavar="WORKDIR", help="holds config/ and results/"
        )
        return made

    _tune(
        command(
            "tune",
            "find better compiler flags",
            "burnish tune lz.c --run '{exe} < big.txt' --budget 3m",
        )
    )
    _order(
        command(
            "order",
            "run a test suite in one process, in a fast order",
            "burnish order re.c --tests list.txt",
        )
    )
    summary = "rebuild a test runner after an edit, without tracing again"
    add = commands.add_parser("rebuild", help=summary, description=summary).add_argument
    add("folder", type=Path, help="the runner's folder")
    add("--record", action="store_true", help="expect what the program does now")
    add("--trust", action="store_true", help="check only new tests against a process of their own")
    add("--to", type=Path, help="leave the result in another folder")
    command("init", "write a short config to start from")
    run = command(
        "run",
        "run the work folder's config; other arguments go to Snakemake",
        "burnish run --profile slurm",
    )
    run.add_argument("-c", "--cores", metavar="N", help="default: all")
    command("show", "print the findings so far")
    query = command("query", "ask the work folder's InfluxDB; prints a line of JSON a row")
    query.add_argument("statement", metavar="INFLUXQL")
    command("doctor", "check the compilers, Docker, InfluxDB and the machine's noise")
    return top


def _subject(command: argparse.ArgumentParser, sources: str) -> None:
    command.add_argument("sources", nargs="*", metavar="SOURCE", help=sources)
    command.add_argument("--name", help="of the experiment (default: the program's)")
    command.add_argument("-c", "--cores", metavar="N", help="default: all")
    add = command.add_argument_group("the present build").add_argument
    add("--flags", help="the baseline (default: -O2, or a project's own)")
    add("--libs", help="arguments for the link, such as -lm")
    add("--compiler", help="default: $CC or $CXX, else gcc, or what a project calls")
    add("--build", metavar="CMD", help="a project's build command; it runs in a copy")
    add("--exe", metavar="PATH", help="the program that it makes, from the project's folder")


def _tune(command: argparse.ArgumentParser) -> None:
    _subject(command, "C or C++ files, or a project's folder")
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
    add("--budget", help="such as 90s, 10m or '200 builds' (default: 3m)")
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
    add("--pin", metavar="FLAGS", help="flags that every candidate gets")
    add("--exclude", metavar="FLAGS", help="flags, or globs, to leave alone")


def _order(command: argparse.ArgumentParser) -> None:
    _subject(command, "C or C++ files, a project's folder, or a SIR folder")
    add = command.add_argument_group("the suite").add_argument
    add("--tests", metavar="FILE", help="a list or table of tests, or a fuzzing corpus")
    add(
        "--input", action="append", dest="inputs", metavar="FILE", help="read, but named in no test"
    )
    add("--coverage", metavar="FILE", help="coverage made elsewhere, in place of sources")
    add("--strategy", metavar="NAME", help="auto (default), nearest, shortest or path")
    add("--random-orders", metavar="N", help="how many to time (default: 2000)")
