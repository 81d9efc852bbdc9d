"""Finds the source files that a program's time goes to, by sampling it."""

from bisect import bisect_right
from collections import Counter, defaultdict
from pathlib import Path

from burnish.measure.bench import cases_of
from burnish.measure.sandbox import Sandbox
from burnish.process.native import compiled
from burnish.toolchain.builder import Builder
from burnish.toolchain.elf import functions
from burnish.toolchain.recipe import Build, Recipe

SAMPLER = Path(__file__).with_name("sampler.c")

#: The hot files are the fewest that hold this share of the samples.
_COVERED = 0.96
_WANTED_SAMPLES = 1500
_LEAST_SAMPLES = 100
_MOST_ROUNDS = 20


def hot_sources(builder: Builder, sandbox: Sandbox) -> dict[str, float]:
    """Each hot source with its share of the time. Empty if they cannot be told from the rest."""
    sampler = [str(compiled(SAMPLER, "-c", "-fPIC")), "-ldl", "-lrt"]
    build = builder.build(Recipe(only=()), sampler)
    if build.failure:
        return {}
    hits = _hits_by_function(_sample(builder, build, sandbox), build)
    # Static functions of one name in several files cannot be told apart, so those files share them.
    owners = defaultdict(list)
    for step in builder.plan.compiles:
        kept = builder.tools.objects.get(builder.plan.compiler, step, builder.subject.build_timeout)
        for name in {function.name for function in functions(kept)} & hits.keys():
            owners[name].append(step.source)
    by_source: dict[str, float] = defaultdict(float)
    for name, sources in owners.items():
        for source in sources:
            by_source[source] += hits[name] / len(sources)
    total = sum(by_source.values())
    if total < _LEAST_SAMPLES:
        return {}
    hot: dict[str, float] = {}
    for source in sorted(by_source, key=lambda each: -by_source[each]):
        if sum(hot.values()) < _COVERED:
            hot[source] = by_source[source] / total
    return hot if len(hot) < len(builder.plan.compiles) else {}


def _sample(builder: Builder, build: Build, sandbox: Sandbox) -> list[str]:
    path, subject = sandbox.folder / "hot-samples", builder.subject
    lines: list[str] = []
    for _ in range(_MOST_ROUNDS):
        for case in cases_of([subject]):
            env = {"BURNISH_SAMPLES": str(path)}
            sandbox.run(build.digest, build, subject, case.workload, subject.timeout, env=env)
        lines = path.read_text(errors="replace").splitlines() if path.exists() else []
        if not lines or len(lines) >= _WANTED_SAMPLES:
            break
    return lines


def _hits_by_function(lines: list[str], build: Build) -> Counter[str]:
    tables = {module.name: functions(module) for module in Path(build.folder).glob("*/*")}
    hits: Counter[str] = Counter()
    for line in lines:
        address, _, module = line.partition("\t")
        table = tables.get(Path(module).name, [])
        index = bisect_right(table, int(address), key=lambda function: function.address) - 1
        if index >= 0 and int(address) < table[index].address + table[index].size:
            hits[table[index].name] += 1
    return hits
