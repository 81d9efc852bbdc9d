from burnish.jobs import job
from burnish.order.candidates import Candidates
from burnish.order.experiment import Experiment
from burnish.order.passes import Track
from burnish.order.speedup import SpeedUp
from burnish.order.suitefile import SuiteFile
from burnish.order.timing import time_orders

with job(snakemake.log[0]):
    experiment = Experiment.model_validate(snakemake.params.experiment)
    candidates = Candidates.load(snakemake.input.candidates)
    speed_up = SpeedUp.load(snakemake.input.speed_up)
    with experiment.runner() as runner:
        track = Track.of(runner, SuiteFile.load(experiment.checked))
        timings = time_orders(track, candidates, speed_up, experiment.settings, experiment.rounds)
    timings.save(snakemake.output[0])
