from burnish.standby import hand_over

hand_over()

from burnish.jobs import job
from burnish.tune.budget import Clock
from burnish.tune.experiment import Experiment
from burnish.tune.records import Baseline, Finalists
from burnish.tune.stages.confirm import confirm

with job(snakemake.log[0]):
    experiment = Experiment.model_validate(snakemake.params.experiment)
    confirm(
        experiment,
        Baseline.load(snakemake.input.baseline),
        Finalists.load(snakemake.input.finalists),
        snakemake.threads,
        Clock.of_this_job(),
    ).save(snakemake.output.confirmation)
    experiment.save_budget(snakemake.output.budget)
