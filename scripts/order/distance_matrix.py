from burnish.jobs import job
from burnish.order.experiment import Experiment
from burnish.order.permuting import measure_distances

with job(snakemake.log[0]):
    experiment = Experiment.model_validate(snakemake.params.experiment)
    measure_distances(experiment, snakemake.threads).save(snakemake.output[0])
