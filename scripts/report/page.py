from pathlib import Path

from burnish.files import write_text
from burnish.jobs import job
from burnish.report.page import render

with job(snakemake.log[0]):
    results = [Path(file) for file in snakemake.input]
    write_text(
        snakemake.output.page,
        render(snakemake.params.title, results, Path(snakemake.output.figures)),
    )
