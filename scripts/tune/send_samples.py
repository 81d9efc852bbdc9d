from burnish.standby import hand_over

hand_over()

from itertools import groupby
from pathlib import Path

from burnish.jobs import job
from burnish.tune.experiment import Experiment
from burnish.tune.records import Fitness, Ran
from burnish.tune.stages.query_metrics import send_generations

with job(snakemake.log[0]):
    by_generation = groupby(snakemake.input.ran, key=lambda path: Path(path).parent)
    send_generations(
        Experiment.model_validate(snakemake.params.experiment),
        (Ran.merged(map(Ran.load, shards)) for _, shards in by_generation),
        map(Fitness.load, snakemake.input.fitness),
    )
