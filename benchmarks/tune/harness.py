"""What the tuning benchmarks share: their programs, and Burnish's own builder and bench."""

import sys
from contextlib import chdir, contextmanager
from pathlib import Path

from burnish.config import Subject
from burnish.config.loading import read_document, validate
from burnish.files import read_json, scratch, write_json
from burnish.process.machine import usable_cores
from burnish.toolchain.recipe import BASELINE
from burnish.tune.experiment import plan_experiment
from burnish.tune.programs import open_bench, open_maker

HERE = Path(__file__).resolve().parent
ROOT = HERE.parents[1]
RESULTS = Path("results/benchmarks/tune").resolve()
#: Each tool's winner for each program, so that the hours of searching need not all be spent at once.
ANSWERS = HERE / "answers.json"

sys.path.append(str(ROOT / "benchmarks/corpus"))
from inputs import write_inputs  # noqa: E402
from packages import PACKAGES, fetch, workload_of  # noqa: E402

#: Two that make builds, two of autotools, and one each of CMake and Meson.
PROJECTS = ["lua5.4", "bzip2", "libyaml", "gperf", "cmark", "serd"]


def answers_for(name):
    return read_json(ANSWERS).get(name, {})


def keep_answer(name, tool, answer):
    write_json(ANSWERS, read_json(ANSWERS) | {name: answers_for(name) | {tool: answer}})


def load_subjects(path=HERE / "programs.yaml"):
    subjects = validate(read_document(path), [path]).subjects
    return {name: s.model_copy(update={"base": str(ROOT / s.base)}) for name, s in subjects.items()}


def project(name):
    package, tree, inputs = PACKAGES[name], RESULTS / "sources" / name, RESULTS / "inputs"
    fetch(name, tree)
    if not inputs.exists():
        write_inputs(inputs)
    line = workload_of(name, inputs)
    return Subject(
        base=str(tree), directory=".", build=package["build"], exe=package["exe"], run=[line]
    )


def benchmark_subjects(names=()):
    """By default, the six programs and the six projects. Any package of the corpus can be named."""
    programs = load_subjects()
    return {name: programs.get(name) or project(name) for name in names or [*programs, *PROJECTS]}


@contextmanager
def workshop(subject, budget="12 builds"):
    """An experiment, its maker and its bench, in a work folder that does not last.

    With the default budget, a candidate is linked once.
    """
    entry = {"subject": subject.model_dump(mode="json", exclude_defaults=True), "budget": budget}
    with scratch() as folder, chdir(folder):
        experiment = plan_experiment("it", validate({"tune": {"it": entry}}).tuning("it"))
        with open_maker(experiment, usable_cores()) as programs:
            baseline = programs.build(BASELINE)
            baseline.builds[0].require("the baseline")
            with open_bench(experiment, baseline) as bench:
                yield experiment, programs, bench


@contextmanager
def maker(subject):
    """A builder and a bench for one subject."""
    with workshop(subject) as (_, programs, bench):
        yield programs.builders[0], bench
