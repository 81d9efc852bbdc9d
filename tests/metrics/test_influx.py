import base64
import json
import re
import urllib.parse
import urllib.request
from pathlib import Path

import pytest

from burnish.config.sandbox import InfluxDB
from burnish.errors import BurnishError
from burnish.metrics.influx import connect
from burnish.metrics.store import Samples
from burnish.tune.budget import Clock
from burnish.tune.fitness import query_fitness
from burnish.tune.running import samples_files
from services import free_port, influxdb
from support import BUSY, ROOT, burnish, needs, snakemake, write, write_config
from tuning import experiment_of, first_generation

pytestmark = needs("influxd")


def test_the_server_gives_the_files_fitness_and_answers_the_papers_and_grafanas_queries():
    subject = {"sources": str(write("busy.c", BUSY)), "run": ["{exe}", "{exe} again"]}
    with_files = experiment_of(subject)
    baseline, ran = first_generation(with_files)
    with influxdb() as url, connect(InfluxDB(url=url)) as store:
        with_server = experiment_of(subject, influxdb=url)
        assert with_server.run == with_files.run
        expected = query_fitness(with_files, baseline, ran, 1, Clock()).trials
        for _ in range(2):
            assert query_fitness(with_server, baseline, ran, 1, Clock()).trials == expected

        everything = [Samples.load(file) for file in samples_files(ran)]
        assert store.query("SELECT count(wall) FROM runs")[0]["count"] == sum(
            len(s.runs) for s in everything
        )
        name = everything[0].container_name
        write_config(tune={"it": {"subject": subject, "influxdb": url}})
        as_printed = f"select max (memory_usage) from stats where container_name='{name}'"
        answer = json.loads(burnish("query", as_printed).stdout)
        assert answer["max"] == max(point["memory_usage"] for point in everything[0].profile)

        dashboard = json.loads((ROOT / "envs/grafana/dashboards/burnish.json").read_text())
        queries = [target["query"] for panel in dashboard["panels"] for target in panel["targets"]]
        queries += [variable["query"] for variable in dashboard["templating"]["list"]]
        macros = {
            "$timeFilter": "time > now() - 1h",
            "$experiment": "it",
            "$container": re.escape(name),
        }
        assert len(queries) > 5
        for query in queries:
            for macro, value in macros.items():
                query = query.replace(macro, value)
            assert store.query(query) or "rx_bytes" in query, (
                query
            )  # Only containers have a network.


def test_names_stay_text():
    name = 'it\'s a "name", =odd; DROP DATABASE burnish --'
    runs = [{"round": 0, "workload": 0, "time": 0.1}]
    Samples(
        container_name=name,
        experiment=name,
        generation=1,
        machine="",
        started_ns=5,
        profile=[],
        runs=runs,
    ).save("s.json")
    with influxdb() as url, connect(InfluxDB(url=url)) as store:
        assert store.runs([Path("s.json")]) == [runs]
        with pytest.raises(BurnishError, match="not found"):
            store.query("SELECT * FROM absent.autogen.runs")


def test_after_an_outage_the_samples_are_sent_without_measuring_again_and_the_token_is_nowhere():
    port, secret = free_port(), "s3cr3t-word"
    url, env = f"http://127.0.0.1:{port}", {"INFLUXDB_TOKEN": f"me:{secret}"}
    subject = {"sources": str(write("busy.c", BUSY))}
    write_config(
        tune={"it": {"subject": subject, "budget": "3 builds", "generations": 1, "influxdb": url}}
    )
    locked = {"INFLUXDB_HTTP_AUTH_ENABLED": "true"}
    with influxdb(port, **locked):
        statement = f"CREATE USER me WITH PASSWORD '{secret}' WITH ALL PRIVILEGES"
        urllib.request.urlopen(f"{url}/query", urllib.parse.urlencode({"q": statement}).encode())
        refused = burnish("run", check=False, env={"INFLUXDB_TOKEN": "me:wrong"})
        assert "HTTP 401" in refused.stdout and "$INFLUXDB_TOKEN" in refused.stdout
        said = snakemake("--until", "run", env=env).stdout
    failed = burnish("run", check=False, env=env)
    assert failed.returncode and f"InfluxDB at {url}: no answer" in failed.stdout
    assert "Traceback" not in failed.stdout
    with influxdb(port, **locked):
        again = snakemake("--until", "select", env=env)
    assert again.rules == ["query_metrics", "select"]

    kept = [
        path for folder in ["results", ".snakemake", "config"] for path in Path(folder).rglob("*")
    ]
    everything = (said + failed.stdout + again.stdout).encode() + b"".join(
        p.read_bytes() for p in kept if p.is_file()
    )
    assert secret.encode() not in everything
    assert base64.b64encode(env["INFLUXDB_TOKEN"].encode()) not in everything
