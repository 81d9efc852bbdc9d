"""Candidates are timed on several cores, and on several nodes, with the results of one."""

import os
from pathlib import Path

import pytest

from burnish.process.machine import separate_cores
from burnish.toolchain.recipe import BASELINE
from burnish.tune.budget import Clock
from burnish.tune.programs import open_lanes, open_maker
from burnish.tune.records import Ran
from burnish.tune.stages.baseline import establish
from burnish.tune.stages.compile import compile_shard
from burnish.tune.stages.query_metrics import query_fitness
from burnish.tune.stages.run import run_generation
from tuning import c_program, case, experiment_of

pytestmark = pytest.mark.skipif(len(separate_cores()) < 2, reason="needs two cores")

#: Four candidates, with a budget that is large enough for lanes.
FOUR = {"budget": "20 builds", "generations": 4, "offers": False, "space": {"lto": False}}
#: Sleeping takes as long on a busy machine, so the trial of the lanes always passes.
SLEEPS = "usleep(30000);"
#: As a server holds its port.
HOLDS_A_NAME = """
    struct sockaddr_un name = {AF_UNIX};
    snprintf(name.sun_path + 1, 100, "burnish-test-%d", OWNER);
    if (bind(socket(AF_UNIX, SOCK_STREAM, 0), (void *)&name, sizeof name)) return 1;
"""


def subject_of(body):
    flags = f"-O1 -D_GNU_SOURCE -DOWNER={os.getpid()}"
    headers = " ".join(f"-include {name}.h" for name in ["sched", "sys/socket", "sys/un"])
    return {"sources": c_program(f'{body} {SLEEPS} puts("done");'), "flags": f"{flags} {headers}"}


def first_built(experiment):
    baseline, selection = establish(experiment, 2, Clock())
    return baseline, selection, [compile_shard(experiment, baseline, selection, 0, 2, Clock())]


def test_each_lane_has_a_core_and_a_copy_of_the_project():
    reports = "grep Cpus_allowed_list /proc/self/status >&2; stat -Lc %i ../program/app >&2"
    experiment = experiment_of(case("plain") | {"run": f"{{exe}} 5; {reports}"})
    with open_maker(experiment, 2) as maker:
        program = maker.build(BASELINE)

    def said(bench, _):
        (only,) = bench.cases
        run = bench.sandbox.run("", program.builds[0], only.subject, only.workload, 10)
        return run.stderr.split()[1:]

    with open_lanes(experiment, program, 2) as lanes:
        cores, files = zip(*lanes.each(said), strict=True)
    assert list(map(int, cores)) == separate_cores()[-2:] and files[0] != files[1]


@pytest.mark.parametrize(
    ("body", "settings", "fits"),
    [("", {}, True), ("", {"measuring": {"lanes": False}}, False), (HOLDS_A_NAME, {}, False)],
    ids=["plain", "switched off", "holds a port"],
)
def test_lanes_are_used_only_after_a_trial(body, settings, fits):
    baseline, _ = establish(experiment_of(subject_of(body), **FOUR | settings), 2, Clock())
    assert baseline.runs_in_lanes == fits


def test_a_program_that_writes_the_users_files_never_runs_twice_at_once():
    Path("log").touch()
    subject = subject_of("") | {"writable": "log"}
    assert not establish(experiment_of(subject, **FOUR), 2, Clock())[0].runs_in_lanes


@pytest.mark.parametrize("who", ["defined __OPTIMIZE_SIZE__", "1"], ids=["a candidate", "all"])
def test_a_failure_that_only_lanes_cause_is_held_against_no_candidate(who):
    pinned = f"""
        #if {who}
        cpu_set_t cores;
        if (!sched_getaffinity(0, sizeof cores, &cores) && CPU_COUNT(&cores) == 1) abort();
        #endif
    """
    settings = FOUR | {"space": {"only": "-Os -O2", "pgo": False}}
    experiment = experiment_of(subject_of(pinned), **settings)
    baseline, selection, built = first_built(experiment)
    ran = run_generation(experiment, baseline.but(runs_in_lanes=True), selection, built, Clock(), 2)
    assert {"-Os", "-O2"} <= {each.candidate.recipe.flags[0] for each in ran.entries}
    assert all(each.samples and not each.failure for each in ran.entries)


def test_timing_shards_share_a_generation_out():
    experiment = experiment_of(subject_of(""), **FOUR, timing_shards=2)
    baseline, selection, built = first_built(experiment)
    shards = [run_generation(experiment, baseline, selection, built, Clock(), 1, n) for n in (1, 0)]
    own = [{each.samples for each in shard.entries} - {None} for shard in shards]
    assert own[0] and own[1] and not own[0] & own[1]
    trials = query_fitness(experiment, baseline, Ran.merged(shards), 1, Clock()).trials
    assert [each.recipe for each in trials] == [each.recipe for each in built[0].candidates]
    assert all(each.ratios["time"] == pytest.approx(1, abs=0.5) for each in trials)
