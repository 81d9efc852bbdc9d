"""The InfluxDB store.

It uses only /write and /query with InfluxQL, which versions 1, 2 and 3 all serve. The client's own
write and query APIs need /api/v2, which older 1.x servers lack.
"""

import json
import os
import re
from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager
from pathlib import Path
from typing import Any

from influxdb_client import InfluxDBClient, Point
from influxdb_client.rest import ApiException
from urllib3.exceptions import HTTPError

from burnish.config.sandbox import InfluxDB
from burnish.errors import BurnishError
from burnish.metrics.store import Row, Samples

#: The paper's measurement, with the resource profiles.
STATS = "stats"
RUNS = "runs"
GENERATIONS = "generations"

_LINES_A_REQUEST = 5000
#: `time` is InfluxDB's own column, and cannot be a field.
_FIELD_NAMES = {"time": "wall"}
_ROW_NAMES = {field: name for name, field in _FIELD_NAMES.items()}


class InfluxStore:
    def __init__(self, client: Any, server: InfluxDB, token: str) -> None:
        self._client, self._server, self._token = client, server, token

    def runs(self, files: Sequence[Path]) -> list[list[Row]]:
        """Sends the files, then asks for them. A point sent twice has one time and tags, so it is one."""
        everything = [Samples.load(file) for file in files]
        self.write([point for samples in everything for point in _points(samples)])
        return [self._runs_of(samples) for samples in everything]

    def note_progress(
        self, experiment: str, run: str, generation: int, at_ns: int, row: Row
    ) -> None:
        tags = {"experiment": experiment, "run": run}
        self.write([_point(GENERATIONS, tags, at_ns, {"generation": generation, **row})])

    def _runs_of(self, samples: Samples) -> list[Row]:
        found = self.query(
            f'SELECT *::field FROM "{RUNS}" WHERE "container_name" = $name',
            name=samples.container_name,
        )
        if len(found) != len(samples.runs):
            raise self._error(
                f"it returned {len(found)} of the {len(samples.runs)} runs of {samples.container_name}; "
                "check its retention policy and row limit"
            )
        return [
            {
                _ROW_NAMES.get(k, k): float(v)
                for k, v in row.items()
                if k != "time" and v is not None
            }
            for row in found
        ]

    def prepare(self) -> None:
        """Only 1.x makes a database through InfluxQL; 3.x does on the first write, 2.x never."""
        names = {row["name"] for row in self.query("SHOW DATABASES")}
        if self._server.database not in names and self._major_version() == "1":
            self.query(f'CREATE DATABASE "{self._server.database}"')

    def write(self, points: Sequence[Any]) -> None:
        for start in range(0, len(points), _LINES_A_REQUEST):
            body = "\n".join(p.to_line_protocol() for p in points[start : start + _LINES_A_REQUEST])
            self._request("POST", "/write", {"db": self._server.database}, body.encode())

    def query(self, statement: str, **values: str) -> list[dict[str, Any]]:
        """Rows of the answer. `values` are bound to `$names`, so they are never read as InfluxQL."""
        arguments = {"q": statement} | ({"params": json.dumps(values)} if values else {})
        if (
            "DATABASE" not in statement
        ):  # Some versions refuse to list them from one that is absent.
            arguments["db"] = self._server.database
        method = "POST" if statement.startswith("CREATE") else "GET"
        try:
            results = json.loads(self._request(method, "/query", arguments).data)["results"]
        except (ValueError, KeyError):
            raise self._error("its answer is not InfluxDB's") from None
        rows = []
        for result in results:
            if "error" in result:  # These come with status 200.
                raise self._error(result["error"])
            for series in result.get("series", []):
                if series.get("partial") or result.get("partial"):
                    raise self._error("it cut the answer short; raise its max-row-limit")
                named = (
                    dict(zip(series["columns"], row, strict=True))
                    for row in series.get("values", [])
                )
                rows += [series.get("tags", {}) | row for row in named]
        return rows

    def _major_version(self) -> str:
        version = self._request("GET", "/ping", {}).headers.get("X-Influxdb-Version", "")
        return str(version).lstrip("v").partition(".")[0]

    def _request(
        self, method: str, path: str, arguments: Mapping[str, str], body: bytes = b""
    ) -> Any:
        try:
            return self._client.api_client.call_api(
                path,
                method,
                query_params=list(arguments.items()),
                header_params={"Content-Type": "text/plain"} if body else {},
                body=body or None,
                _preload_content=False,
                _return_http_data_only=True,
            )
        except ApiException as error:
            hint = f"; check ${self._server.token_variable}" if error.status in (401, 403) else ""
            said = (
                error.body.decode(errors="replace") if isinstance(error.body, bytes) else error.body
            )
            raise self._error(
                f"HTTP {error.status} {(said or error.reason).strip()[:300]}{hint}"
            ) from None
        except HTTPError as error:
            raise self._error(f"no answer ({type(error).__name__})") from None

    def _error(self, cause: str) -> BurnishError:
        cause = cause.replace(self._token, "***") if self._token else cause
        return BurnishError(f"InfluxDB at {self._server.url}: {cause}")


def from_papers_dialect(statement: str) -> str:
    """The paper's query predates 1.0, since which `stats` is a keyword and `max (x)` is no call."""
    parts = re.split(r"""('(?:[^'\\]|\\.)*'|"(?:[^"\\]|\\.)*")""", statement)
    for index in range(0, len(parts), 2):
        code = re.sub(r"(?i)\b(max|min|mean|median|sum|count)\s+\(", r"\1(", parts[index])
        parts[index] = re.sub(r"(?i)\b(from\s+)stats\b", rf'\1"{STATS}"', code)
    return "".join(parts)


def _point(measurement: str, tags: Mapping[str, str], at_ns: int, row: Row) -> Any:
    # A field's type is fixed by its first point, so all are floats.
    fields = {_FIELD_NAMES.get(name, name): float(value) for name, value in row.items()}
    return Point.from_dict(
        {"measurement": measurement, "tags": tags, "fields": fields, "time": at_ns}
    )


def _points(samples: Samples) -> Iterator[Any]:
    tags = {
        "container_name": samples.container_name,
        "experiment": samples.experiment,
        "generation": str(samples.generation),
    }
    for row in samples.profile:
        yield _point(STATS, tags, samples.started_ns + round(row["elapsed"] * 1e9), row)
    for index, row in enumerate(samples.runs):
        yield _point(RUNS, tags, samples.started_ns + index * 1000, row)


@contextmanager
def connect(server: InfluxDB) -> Iterator[InfluxStore]:
    token = os.environ.get(server.token_variable, "").strip()
    if not token.isprintable():
        raise BurnishError(f"${server.token_variable} holds a control character")
    # 1.x has users, whose `name:password` goes as basic authentication; later tokens have no colon.
    with InfluxDBClient(
        server.url, token or None, timeout=30_000, auth_basic=":" in token
    ) as client:
        store = InfluxStore(client, server, token)
        store.prepare()
        yield store
