import os
import re
import sys
from functools import cache
from pathlib import Path

from snakemake.exceptions import WorkflowError

import burnish
from burnish.config.loading import validate
from burnish.errors import plain_errors
from burnish.files import digest, sweep_scratch
from burnish.jobs import claim_work_folder, require_room
from burnish.process.native import cache_home
from burnish.standby import server as standby
from burnish.tune.experiment import plan_experiment
from burnish.tune.notice import design

# Snakemake walks a chain of generations recursively.
sys.setrecursionlimit(100_000)

# For envs/burnish.post-deploy.sh.
os.environ.update(BURNISH_PACKAGE=burnish.__path__[0])

try:
    CORES = workflow.cores
except WorkflowError:  # --dag, --report and the like run no job, and need no --cores.
    CORES = 1

with plain_errors():
    cache_home()
    settings = validate(config, workflow.configfiles)

# A workflow that uses this one as a module may have rules of its own.
OTHERS_RULES = len(workflow.rules)

TUNINGS = {name: settings.tuning(name) for name in settings.tune} | design.experiments_of(settings)
TUNE_SUMMARIES = [f"results/tune/{name}/summary.json" for name in settings.tune]
ORDER_SUMMARIES = [f"results/order/{name}/summary.json" for name in settings.order]


onstart:
    with plain_errors():
        claim_work_folder()
        if TUNINGS:
            standby.start()
        sweep()


onerror:
    with plain_errors():
        sweep()


def sweep():
    sweep_scratch()
    if any(tune.uses_docker for tune in TUNINGS.values()):
        from burnish.process.containers import Engine

        with Engine.connect() as engine:
            engine.sweep()


def require_room_for_rules():
    """Checks each output and log that has a plain name, before Snakemake looks at any."""
    own_rules = list(workflow.rules)[OTHERS_RULES:]
    patterns = [str(file) for each in own_rules for file in [*each.output, *each.log]]
    names = {"tune": settings.tune, "order": settings.order}
    names["notice"] = ["rq1", "rq2", "rq3", "rq4"] * bool(settings.notice)
    with plain_errors():
        require_room(
            re.sub(r"\{(name|question)\b[^}]*\}", name, pattern)
            for pattern in patterns
            for name in names.get(Path(pattern).parts[1], [""])
        )


@cache
def experiment(name):
    with plain_errors():
        return plan_experiment(name, TUNINGS[name])


def experiment_of(wildcards):
    plan = experiment(wildcards.get("name") or wildcards.run.partition("/")[0])
    if wildcards.get("run", plan.run) != plan.run:  # A cluster's job reads the config anew.
        sys.exit(f"burnish: results/tune/{wildcards.run} is for an earlier config or source")
    return plan


def tune_params(wildcards, output):
    """Taking `output` keeps this from triggering reruns: the path already says what matters."""
    return experiment_of(wildcards).model_dump(mode="json")


def previous_selection(wildcards):
    return (
        f"results/tune/{wildcards.run}/generations/{int(wildcards.generation) - 1}/selection.json"
    )


def built_shards(wildcards):
    folder = experiment_of(wildcards).generation(wildcards.generation)
    return [
        f"{folder}/built-{shard}.json" for shard in range(experiment_of(wildcards).settings.shards)
    ]


def timed_files(plan, generation):
    parts = ["", *(f"-{shard}" for shard in range(1, plan.settings.timing_shards))]
    return [f"{plan.generation(generation)}/ran{part}.json" for part in parts]


def timed_shards(wildcards):
    return timed_files(experiment_of(wildcards), wildcards.generation)


def every_timed_shard(wildcards):
    plan = experiment_of(wildcards)
    return [file for number in range(plan.generations) for file in timed_files(plan, number + 1)]


def shard_threads(wildcards):
    return max(1, CORES // experiment_of(wildcards).settings.shards)


def every_generation(file):
    """In ascending order, so that Snakemake finds each one's inputs already resolved."""

    def files(wildcards):
        plan = experiment_of(wildcards)
        return [f"{plan.generation(number)}/{file}" for number in range(1, plan.generations + 1)]

    return files


def run_file(file):
    return lambda wildcards: f"{experiment_of(wildcards).folder}/{file}"


def closing_file(file):
    return lambda wildcards: f"{experiment_of(wildcards).closing}/{file}"


def sent_marker(wildcards):
    """Named after the server, so that one which is added or changed gets the earlier samples."""
    plan = experiment_of(wildcards)
    server = plan.settings.influxdb
    return f"{plan.closing}/sent-{digest(server.url, server.database)}" if server else []


def contest_parts(question):
    """The experiment whose subjects a question is measured on, and the searches that it draws on."""
    if not settings.notice:
        sys.exit("burnish: the config has no 'notice' section; see config/presets/")
    stage, arms = design.contest_of(settings.notice, question)
    return experiment(stage), {arm.name: experiment(arm.name) for arm in arms}


@cache
def contest_file(question):
    if question == "rq3":
        return contest_file("rq1")
    stage, runs = contest_parts(question)
    earlier = question != "rq1" and contest_file("rq1")
    rounds = settings.notice.rounds_for(question)
    key = digest(stage.run, [run.closing for run in runs.values()], rounds, earlier)
    return f"results/notice/measured/{question}.{key}.json"


def contest_inputs(wildcards):
    _, runs = contest_parts(wildcards.question)
    return {
        "selections": [
            f"{run.generation(number)}/selection.json"
            for run in runs.values()
            for number in range(1, run.generations + 1)
        ],
        "rq1": [] if wildcards.question == "rq1" else contest_file("rq1"),
    }


def contest_params(wildcards, output):
    stage, runs = contest_parts(wildcards.question)
    return {
        "notice": settings.notice.model_dump(mode="json"),
        "stage": stage.model_dump(mode="json"),
        "runs": {name: run.model_dump(mode="json") for name, run in runs.items()},
    }


def reported(wildcards):
    files = [*TUNE_SUMMARIES, *ORDER_SUMMARIES]
    if settings.notice:
        files += rules.notice.input
    return [file for file in files if os.path.exists(file) or not settings.report.finished_only]
