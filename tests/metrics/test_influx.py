import base64
import json
import re
import time
import urllib.parse
import urllib.request
import uuid
from contextlib import chdir
from pathlib import Path

import pytest
from hypothesis import example, given
from hypothesis import strategies as st

from burnish.config.sandbox import InfluxDB
from burnish.errors import BurnishError
from burnish.metrics.influx import connect, from_papers_dialect
from burnish.metrics.samples import Samples
from burnish.metrics.store import FileStore
from burnish.tune.budget import Clock
from burnish.tune.journal import samples_files
from burnish.tune.stages.query_metrics import query_fitness
from services import free_port, influxdb
from support import BUSY, burnish, needs, snakemake, write, write_config
from tuning import experiment_of, first_generation

pytestmark = needs("influxd")


def test_the_server_gives_the_files_fitness_and_answers_the_papers_query():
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


@pytest.fixture(scope="module")
def url(tmp_path_factory):
    with (
        chdir(tmp_path_factory.mktemp("server")),
        influxdb(INFLUXDB_HTTP_MAX_ROW_LIMIT="10000") as address,
    ):
        yield address


def samples_file(name, runs=1, started_ns=None):
    rows = [{"round": index, "workload": 0, "time": 1e-7 * (index + 1)} for index in range(runs)]
    path = Path(f"{uuid.uuid4().hex}.json")
    Samples(
        container_name=name,
        experiment=name,
        generation=1,
        machine="",
        started_ns=started_ns or time.time_ns(),
        profile=[{"elapsed": 0, "memory_usage": 1e16}],
        runs=rows,
    ).save(path)
    return path


AWKWARD = st.text(st.sampled_from("\\'\", =\n\r\t\0#%$;/nDROPé\u2028"), min_size=1, max_size=12)


@given(names=st.lists(AWKWARD | st.text(min_size=1), min_size=1, max_size=4, unique=True))
@example(
    names=['it\'s a "name", =odd; DROP DATABASE burnish --', "' OR ''='", "a\\", "a\\ ", "a%5C"]
)
def test_names_stay_text(url, names):
    files = [samples_file(name, runs=index + 1) for index, name in enumerate(names)]
    with connect(InfluxDB(url=url)) as store:
        assert store.runs(files) == FileStore().runs(files)
        assert store.query("SHOW MEASUREMENTS") == [{"name": "runs"}, {"name": "stats"}]


def test_a_name_that_a_config_allows_is_stored_as_it_is(url):
    with connect(InfluxDB(url=url, database="as-it.is")) as store:
        store.runs([samples_file("café 1.10+x-DATABASE")])
        (row,) = store.query("SELECT * FROM runs WHERE experiment = 'café 1.10+x-DATABASE'")
    assert row["container_name"] == "café 1.10+x-DATABASE"


def test_many_runs_pass_a_row_limit_and_an_answer_that_it_cut_is_an_error(url):
    files = [samples_file(f"c{index}", runs=2600 if index < 4 else 1) for index in range(60)]
    with connect(InfluxDB(url=url, database="many")) as store:
        assert store.runs(files) == FileStore().runs(files)
        pytest.raises(BurnishError, store.query, "SELECT wall FROM runs").match("max-row-limit")
        pytest.raises(BurnishError, store.query, "SELECT * FROM absent.autogen.runs").match(
            "not found"
        )
        pytest.raises(BurnishError, store.query, "SELECT").match("error parsing query")


def test_catching_up_sends_what_is_missing_and_not_yet_expired(url, monkeypatch):
    known, missing, expired = samples_file("a"), samples_file("b"), samples_file("c", started_ns=5)
    with connect(InfluxDB(url=url, database="late")) as store:
        store.query('ALTER RETENTION POLICY autogen ON "late" DURATION 30d')
        store.runs([known])
        sent, write_lines = [], store.write
        monkeypatch.setattr(store, "write", lambda lines: (sent.extend(lines), write_lines(lines)))
        store.catch_up([known, missing, expired])
        assert sent and not any("container_name=a" in line for line in sent)
        assert [row["container_name"] for row in store.query('SELECT * FROM "stats"')] == ["a", "b"]
        pytest.raises(BurnishError, store.runs, [expired]).match(
            "0 of the 1 runs.*retention policy"
        )


@given(
    st.lists(st.sampled_from(["from stats", "max (", "'", '"', "\\", " "])), st.sampled_from("'\"")
)
def test_the_papers_dialect_is_respelt_only_outside_quotes(pieces, mark):
    text = mark + re.sub(rf"[\\{mark}]", r"\\\g<0>", "".join(pieces)) + mark
    assert (
        from_papers_dialect(f"select MAX  (a), {text} from stats where b = {text}")
        == f'select MAX(a), {text} from "stats" where b = {text}'
    )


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
