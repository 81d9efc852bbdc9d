"""Versions 2 and 3, which Debian lacks, and servers that misbehave, played by a small one of our own.

Its answers for versions 2 and 3 follow those versions' source.
"""

import base64
import json
import threading
from contextlib import closing, contextmanager, suppress
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from urllib.parse import parse_qs

import pytest
from hypothesis import given
from hypothesis import strategies as st

from burnish.config.sandbox import InfluxDB
from burnish.errors import BurnishError
from burnish.metrics import influx_server
from burnish.metrics.influx_server import Server


@contextmanager
def played(answer, scheme="http"):
    """`answer(request)` gives the status, the headers and the body. Yields a client, and the requests."""
    requests, over = [], threading.Event()

    class Handler(BaseHTTPRequestHandler):
        def do_GET(self):
            self.body, self.over = self.rfile.read(int(self.headers["Content-Length"] or 0)), over
            requests.append(self)
            status, headers, body = answer(self)
            with suppress(OSError):
                self.send_response(status)
                for name, value in ({"Content-Length": len(body.encode())} | headers).items():
                    self.send_header(name, value)
                self.end_headers()
                self.wfile.write(body.encode())
            if "X-Stall" in headers:
                over.wait()

        def do_POST(self):
            self.do_GET()

        def log_message(self, *_):
            pass

    with ThreadingHTTPServer(("127.0.0.1", 0), Handler) as server:
        threading.Thread(target=server.serve_forever, args=[0.01]).start()
        try:
            url = f"{scheme}://127.0.0.1:{server.server_port}/behind/a/proxy"
            with closing(Server(InfluxDB(url=url))) as client:
                yield client, requests
        finally:
            over.set()
            server.shutdown()


def with_databases(ping, *names):
    series = [{"name": "databases", "columns": ["name"], "values": [[name] for name in names]}]
    listing = 200, {}, json.dumps({"results": [{"series": series}]})
    return lambda request: ping if request.path.endswith("/ping") else listing


VERSION_2 = 204, {"X-Influxdb-Version": "v2.7.12"}, ""


def test_version_2_gets_a_token_and_must_have_the_bucket(monkeypatch):
    monkeypatch.setenv("INFLUXDB_TOKEN", "abc==\n")
    with played(with_databases(VERSION_2, "burnish")) as (server, requests):
        server.prepare()
        server.write(["m f=1 1"])
    assert {request.headers["Authorization"] for request in requests} == {"Token abc=="}
    assert requests[-1].path == "/behind/a/proxy/write?db=burnish"
    with played(with_databases(VERSION_2, "other")) as (server, _):
        pytest.raises(BurnishError, server.prepare).match("influx bucket create --name burnish")


@pytest.mark.parametrize(
    "ping",
    [
        (200, {}, '{"version":"3.0.0","revision":"x"}'),
        (200, {"X-Influxdb-Version": "3.10.1"}, "{}"),
    ],
)
def test_version_3_is_asked_for_no_list_of_databases(ping):
    with played(with_databases(ping)) as (server, requests):
        server.prepare()
        server.query("SELECT 'DATABASE é'")
    assert len(requests) == 2
    assert parse_qs(requests[1].body.decode()) == {"q": ["SELECT 'DATABASE é'"], "db": ["burnish"]}


def test_a_proxy_need_not_pass_on_the_ping():
    with played(with_databases((404, {}, ""), "burnish")) as (server, requests):
        server.prepare()
    assert b"SHOW+DATABASES" in requests[-1].body


@pytest.mark.parametrize(
    ("answer", "message"),
    [
        (lambda request: request.over.wait() and (204, {}, ""), "no answer in 0.2 s"),
        (lambda _: (200, {"Content-Length": 99, "X-Stall": 1}, "{"), "no answer in 0.2 s"),
        (lambda _: (503, {"Content-Length": 99, "X-Stall": 1}, "{"), "no answer in 0.2 s"),
        (lambda _: (200, {"Content-Length": 99}, "{"), "the connection was lost"),
        (lambda _: (200, {}, "<html>Grafana</html>"), "its answer is not InfluxDB's"),
        (lambda _: (200, {}, '{"error": "too\\nbusy"}'), ": too busy$"),
        (lambda _: (502, {}, ""), "HTTP 502 Bad Gateway"),
        (lambda _: (307, {"Location": "/moved?q=1"}, ""), "redirects to /moved; put"),
    ],
)
def test_a_server_that_misbehaves_gives_one_line(answer, message, monkeypatch):
    monkeypatch.setattr(influx_server, "PATIENCE_S", 0.2 if "0.2" in message else 30)
    with played(answer) as (server, requests):
        pytest.raises(BurnishError, server.query, "SHOW SERIES").match(f"^InfluxDB at .*{message}")
    assert len(requests) <= 1


def test_https_to_a_plain_server_is_named():
    with played(lambda _: (204, {}, ""), "https") as (server, _):
        pytest.raises(BurnishError, server.prepare).match(r"no answer \(SSLError")


def test_a_write_that_was_partly_dropped_is_an_error():
    said = '{"error":"partial write: max-values-per-tag limit exceeded (100000/100000)"}'
    with played(lambda _: (400, {}, said)) as (server, _):
        pytest.raises(BurnishError, server.write, ["m f=1 1"]).match("max-values-per-tag")


@pytest.mark.parametrize("token", ["s3cr3t-t0ken", "me:s3cr3t:é"])
@pytest.mark.parametrize("padding", [0, 288])
def test_an_error_page_that_repeats_the_secret_is_masked(token, padding, monkeypatch):
    monkeypatch.setenv("INFLUXDB_TOKEN", token)

    def page(request):
        return (
            403,
            {},
            f"{'.' * padding}{request.headers['Authorization']} {token.split(':', 1)[-1]}",
        )

    with played(page) as (server, _):
        message = str(pytest.raises(BurnishError, server.prepare).value)
    assert "***" in message and "check $INFLUXDB_TOKEN" in message
    assert "s3cr" not in message and base64.b64encode(token.encode()).decode()[:5] not in message


@pytest.mark.parametrize("token", ["s3cr3t\nmore", "“s3cr3t”"])
def test_a_token_that_no_header_can_hold_is_refused_unseen(token, monkeypatch):
    monkeypatch.setenv("INFLUXDB_TOKEN", token)
    with (
        pytest.raises(
            BurnishError, match=r"^\$INFLUXDB_TOKEN holds a character that no token has$"
        ),
        played(None),
    ):
        pass


KEYS = st.sampled_from(["results", "series", "columns", "values", "tags", "partial", "error"])
JSON = st.recursive(
    st.none() | st.integers(0, 1) | KEYS,
    lambda inner: st.lists(inner, max_size=2) | st.dictionaries(KEYS, inner, max_size=3),
    max_leaves=8,
)
SERIES = st.fixed_dictionaries({}, optional=dict.fromkeys(["columns", "values", "tags"], JSON))


def test_any_answer_gives_rows_or_a_message():
    answers = []
    with played(lambda _: (200, {}, json.dumps(answers[-1]))) as (server, _):

        @given(JSON | SERIES.map(lambda series: {"results": [{"series": [series]}]}))
        def ask(answer):
            answers.append(answer)
            with suppress(BurnishError):
                assert all(isinstance(row, dict) for row in server.query("SHOW SERIES"))

        ask()
