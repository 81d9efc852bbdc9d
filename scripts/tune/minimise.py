from burnish.standby import hand_over

hand_over()

from burnish.jobs import job
from burnish.tune.budget import Clock
from burnish.tune.experiment import Experiment
from burnish.tune.records import Baseline, Selection
from burnish.tune.stages.minimise import choose_finalists

with job(snakemake.log[0]):
    experiment = Experiment.model_validate(snakemake.params.experiment)
    choose_finalists(
        experiment,
        Baseline.load(snakemake.input.baseline),
        Selection.load(snakemake.input.selections[-1]),
        snakemake.threads,
        Clock.of_this_job(),
    ).save(snakemake.output[0])
