from burnish.standby import hand_over

hand_over()

from burnish.jobs import job
from burnish.tune.budget import Clock
from burnish.tune.experiment import Experiment
from burnish.tune.records import Baseline, Ran
from burnish.tune.stages.query_metrics import query_fitness

with job(snakemake.log[0]):
    experiment = Experiment.model_validate(snakemake.params.experiment)
    query_fitness(
        experiment,
        Baseline.load(snakemake.input.baseline),
        Ran.merged(map(Ran.load, snakemake.input.ran)),
        int(snakemake.wildcards.generation),
        Clock.of_this_job(),
    ).save(snakemake.output[0])
