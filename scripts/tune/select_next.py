from burnish.standby import hand_over

hand_over()

from burnish.jobs import job
from burnish.tune.budget import Clock
from burnish.tune.experiment import Experiment
from burnish.tune.records import Baseline, Fitness, Ran, Selection
from burnish.tune.stages.select import discard_losers, select

with job(snakemake.log[0]):
    experiment = Experiment.model_validate(snakemake.params.experiment)
    baseline = Baseline.load(snakemake.input.baseline)
    selection = select(
        experiment,
        baseline,
        Selection.load(snakemake.input.selection),
        Fitness.load(snakemake.input.fitness),
        Clock.of_this_job(),
    )
    selection.save(snakemake.output[0])
    discard_losers(selection, Ran.merged(map(Ran.load, snakemake.input.ran)), baseline)
