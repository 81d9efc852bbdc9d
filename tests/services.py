"""Real servers for the tests: an InfluxDB of their own on loopback, and the Docker engine."""

import os
import socket
import subprocess
import time
import urllib.request
from contextlib import contextmanager, suppress
from pathlib import Path

import docker
import pytest

from burnish.files import work_folder_id
from burnish.process.containers import LABEL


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
    with suppress(Exception):
        return docker.from_env().ping()
    return False


needs_docker = pytest.mark.skipif(not _engine_answers(), reason="needs a Docker engine")


def our_containers():
    found = docker.from_env().api.containers(all=True, filters={"label": LABEL})
    return [each for each in found if each["Labels"][LABEL].endswith(work_folder_id())]
