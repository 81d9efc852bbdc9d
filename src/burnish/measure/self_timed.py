"""Programs that time themselves: Google Benchmark's, and those whose numbers `prints` names."""

import csv
import json
import math
import re
from collections import defaultdict
from contextlib import suppress
from dataclasses import dataclass
from statistics import geometric_mean
from typing import Any

from burnish.toolchain.recipe import Build

#: Google Benchmark's default is half a second for each, and a race wants many short runs instead.
SHORT_BENCHMARKS = {"BENCHMARK_MIN_TIME": "0.02"}

_SECONDS = {"ns": 1e-9, "us": 1e-6, "ms": 1e-3, "s": 1.0}
#: A loop that the compiler has removed is reported as taking no time.
_LEAST_S = 1e-10
_HEADER = re.compile(rb"^-+\nBenchmark +Time +CPU +Iterations.*\n-+\n", re.MULTILINE)
_ROW = re.compile(rb"^(\S.*?) +([\d.e+-]+) (ns|us|ms|s) +([\d.e+-]+) \3 +\d+.*\n", re.MULTILINE)
_COLOUR = re.compile(rb"\x1b\[[\d;]*m")
_DERIVED = rb"_(stddev|cv|BigO|RMS)"
_NUMBER = re.compile(rb"\s*[-+]?(?:\d+\.?\d*|\.\d+)(?:[eE][-+]?\d+)?\s*")


@dataclass(frozen=True)
class Benchmarks:
    """The seconds of one iteration of each, by its name."""

    wall_s: dict[str, float]
    cpu_s: dict[str, float]
    #: What else the program printed, which is compared as any output is.
    rest: bytes


def uses_google_benchmark(build: Build) -> bool:
    contents = (file.read_bytes() for file in build.files)
    return any(b"_ZN9benchmark" in each or b"benchmark_min_time" in each for each in contents)


def benchmarks_in(stdout: bytes) -> Benchmarks | None:
    """From the console's table, or from `--benchmark_format=json` or `csv`."""
    rows, rest = [], b""
    stdout = _COLOUR.sub(b"", stdout)
    if _HEADER.search(stdout):
        table = re.sub(rb"(?m)^\S+" + _DERIVED + rb" .*\n", b"", _HEADER.sub(b"", stdout))
        rows = [
            (name.decode(errors="replace"), float(wall), float(cpu), unit.decode())
            for name, wall, unit, cpu in _ROW.findall(table)
        ]
        rest = _ROW.sub(b"", table)
    else:
        with suppress(ValueError, KeyError, TypeError):
            rows = [
                (each["name"], float(each["real_time"]), float(each["cpu_time"]), each["time_unit"])
                for each in _records_in(stdout)
                if not (
                    each.get("error_occurred") or re.search(_DERIVED + b"$", each["name"].encode())
                )
            ]
    walls, cpus = defaultdict(list), defaultdict(list)
    for name, wall, cpu, unit in rows:  # With --benchmark_repetitions, a name comes several times.
        walls[name].append(max(wall * _SECONDS[unit], _LEAST_S))
        cpus[name].append(max(cpu * _SECONDS[unit], _LEAST_S))
    means = (
        {name: geometric_mean(each) for name, each in times.items()} for times in [walls, cpus]
    )
    return Benchmarks(next(means), next(means), rest) if rows else None


def _records_in(stdout: bytes) -> list[dict[str, Any]]:
    if stdout.startswith(b'{\n  "context": {'):
        return list(json.loads(stdout)["benchmarks"])
    if stdout.startswith(b"name,iterations,real_time,cpu_time,"):
        return list(csv.DictReader(stdout.decode(errors="replace").splitlines()))
    return []


def printed_numbers(text: bytes, pattern: str) -> dict[str, float]:
    """Every match, named by the words before it on its line. None unless all are positive, as ratios need."""
    numbers: dict[str, float] = {}
    for match in re.finditer(pattern.encode(), text, re.MULTILINE):
        value = float(match[1]) if _NUMBER.fullmatch(match[1] or b"") else 0
        if not 0 < value < math.inf:
            return {}
        start = text.rfind(b"\n", 0, match.start(1)) + 1
        # Other numbers on the line may be timings too, and the name must not change with them.
        words = re.sub(rb"(?<![\w/])[\d.]+", b"", text[start : match.start(1)]).decode(
            errors="replace"
        )
        name = " ".join(words.split()).strip(":=") or "number"
        numbers[f"{name} ({len(numbers) + 1})" if name in numbers else name] = value
    return numbers
