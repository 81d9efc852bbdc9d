"""After each kind of edit, which jobs run and how many new measurements are taken."""

import os
import shutil
import subprocess
import sys
from collections import Counter
from pathlib import Path

import pytest
import yaml

from burnish import api
from support import BUSY, ROOT, shell, snakemake, summary_of, write, write_config

CLOSING = {"minimise": 1, "confirm": 1, "summarise": 1, "report_page": 1}
GENERATION = {"compile": 1, "run": 1, "query_metrics": 1, "select": 1}
SEARCH = {
    "subject": "busy",
    "search": "random",
    "generations": 1,
    "evolution": {"population": 2},
    "minimise": False,
    "measuring": {"confirm_runs": 30},
}
SUBJECTS = {"busy": {"sources": "busy.c", "flags": "-O0"}}


def measurements():
    files = [
        *Path("results").glob("tune/*/*/measured/*"),
        *Path("results").glob("tune/*/*/builds/*/*/build.json"),
    ]
    return {path: path.stat().st_mtime_ns for path in files}


def rerun(**config):
    """The jobs that ran and the files of samples that were added. No earlier one may change."""
    before = measurements()
    write_config(**{"subjects": SUBJECTS, "tune": {"a": SEARCH}} | config)
    jobs = Counter(rule for rule in snakemake().rules if rule != "all")
    after = measurements()
    assert all(after[path] == stamp for path, stamp in before.items() if "measured" in path.parts)
    return jobs, [path for path in after.keys() - before.keys() if "measured" in path.parts]


@pytest.fixture(scope="session")
def first_run(tmp_path_factory):
    folder = tmp_path_factory.mktemp("first-run")
    with pytest.MonkeyPatch.context() as patch:
        patch.chdir(folder)
        write("busy.c", BUSY)
        jobs, samples = rerun()
    assert (jobs, len(samples)) == ({"baseline": 1} | GENERATION | CLOSING, 2)
    return folder


@pytest.fixture(autouse=True)
def finished(first_run, work_folder):
    """A copy, which also shows that a work folder can be moved."""
    shutil.copytree(first_run, ".", dirs_exist_ok=True)


def test_nothing_runs_after_comments_key_order_cores_or_a_touch():
    config = yaml.safe_dump(
        {"tune": {"a": SEARCH | {"seed": 0}}, "subjects": SUBJECTS}, sort_keys=True
    )
    write("config/config.yaml", f"# A comment.\n{config}")
    os.utime("busy.c")
    assert snakemake(cores=1).rules == []


def test_nothing_runs_after_a_reinstall():
    copy = Path("elsewhere").resolve()
    for name in ["rules", "scripts", "envs", "profiles"]:
        shutil.copytree(ROOT / name, copy / name, copy_function=shutil.copy)
    shutil.copy(ROOT / "Snakefile", copy)
    command = [sys.executable, "-m", "snakemake", "--cores", "2", "--snakefile", copy / "Snakefile"]
    assert "Nothing to be done" in subprocess.run(command, capture_output=True, text=True).stderr


def test_more_generations_run_only_the_added_ones():
    jobs, samples = rerun(tune={"a": SEARCH | {"generations": 2}})
    assert jobs == GENERATION | CLOSING
    assert [path.name.split(".")[1] for path in samples] == ["2", "2"]


def test_going_back_to_fewer_generations_brings_their_winner_back():
    winner = summary_of("a")["best"]
    rerun(tune={"a": SEARCH | {"generations": 2}})
    for binaries in Path("results/tune/a").glob("*/builds/*/*/bin"):
        shutil.rmtree(binaries)  # As a longer search does, once they have lost.
    assert rerun() == ({"summarise": 1, "report_page": 1}, [])
    assert summary_of("a")["best"] == winner
    assert Path("results/tune/a", winner["binary"]).exists()


def test_more_budget_runs_only_the_added_generations():
    search = {"subject": "busy", "measuring": {"confirm_runs": 30}, "minimise": False}
    rerun(tune={"a": search | {"budget": "3 builds"}})
    jobs, samples = rerun(tune={"a": search | {"budget": "4 builds"}})
    assert jobs == GENERATION | CLOSING
    assert {path.name.split(".")[1] for path in samples} <= {"3"}
    assert summary_of("a")["search"]["builds"] == 4


def test_an_added_or_changed_experiment_runs_alone_and_an_undone_edit_measures_nothing():
    write("other.c", BUSY)
    config = {
        "subjects": SUBJECTS | {"other": {"sources": "other.c"}},
        "tune": {"a": SEARCH, "b": SEARCH | {"subject": "other"}},
    }
    for source in [BUSY, BUSY + "int added;"]:
        write("other.c", source)
        jobs, samples = rerun(**config)
        assert jobs == {"baseline": 1} | GENERATION | CLOSING
        assert {path.parts[2] for path in samples} == {"b"}
    write("other.c", BUSY)
    assert rerun(**config) == ({"summarise": 1, "report_page": 1}, [])


def test_a_report_setting_redoes_only_the_report():
    assert rerun(report={"title": "Mine"}) == ({"report_page": 1}, [])
    assert "<h1>Mine</h1>" in Path("results/report.html").read_text()


def test_results_load_as_tables():
    results, trials = api.tune_results(), api.tune_trials("a")
    assert list(results["role"]) == ["baseline", "best"]
    assert results["ratio"][1] == summary_of("a")["best"]["ratio"]
    assert list(trials["generation"]) == [1, 1] and (trials["time_ratio"] > 0).all()


def test_snakemakes_own_report():
    snakemake("--report", "snakemake.html")
    assert "progress.svg" in Path("snakemake.html").read_text()


def test_the_graph_needs_no_cores():
    graph = shell(f"{sys.executable} -m snakemake --snakefile {ROOT}/Snakefile --dag")
    assert all(rule in graph for rule in GENERATION | CLOSING)


def test_use_as_a_module():
    write(
        "mine.smk",
        f"""
        module burnish:
            snakefile: {str(ROOT / "Snakefile")!r}
            config: {{"subjects": {SUBJECTS}, "tune": {{"c": {SEARCH}}}}}

        use rule * from burnish as burnish_*
        """,
    )
    command = [
        sys.executable,
        "-m",
        "snakemake",
        "--cores",
        "2",
        "--snakefile",
        "mine.smk",
        "burnish_tune",
    ]
    done = subprocess.run(command, capture_output=True, text=True)
    assert done.returncode == 0, done.stderr
    assert summary_of("c")["verdict"] == "improved"
