from burnish.jobs import job
from burnish.tune.budget import Clock
from burnish.tune.compiling import compile_shard
from burnish.tune.experiment import Experiment
from burnish.tune.records import Baseline, Selection

with job(snakemake.log[0]):
    experiment = Experiment.model_validate(snakemake.params.experiment)
    compile_shard(
        experiment,
        Baseline.load(snakemake.input.baseline),
        Selection.load(snakemake.input.selection),
        int(snakemake.wildcards.shard),
        snakemake.threads,
        Clock.of_this_job(),
    ).save(snakemake.output[0])
