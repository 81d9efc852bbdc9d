from burnish.jobs import job
from burnish.order.building import Built
from burnish.order.checking import checked, unchecked
from burnish.order.experiment import Experiment

with job(snakemake.log[0]):
    experiment = Experiment.model_validate(snakemake.params.experiment)
    tests = unchecked(experiment.suite, Built.load(snakemake.input.built).program_name)
    with experiment.runner() as runner:
        checked(runner, tests, snakemake.threads).save(experiment.checked)
