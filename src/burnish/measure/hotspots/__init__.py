"""Finds where a program's time goes: to which of its sources, and to what no flag can reach."""

import re
from bisect import bisect_right
from collections import Counter, defaultdict
from collections.abc import Iterable, Sequence
from functools import partial
from pathlib import Path

from burnish.measure.bench import cases_of
from burnish.measure.sandbox import Sandbox
from burnish.process.shell import Shell
from burnish.records import Record
from burnish.toolchain.builder import Builder
from burnish.toolchain.elf import Function, code_shift, functions, inlined_at, is_elf, with_symbols
from burnish.toolchain.recipe import Build

KERNEL, WAITING = "the kernel", "waiting"

#: The hot files are the fewest that hold this share of the time in the program's own code.
_COVERED = 0.9
_WANTED_SAMPLES = 1000
_LEAST_SAMPLES = 100
_MOST_ROUNDS = 40
_MOST_SECONDS = 1
_UNNAMED = "unnamed code in "
_LIKE_MALLOC = re.compile(r"alloc|free$|memalign|morecore|^_Zn[wa]|^_Zd[la]Pv")


class TimeSpent(Record):
    """Shares of the workloads' whole time. `functions` and `out_of_reach` together sum to 1."""

    functions: dict[str, float] = {}
    #: By a library's or a program's name, or one of KERNEL and WAITING.
    out_of_reach: dict[str, float] = {}
    #: The functions of each of those libraries that have a name, with their parts of its share.
    in_libraries: dict[str, dict[str, float]] = {}
    #: The part of the libraries' share that goes to malloc, free, new and delete.
    allocating: float = 0
    samples: int = 0
    #: The parts of `functions` that debug information accounts for, each with the functions that
    #: were inlined there, from the innermost out to the one whose part it is.
    stacks: list[tuple[tuple[str, ...], float]] = []


def time_spent(builder: Builder, build: Build, sandbox: Sandbox) -> TimeSpent:
    samples, count, (user, kernel, waiting) = _sample(builder, build, sandbox)
    placed = build.placement.files if build.placement else {}
    own = {
        Path(placed.get(str(file.relative_to(build.folder)), file)).name: file
        for file in build.files
    }
    ready_made = _owners(builder.ready_made_files(), builder.tools.shell)
    inside, outside = (
        defaultdict[str, float](float),
        defaultdict(float, {KERNEL: kernel, WAITING: waiting}),
    )
    allocating, total = 0.0, samples.total()
    tables = {
        path: _table(own.get(Path(path).name, Path(path))) for path in {path for _, path in samples}
    }
    in_libraries = defaultdict[str, dict[str, float]](lambda: defaultdict(float))
    stacks = defaultdict[tuple[str, ...], float](float)
    inlined = {
        path: inlined_at(own[Path(path).name], [place for place, each in samples if each == path])
        for path in tables
        if Path(path).name in own
    }
    for (offset, path), hits in samples.items():
        share, module = user * hits / total, Path(path).name or "generated code"
        name, is_exact = _function_at(tables[path], offset)
        if module not in own:
            outside[module] += share
            in_libraries[module][name] += share * is_exact
            allocating += share * bool(_LIKE_MALLOC.search(name))
        elif name in ready_made:
            outside[ready_made[name][0].name] += share
        else:
            inside[name if is_exact else f"{_UNNAMED}{module}"] += share
            if is_exact and offset in inlined[path]:
                stacks[*inlined[path][offset], name] += share
    return TimeSpent(
        functions=largest_first(inside),
        out_of_reach=largest_first(outside),
        in_libraries={module: largest_first(each) for module, each in in_libraries.items()},
        allocating=allocating,
        samples=count,
        stacks=list(stacks.items()),
    )


