"""Real servers for the tests: an InfluxDB of their own on loopback, and the Docker engine."""

import os
import select
import socket
import socketserver
import subprocess
import tempfile
import threading
import time
import urllib.request
from contextlib import contextmanager, suppress
from functools import cache
from pathlib import Path

import docker
import pytest

from burnish.errors import BurnishError
from burnish.files import work_folder_id
from burnish.process.containers import LABEL, Engine


def free_port():
    with socket.socket() as probe:
        probe.bind(("127.0.0.1", 0))
        return probe.getsockname()[1]


@contextmanager
def influxdb(port=None, **variables):
    port, data = port or free_port(), Path("influxdb").resolve()
    environment = os.environ | variables
    environment |= {
        f"INFLUXDB_{name}_DIR": str(data / name) for name in ["META", "DATA", "DATA_WAL"]
    }
    environment |= {
        "INFLUXDB_REPORTING_ENABLED": "false",
        "INFLUXDB_REPORTING_DISABLED": "true",
        "INFLUXDB_BIND_ADDRESS": f"127.0.0.1:{free_port()}",
        "INFLUXDB_HTTP_BIND_ADDRESS": f"127.0.0.1:{port}",
    }
    url, quiet = f"http://127.0.0.1:{port}", subprocess.DEVNULL
    with subprocess.Popen(
        ["influxd", "-config", "/dev/null"], env=environment, stdout=quiet, stderr=quiet
    ) as server:
        try:
            while not _answers(url):
                assert server.poll() is None, "influxd ended"
                time.sleep(0.05)
            yield url
        finally:
            server.terminate()


def _answers(url):
    with suppress(OSError), urllib.request.urlopen(f"{url}/ping", timeout=1):
        return True
    return False


def _engine_answers():
    with suppress(BurnishError), Engine.connect():
        return True
    return False


needs_docker = pytest.mark.skipif(not _engine_answers(), reason="needs a Docker engine")


@cache
def engine_api():
    """Kept, so that it still leads to the engine once a test has set up a relay."""
    return docker.from_env().api


def our_containers():
    found = engine_api().containers(all=True, filters={"label": LABEL})
    return [each for each in found if each["Labels"][LABEL].endswith(work_folder_id())]


def wait_until(condition, seconds=60):
    deadline = time.monotonic() + seconds
    while not condition():
        assert time.monotonic() < deadline
        time.sleep(0.02)


class _Relaying(socketserver.BaseRequestHandler):
    def handle(self):
        with suppress(OSError), socket.socket(socket.AF_UNIX) as engine:
            engine.connect(self.server.engine_socket)
            other = {engine: self.request, self.request: engine}
            while self.server.state != "away":
                for source in select.select(list(other), [], [], 0.02)[0]:
                    if not (data := source.recv(1 << 16)):
                        return
                    if self.server.state == "up":
                        other[source].sendall(data)


@contextmanager
def engine_relay():
    """A way to the engine whose `state` can be set to "away" or "silent", and back to "up"."""
    with (
        tempfile.TemporaryDirectory() as folder,
        socketserver.ThreadingUnixStreamServer(f"{folder}/docker.sock", _Relaying) as relay,
    ):
        relay.engine_socket = engine_api().get_adapter("http+docker://").socket_path
        relay.state, relay.url = "up", f"unix://{relay.server_address}"
        threading.Thread(target=relay.serve_forever, args=[0.02]).start()
        try:
            yield relay
        finally:
            relay.state = "away"
            relay.shutdown()
