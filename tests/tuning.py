"""Runs the tune chain's stages in this process, which is much quicker than through Snakemake."""

import shutil
from contextlib import contextmanager
from pathlib import Path

from burnish.config import Subject
from burnish.config.loading import validate
from burnish.files import file_digest, write_json
from burnish.measure.bench import Bench, Program, cases_of
from burnish.measure.sandbox import local_sandbox
from burnish.toolchain.kinds import open_builder
from burnish.toolchain.recipe import Recipe
from burnish.tune.budget import Clock
from burnish.tune.describe import closing_lines
from burnish.tune.experiment import plan_experiment
from burnish.tune.programs import open_bench, open_maker
from burnish.tune.stages.baseline import establish
from burnish.tune.stages.compile import compile_shard
from burnish.tune.stages.confirm import confirm
from burnish.tune.stages.minimise import choose_finalists
from burnish.tune.stages.query_metrics import query_fitness
from burnish.tune.stages.run import run_generation
from burnish.tune.stages.select import discard_losers, select
from burnish.tune.stages.summarise import summarise
from support import burnish, shell, summary_of, write, write_config

QUICK = {"budget": "6 builds", "generations": 2, "measuring": {"confirm_runs": 30}}
#: The strongest candidate, with LTO and PGO, and the same without PGO.
TWO_BUILDS = {
    "budget": "2 builds",
    "generations": 1,
    "minimise": False,
    # Other work on the machine hardly changes it.
    "objectives": "cpu",
    "measuring": {"confirm_runs": 12},
}


def experiment_of(subject, **settings):
    values = {"tune": {"it": {"subject": subject, **QUICK, **settings}}}
    write_config(**values)  # For the commands that a test runs afterwards.
    config = validate(values)
    return plan_experiment("it", config.tuning("it"))


def case(name):
    """Copies one of the small programs in tests/tune/cases here. Most gain about 3.6× from flags."""
    shutil.copytree(Path(__file__).with_name("tune") / "cases" / name, ".", dirs_exist_ok=True)
    return {"directory": "proj", "build": "make", "exe": "app", "run": "{exe} 2000"}


def exported(folder, name="it", which="best"):
    """Exports into `folder`, runs the script there, and returns what it printed."""
    burnish("export", name, "--to", Path(folder, "tuned"), "--which", which, "-d", ".")
    return shell("tuned/build", cwd=folder)


def shipped(subject, *flags, pgo=False, libs=()):
    """With no search: the confirmation's build of these flags, and how many functions its training ran."""
    experiment, recipe = experiment_of(subject), Recipe(flags=flags, pgo=pgo, libs=libs)
    with open_maker(experiment, 2) as maker, open_bench(experiment, maker.build(Recipe())) as bench:
        (shipper,) = maker.shippers(bench)
        searched = maker.build(recipe).builds[0].require("the search's build")
        build = shipper.build(recipe, Path("shipped")).require("the shipped build")
    return searched, build, shipper.reached.get(recipe)


def snapshot(folder):
    files = (path for path in Path(folder).rglob("*") if path.is_file())
    return {path: (file_digest(path), path.stat().st_mtime_ns) for path in files}


def first_generation(experiment):
    baseline, selection = establish(experiment, 2, Clock())
    built = compile_shard(experiment, baseline, selection, 0, 2, Clock())
    return baseline, run_generation(experiment, baseline, selection, [built], Clock())


def tune(subject, cores=2, **settings):
    """The summary, with every trial of the search and the closing text added."""
    experiment, tables = experiment_of(subject, **settings), []
    baseline, selection = establish(experiment, cores, Clock())
    for generation in range(1, experiment.generations + 1):
        built = compile_shard(experiment, baseline, selection, 0, cores, Clock())
        ran = run_generation(experiment, baseline, selection, [built], Clock(), cores)
        tables.append(query_fitness(experiment, baseline, ran, generation, Clock()))
        selection = select(experiment, baseline, selection, tables[-1], Clock())
        discard_losers(selection, ran, baseline)
    finalists = choose_finalists(experiment, baseline, selection, cores, Clock())
    # A later search starts from these.
    baseline.save(experiment.folder / "baseline.json")
    selection.save(experiment.folder / f"generations/{experiment.generations}/selection.json")
    finalists.save(experiment.closing / "finalists.json")
    confirmation = confirm(experiment, baseline, finalists, cores, Clock())
    path = experiment.home / "summary.json"
    write_json(path, summarise(experiment, baseline, finalists, confirmation, tables))
    trials = [trial for table in tables for trial in table.trials]
    return summary_of("it") | {"trials": trials, "text": "\n".join(closing_lines(path))}


def c_program(body, name="program.c"):
    headers = "".join(
        f"#include <{each}.h>\n" for each in ["stdio", "stdlib", "string", "time", "unistd"]
    )
    return str(write(name, f"{headers}int main(int argc, char **argv) {{\n{body}\n}}\n").resolve())


@contextmanager
def bench_of(body, sandbox=local_sandbox, **settings):
    """A bench, and a candidate that is the same program compiled with -DCANDIDATE."""
    subject = Subject(sources=[c_program(body)], **settings)
    with open_builder(subject, Path("builds")) as builder, sandbox() as opened:
        baseline, candidate = (
            Program(builds=[builder.build(Recipe(flags=flags)).require("the build")])
            for flags in [(), ("-DCANDIDATE",)]
        )
        yield Bench(opened, cases_of([subject]), baseline), candidate


def touch(megabytes):
    """Through a pointer, so that the compiler cannot drop the writes."""
    return f"void *(*volatile set)(void *, int, size_t) = memset; set(malloc({megabytes} << 20), 1, {megabytes} << 20);"


def as_candidate(statements, otherwise=""):
    return f"#ifdef CANDIDATE\n{statements}\n#else\n{otherwise}\n#endif\n"
