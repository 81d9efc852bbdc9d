"""Speaks to an InfluxDB server, and turns its faults into messages that hold no secret.

It uses only /ping, /write and /query with InfluxQL, which versions 1, 2 and 3 all serve. The client's
own write and query APIs need /api/v2, which older 1.x servers lack.
"""

import json
import os
import re
from base64 import b64encode
from collections.abc import Iterator, Mapping, Sequence
from contextlib import suppress
from typing import Any
from urllib.parse import urlencode

from influxdb_client import InfluxDBClient
from influxdb_client.rest import ApiException
from urllib3.exceptions import ConnectTimeoutError, HTTPError, NewConnectionError, ReadTimeoutError

from burnish.config.sandbox import InfluxDB
from burnish.errors import BurnishError

#: How long the server may be silent.
PATIENCE_S = 30

#: About 2 MB. Version 3 takes up to 10 MB, and version 1 up to 25.
_LINES_A_REQUEST = 5000
_EXPIRED = re.compile(r"(beyond|outside)[a-z ]* retention")


class _Refused(BurnishError):
    """The server answered, but not with success."""


class Server:
    def __init__(self, settings: InfluxDB) -> None:
        self._settings = settings
        self._token = os.environ.get(settings.token_variable, "").strip()
        # 1.x has users, whose `name:password` goes as basic authentication; tokens have no colon.
        is_user = ":" in self._token
        if not (self._token.isprintable() and (is_user or self._token.isascii())):
            raise BurnishError(f"${settings.token_variable} holds a character that no token has")
        self._client = InfluxDBClient(
            settings.url, self._token or None, timeout=PATIENCE_S * 1000, auth_basic=is_user
        )

    def close(self) -> None:
        self._client.close()

    def prepare(self) -> None:
        """Only 1.x makes a database through InfluxQL; 3.x does on the first write, 2.x never."""
        database, version = self._settings.database, self._major_version()
        if version == "3":  # Before 3.7 it could not list its databases here.
            return
        if any(database in row.values() for row in self._ask("SHOW DATABASES")):
            return
        if version == "1":
            self._ask(f'CREATE DATABASE "{database}"')
        elif version == "2":
            raise self.error(
                f"it has no bucket '{database}' that ${self._settings.token_variable} may read; "
                f"make one with `influx bucket create --name {database}`"
            )

    def write(self, lines: Sequence[str]) -> None:
        """Points that the database's retention policy would delete at once are left out."""
        path = f"/write?{urlencode({'db': self._settings.database})}"
        for start in range(0, len(lines), _LINES_A_REQUEST):
            try:
                self._request(
                    path, "\n".join(lines[start : start + _LINES_A_REQUEST]), "text/plain"
                )
            except _Refused as refused:
                if not _EXPIRED.search(str(refused)):
                    raise

    def query(self, statement: str) -> list[dict[str, Any]]:
        """The rows of the answer, each with its series' tags."""
        return self._ask(statement, db=self._settings.database)

    def error(self, cause: str, kind: type[BurnishError] = BurnishError) -> BurnishError:
        return kind(f"InfluxDB at {self._settings.url}: {cause}")

    def _ask(self, statement: str, **arguments: str) -> list[dict[str, Any]]:
        body = urlencode({"q": statement, **arguments}, errors="surrogateescape")
        _, answer = self._request(
            "/query", body, "application/x-www-form-urlencoded; charset=utf-8"
        )
        try:
            return list(self._rows(json.loads(answer)))
        except (ValueError, KeyError, TypeError, AttributeError):
            raise self.error("its answer is not InfluxDB's") from None

    def _rows(self, answer: Any) -> Iterator[dict[str, Any]]:
        for result in [answer] if "error" in answer else answer["results"]:
            if "error" in result:  # These come with status 200.
                raise self.error(self._quoted(result["error"]))
            for series in result.get("series", []):
                if series.get("partial") or result.get("partial"):
                    raise self.error("it cut the answer short; raise its max-row-limit")
                for values in series.get("values", []):
                    yield series.get("tags", {}) | dict(zip(series["columns"], values, strict=True))

    def _major_version(self) -> str | None:
        with suppress(_Refused):  # A proxy, or a narrow token, may allow only the other two paths.
            headers, body = self._request("/ping")
            # Early 3.x has the version in the body alone.
            stated = headers.get("X-Influxdb-Version") or body.decode(errors="replace")
            if found := re.match(r'(?:v|\{.*"version":\s*")?(\d+)\.', stated):
                return found[1]
        return None

    def _request(
        self, path: str, body: str = "", kind: str = ""
    ) -> tuple[Mapping[str, str], bytes]:
        try:
            response = self._client.api_client.call_api(
                path,
                "POST" if body else "GET",
                header_params={"Content-Type": kind} if body else {},
                body=body.encode() or None,
                _preload_content=False,
                _return_http_data_only=True,
            )
            return response.headers, response.data
        except ApiException as error:
            raise self._refusal(error) from None
        except NewConnectionError as error:
            raise self.error(f"no answer ({error.__cause__})") from None
        except (ConnectTimeoutError, ReadTimeoutError):
            raise self.error(f"no answer in {PATIENCE_S} s") from None
        except HTTPError:
            raise self.error("no answer (the connection was lost)") from None

    def _refusal(self, error: Any) -> BurnishError:
        if not error.status:  # The client reports a failed TLS handshake so.
            return self.error(f"no answer ({self._quoted(error.reason)})")
        if 300 <= error.status < 400:  # To follow it would hand the token to another address.
            target = self._quoted(error.headers.get("Location", "").partition("?")[0])
            return self.error(f"it redirects to {target}; put that address in 'url'")
        said = error.body.decode(errors="replace") if isinstance(error.body, bytes) else error.body
        hint = f"; check ${self._settings.token_variable}" if error.status in (401, 403) else ""
        return self.error(
            f"HTTP {error.status} {self._quoted(said or error.reason)}{hint}", _Refused
        )

    def _quoted(self, said: str) -> str:
        """One short line. A proxy's error page may repeat the request's headers."""
        token = self._token
        for secret in filter(None, [b64encode(token.encode()).decode(), token.split(":", 1)[-1]]):
            said = said.replace(secret, "***")
        return " ".join(said.split())[:300]
