import os
import re
from pathlib import Path

import pytest
from ruamel.yaml import YAML

from support import BUSY, ROOT, burnish, write, write_config

RULES = {
    name: body
    for file in (ROOT / "rules").glob("*.smk")
    for name, body in re.findall(r"^rule (\w+):\n((?: .*\n)+)", file.read_text(), re.MULTILINE)
}


@pytest.mark.parametrize("name", ["slurm", "cluster-generic"])
def test_no_submitted_job_asks_for_all_of_the_profiles_cores(name):
    profile = YAML().load(ROOT / "profiles" / name / "config.yaml")
    greedy = {
        rule for rule, body in RULES.items() if "threads:" in body and "localrule" not in body
    }
    assert greedy and greedy <= profile["set-threads"].keys() <= RULES.keys()
    assert profile["set-resources"].keys() <= RULES.keys()


def test_the_generic_profile_submits_its_jobs_and_timing_jobs_alone():
    """This qsub notes its options, and runs the job from another folder, as PBS does."""
    qsub = """
        #!/bin/bash
        echo "${@:1:$#-1}" >>submitted
        cd / && "${@: -1}" >&2
        echo $$
    """
    write("bin/qsub", qsub).chmod(0o755)
    subject = {"sources": str(write("busy.c", BUSY))}
    write_config(tune={"a": {"subject": subject, "budget": "2 builds", "generations": 1}})
    burnish(
        *["run", "--profile", "cluster-generic", "--seconds-between-status-checks", 1],
        *["--until", "select"],
        env={"PATH": f"{Path('bin').resolve()}:{os.environ['PATH']}"},
    )
    assert Path("submitted").read_text().splitlines() == [
        f"-V -N burnish-{rule} -l select=1:ncpus=8:mem={memory}mb -l walltime=00:120:00 -l place={place}"
        for rule, memory, place in [
            ("baseline", 10000, "excl"),
            ("compile", 4000, "shared"),
            ("run", 10000, "excl"),
        ]
    ]
    assert list(Path("results").glob("tune/a/*/generations/1/selection.json"))