def hot_sources(builder: Builder, spent: TimeSpent) -> dict[str, float]:
    """Each hot source with its share of the program's own time, or none if they cannot be told."""
    objects = builder.objects_by_source()
    own_share = sum(
        share for name, share in spent.functions.items() if not name.startswith(_UNNAMED)
    )
    # A little unnamed code is the stubs of calls between libraries. Much of it means a stripped program.
    if spent.samples * own_share < _LEAST_SAMPLES or own_share < 0.75 * sum(
        spent.functions.values()
    ):
        return {}
    owners, by_source = _owners(objects, builder.tools.shell), defaultdict[str, float](float)
    for name, share in spent.functions.items():
        # Static functions of one name in several files cannot be told apart, so those files share them.
        for owner in owners.get(name, []):
            by_source[objects[owner]] += share / own_share / len(owners[name])
    hot: dict[str, float] = {}
    for source, share in largest_first(by_source).items():
        if sum(hot.values()) < _COVERED:
            hot[source] = share
    # Time that no object accounts for is in a file that was compiled out of sight, and any may be that.
    return hot if sum(hot.values()) >= _COVERED and len(hot) < len(builder.plan.sources) else {}


def _sample(
    builder: Builder, build: Build, sandbox: Sandbox
) -> tuple[Counter[tuple[int, str]], int, list[float]]:
    """How long each place in each file ran; how many samples say so; the shares of user, kernel, waiting."""
    log, subject = sandbox.folder / "hotspots", builder.subject
    log.write_text("")
    log.chmod(0o666)  # A container's user writes it.
    cpu_s = system_s = wall_s = 0.0
    for _ in range(_MOST_ROUNDS):
        for case in cases_of([subject]):
            run = partial(sandbox.run, build.digest, build, subject, case.workload, subject.timeout)
            wall_s += run(hotspots=log).outcome.wall_s
            # Being stopped costs a program much time in the kernel, so the accounts are another run's.
            undisturbed = run().outcome
            cpu_s, system_s = cpu_s + undisturbed.cpu_s, system_s + undisturbed.system_s
        lines = log.read_text(errors="surrogateescape").splitlines()
        if len(lines) >= _WANTED_SAMPLES or wall_s > _MOST_SECONDS:
            break
    places, count, reached = Counter[tuple[int, str]](), 0, dict[str, int]()
    for thread, run_ns, offset, path in (line.split(" ", 3) for line in lines):
        # On a busy machine samples come in bursts, so each stands for what ran since the one before.
        since_ns, reached[thread] = int(run_ns) - reached.get(thread, 0), int(run_ns)
        if path not in ("[waiting]", "[kernel]"):
            places[int(offset), path] += max(since_ns, 1)
            count += 1
    waiting = sum(line.endswith(" [waiting]") for line in lines) / max(len(lines), 1)
    # Page faults are the kernel's work too, and only its own accounts show those.
    kernel = (1 - waiting) * system_s / max(cpu_s, 1e-9)
    return places, count, [1 - waiting - kernel, kernel, waiting]


def _table(file: Path) -> list[Function]:
    """With each function's place in the file as its address."""
    if not (file.is_file() and is_elf(file)):
        return []
    shift = code_shift(file)
    return [each._replace(address=each.address - shift) for each in functions(with_symbols(file))]


def _function_at(table: Sequence[Function], offset: int) -> tuple[str, bool]:
    """The nearest name, and whether the place is within it. Stripped code and assembly often give no more."""
    index = bisect_right(table, offset, key=lambda function: function.address) - 1
    return (
        (table[index].name, offset < table[index].address + table[index].size)
        if index >= 0
        else ("", False)
    )


def _owners(files: Iterable[Path], shell: Shell) -> dict[str, list[Path]]:
    """The objects or archives that define each function."""
    owners = defaultdict(list)
    for file in files:
        for name in re.findall(
            r"^\w* *[TtWi] (\S+)$",
            shell.run(["nm", "--defined-only", file.resolve()]).text,
            re.MULTILINE,
        ):
            owners[name].append(file)
    return owners


def largest_first(shares: dict[str, float]) -> dict[str, float]:
    return dict(
        sorted(
            ((name, share) for name, share in shares.items() if share), key=lambda item: -item[1]
        )
    )
