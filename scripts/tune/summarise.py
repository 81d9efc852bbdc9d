from burnish.standby import hand_over

hand_over()

from burnish.files import write_json
from burnish.jobs import job
from burnish.tune.experiment import Experiment
from burnish.tune.records import Baseline, Finalists, Fitness
from burnish.tune.stages.confirm import Confirmation
from burnish.tune.stages.summarise import summarise

with job(snakemake.log[0]):
    experiment = Experiment.model_validate(snakemake.params.experiment)
    summary = summarise(
        experiment,
        Baseline.load(snakemake.input.baseline),
        Finalists.load(snakemake.input.finalists),
        Confirmation.load(snakemake.input.confirmation),
        map(Fitness.load, snakemake.input.generations),
    )
    write_json(snakemake.output[0], summary)
