import csv
from pathlib import Path

from burnish.config.sandbox import InfluxDB
from burnish.metrics.influx import connect
from services import influxdb, needs_docker, our_containers
from support import ROOT, needs, snakemake, write_config


def table(question, name="table"):
    return list(
        csv.DictReader(Path("results/notice", question, f"{name}.csv").read_text().splitlines())
    )


@needs_docker
@needs("influxd", "csmith")
def test_all_four_experiments_on_the_real_engine_and_server():
    def programs(seed, count):
        return {
            "csmith": {
                "seed": seed,
                "count": count,
                "largest_of": 1,
                "seconds": "2ms",
                "options": "--max-funcs 2",
            },
            "flags": "-O0",
        }

    with influxdb() as url, connect(InfluxDB(url=url)) as store:
        tune = {
            "generations": 1,
            "evolution": {"population": 2},
            "sandbox": "docker",
            "influxdb": url,
        }
        notice = {"training": programs(3, 1), "unseen": programs(1003, 2), "single": programs(3, 1)}
        write_config(
            notice=notice | {"searches": ["random"], "repeats": 1, "rounds": 8, "tune": tune}
        )
        snakemake()
        assert store.query('SELECT count(rx_bytes), max(memory_usage) FROM "stats"')[0]["max"] > 0
    assert not our_containers()
    assert [row["metric"] for row in table("rq1")] == ["S", "MR (%)", "CR (%)"]
    assert list(table("rq1")[0])[1:] == ["O1", "O2", "O3", "Ofast", "RS", "NS"]
    measured = next(row for row in table("rq1", "data") if row["method"] == "O2")
    assert measured["value"] == table("rq1")[0]["O2"]
    assert float(measured["low"]) <= float(measured["value"]) <= float(measured["high"])
    assert [row["method"] for row in table("rq1", "levels")] == ["RS", "NS"] * 3
    assert [row["against"] for row in table("rq2", "levels")] == ["O2", "O3"] * 3
    assert len(table("rq2", "data")) == 3 * 3 * 2
    assert {row["method"] for row in table("rq4")} == {
        "levels",
        "NS-S",
        "NS-MR",
        "NS-II",
        "NSGA-II",
    }
    assert Path("results/report.html").read_text().count("<svg") == 5
    curve = [
        row for row in table("rq1", "progress") if (row["metric"], row["method"]) == ("S", "NS")
    ]
    chosen = next(row for row in table("rq1", "data") if row["method"] == "NS")
    assert [row["evaluations"] for row in curve] == ["1", "2"]
    assert float(curve[0]["best"]) <= float(curve[1]["best"]) == float(chosen["claimed"])


def test_the_papers_preset_has_all_its_generations():
    done = snakemake(
        "--configfile",
        ROOT / "config/presets/notice.yaml",
        "--dry-run",
        "--quiet",
        "rules",
        "--",
        "notice",
    )
    (selects,) = {
        line.split()[1] for line in done.stdout.splitlines() if line.startswith("select ")
    }
    assert int(selects) == 100 * (2 + 3 + 2)
