"""Finds the Docker engine as the `docker` command does, and turns its faults into messages."""

import os
from collections.abc import Iterator
from contextlib import closing, contextmanager
from functools import cached_property
from typing import Any, Self

import docker
from docker.context import ContextAPI
from docker.errors import APIError, BuildError, DockerException
from docker.utils import kwargs_from_env
from requests import RequestException
from urllib3.exceptions import HTTPError

from burnish.errors import BurnishError, tail

#: How long the engine may be silent, except while it builds or pulls.
PATIENCE_S = 60

_NO_ANSWER = (RequestException, HTTPError)


class Connection:
    def __init__(self) -> None:
        self._address, self._is_lost = "", False
        with self.doing("connecting"):
            settings = kwargs_from_env() if os.environ.get("DOCKER_HOST") else _context_settings()
            self._address = settings["base_url"]
            self.client = docker.DockerClient(**settings, timeout=PATIENCE_S)

    @classmethod
    @contextmanager
    def connect(cls) -> Iterator[Self]:
        connection = cls()
        with closing(connection.client):
            yield connection

    @cached_property
    def facts(self) -> dict[str, Any]:
        """What `docker info` shows."""
        with self.doing("describing itself"):
            return dict(self.client.info())

    def has(self, security_option: str) -> bool:
        return f"name={security_option}" in (self.facts.get("SecurityOptions") or [])

    def ping(self) -> None:
        with self.doing("answering"):
            self.client.ping()

    @contextmanager
    def doing(self, what: str) -> Iterator[None]:
        """Wraps every call. An engine that has once been silent is not waited for again."""
        try:
            if not self._is_lost:
                yield
                return
        except APIError as error:
            raise BurnishError(f"Docker, while {what}: {_explained(error)}") from None
        except BuildError as error:
            log = "".join(each.get("stream", "") for each in error.build_log)
            raise BurnishError(f"Docker, while {what}: {error}\n{tail(log)}".rstrip()) from None
        except DockerException as error:
            if not isinstance(error.__cause__, _NO_ANSWER):
                raise BurnishError(f"Docker, while {what}: {error}") from None
        except _NO_ANSWER:
            pass
        self._is_lost = True
        # One wording, whichever call met the outage, so that several jobs give one message.
        raise BurnishError(
            f"cannot reach the Docker engine at {self._address}. "
            "When `docker info` works, run the same command again."
        )


def _context_settings() -> dict[str, Any]:
    """The library's own `from_env` ignores contexts before 7.2, and a missing one since."""
    context = ContextAPI.get_context(os.environ.get("DOCKER_CONTEXT"))
    if context is None:
        raise BurnishError("the chosen Docker context does not exist; see `docker context ls`")
    return {"base_url": context.Host, "tls": context.TLSConfig}


def _explained(error: APIError) -> str:
    said = str(error.explanation)
    if "bind source path does not exist" in said:
        return f"{said}\nThe engine must see this machine's files; TMPDIR moves the scratch folder."
    return said
