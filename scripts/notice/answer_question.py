from burnish.standby import hand_over

hand_over()

from pathlib import Path

from burnish.jobs import job
from burnish.report.notice_figures import write_question
from burnish.tune.notice.measuring import Contest

with job(snakemake.log[0]):
    folder = Path(snakemake.output.table).parent
    write_question(snakemake.wildcards.question, Contest.load(snakemake.input[0]), folder)
