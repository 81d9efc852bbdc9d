from burnish.standby import hand_over

hand_over()

from burnish.jobs import job
from burnish.tune.budget import Clock
from burnish.tune.experiment import Experiment
from burnish.tune.records import Baseline, Built, Selection
from burnish.tune.stages.run import run_generation

with job(snakemake.log[0]):
    experiment = Experiment.model_validate(snakemake.params.experiment)
    run_generation(
        experiment,
        Baseline.load(snakemake.input.baseline),
        Selection.load(snakemake.input.selection),
        [Built.load(shard) for shard in snakemake.input.shards],
        Clock.of_this_job(),
        snakemake.threads,
        int(snakemake.wildcards.part.removeprefix("-") or 0),
    ).save(snakemake.output[0])
