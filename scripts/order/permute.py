from burnish.jobs import job
from burnish.order.experiment import Experiment
from burnish.order.permuting import permute

with job(snakemake.log[0]):
    experiment = Experiment.model_validate(snakemake.params.experiment)
    permute(experiment, snakemake.threads).save(snakemake.output[0])
