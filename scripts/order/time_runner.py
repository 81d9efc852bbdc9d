from burnish.jobs import job
from burnish.order.experiment import Experiment
from burnish.order.speedup import measure_speed_up
from burnish.order.suitefile import SuiteFile

with job(snakemake.log[0]):
    experiment = Experiment.model_validate(snakemake.params.experiment)
    with experiment.runner() as runner:
        measure_speed_up(runner, SuiteFile.load(experiment.checked)).save(snakemake.output[0])
