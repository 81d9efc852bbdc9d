from burnish.standby import hand_over

hand_over()

import shutil
from pathlib import Path

from burnish.files import RESULTS, replacing, write_text
from burnish.jobs import job
from burnish.report.page import render

with job(snakemake.log[0]):
    gathered = Path(snakemake.output.gathered)
    page = render(snakemake.params.title, list(map(Path, snakemake.input)), gathered)
    with replacing(RESULTS / "figures") as figures:
        shutil.copytree(gathered, figures)
    write_text(snakemake.output.page, page)
