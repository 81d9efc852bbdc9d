from burnish.standby import hand_over

hand_over()

from burnish.jobs import job
from burnish.tune.budget import Clock
from burnish.tune.experiment import Experiment
from burnish.tune.stages.baseline import establish

with job(snakemake.log[0]):
    experiment = Experiment.model_validate(snakemake.params.experiment)
    baseline, selection = establish(experiment, snakemake.threads, Clock.of_this_job())
    baseline.save(snakemake.output.baseline)
    selection.save(snakemake.output.selection)
