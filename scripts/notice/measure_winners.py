from burnish.standby import hand_over

hand_over()

from burnish.config.notice import Notice
from burnish.jobs import job
from burnish.tune.experiment import Experiment
from burnish.tune.notice.measuring import Contest, measure_rq1, measure_rq2, measure_rq4

with job(snakemake.log[0]):
    given, threads = snakemake.params.contest, snakemake.threads
    notice, stage = (
        Notice.model_validate(given["notice"]),
        Experiment.model_validate(given["stage"]),
    )
    runs = {name: Experiment.model_validate(run) for name, run in given["runs"].items()}
    match snakemake.wildcards.question:
        case "rq1":
            contest = measure_rq1(notice, stage, runs, threads)
        case "rq2":
            contest = measure_rq2(notice, stage, Contest.load(snakemake.input.rq1), threads)
        case "rq4":
            contest = measure_rq4(notice, stage, runs, Contest.load(snakemake.input.rq1), threads)
    contest.save(snakemake.output[0])
