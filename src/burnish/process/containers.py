"""Launchers inside locked-down Docker containers.

The launcher is the container's first process and is spoken to through two named pipes. When the job
ends, however it ends, the pipes close, the launcher exits, and the engine removes the container.
"""

import errno
import io
import os
import platform
import tarfile
import time
import uuid
from collections.abc import Iterable, Iterator
from contextlib import closing, contextmanager, suppress
from pathlib import Path
from typing import IO, Any

import docker
from docker.errors import APIError, BuildError, DockerException, ImageNotFound, NotFound
from docker.types import Mount
from requests import RequestException

from burnish.config.sandbox import Image
from burnish.errors import BurnishError
from burnish.files import copy_file, digest, file_digest, files_under, work_folder_id
from burnish.process.launcher import SOURCE, Launcher
from burnish.process.native import compiled

LABEL = "org.burnish.work-folder"

_NOBODY = 65534
_START_SECONDS = 30


@contextmanager
def _engine_errors(doing: str) -> Iterator[None]:
    try:
        yield
    except (DockerException, RequestException) as error:
        cause = error.explanation if isinstance(error, APIError) else error
        hint = (
            ""
            if isinstance(error, APIError | BuildError)
            else "\nIs the engine running? Try `docker info`."
        )
        raise BurnishError(f"Docker, while {doing}: {cause}{hint}") from None


def _owner() -> str:
    """Work folders of one name on different hosts may share an engine."""
    return f"{platform.node()}-{work_folder_id()}"


class Engine:
    def __init__(self, client: docker.DockerClient) -> None:
        self.client = client

    @classmethod
    @contextmanager
    def connect(cls) -> Iterator["Engine"]:
        with _engine_errors("connecting"):
            client = docker.from_env()
        with closing(client):
            yield cls(client)

    def sweep(self) -> None:
        """Remove the containers that a killed run in this work folder left."""
        with _engine_errors("removing old containers"):
            for container in self.client.api.containers(
                all=True, filters={"label": f"{LABEL}={_owner()}"}
            ):
                self._remove(container["Id"])

    def image_id(self, image: Image, base: Path) -> str:
        """Builds or pulls the image if the engine lacks it."""
        with _engine_errors(f"preparing the image {image.image or image.dockerfile}"):
            if image.image:
                return self._known(image.image) or str(self.client.images.pull(image.image).id)
            dockerfile = base / (image.dockerfile or "")
            if not dockerfile.is_file():
                raise BurnishError(f"{dockerfile}: no such file (named in 'dockerfile')")
            tag = f"burnish-built:{digest(dockerfile, file_digest(dockerfile))}"
            return self._known(tag) or self._build(
                tag, path=str(dockerfile.parent), dockerfile=dockerfile.name
            )

    def image_of(self, files: Iterable[Path]) -> str:
        """An image of just these files of the host, which needs no registry."""
        paths = sorted({file for path in files for file in files_under(path)})
        tag = f"burnish-runtime:{digest([(path, file_digest(path)) for path in paths])}"
        with _engine_errors("building the default image"):
            if known := self._known(tag):
                return known
            context, dockerfile = io.BytesIO(), b"FROM scratch\nCOPY root /\n"
            with tarfile.open(fileobj=context, mode="w", dereference=True) as archive:
                entry = tarfile.TarInfo("Dockerfile")
                entry.size = len(dockerfile)
                archive.addfile(entry, io.BytesIO(dockerfile))
                for path in paths:
                    archive.add(path, f"root{path}")
            context.seek(0)
            return self._build(tag, fileobj=context, custom_context=True)

    def environment_of(self, image: str) -> dict[str, str]:
        with _engine_errors("inspecting an image"):
            variables = self.client.images.get(image).attrs["Config"].get("Env") or []
        return {"PATH": os.defpath} | dict(variable.split("=", 1) for variable in variables)

    @contextmanager
    def launcher(
        self,
        image: str,
        folder: Path,
        name: str | None = None,
        readable: Iterable[Path] = (),
        as_self: bool = False,
        **limits: Any,
    ) -> Iterator[Launcher]:
        """`folder` is shared at its own path, as are, read-only, the `readable` ones.

        Commands run as this user, or as nobody in place of root. A compiler, which has to read the
        user's sources, runs `as_self` even then.
        """
        program, requests, replies = (
            folder / f"{part}-{uuid.uuid4().hex}" for part in ["launcher", "in", "out"]
        )
        copy_file(compiled(SOURCE, "-static"), program)
        for pipe in [requests, replies]:
            os.mkfifo(pipe)
            pipe.chmod(0o666)
        user = (os.getuid(), os.getgid()) if as_self or os.getuid() else (_NOBODY, _NOBODY)
        os.chown(folder, *user)
        shared = dict.fromkeys(readable, False) | {folder: True}
        with _engine_errors("creating a container"):
            container = self.client.containers.create(
                image,
                name=name,
                entrypoint=[str(program), str(requests), str(replies)],
                labels={LABEL: _owner()},
                user=f"{user[0]}:{user[1]}",
                network_mode="none",
                read_only=True,
                tmpfs={"/tmp": "exec,mode=1777"},
                cap_drop=["ALL"],
                security_opt=["no-new-privileges"],
                mounts=[
                    Mount(str(p), str(p), "bind", read_only=not writable)
                    for p, writable in shared.items()
                ],
                auto_remove=True,
                **limits,
            )
        try:
            with _engine_errors("starting a container"):
                container.start()
            with (
                suppress(BrokenPipeError),
                _open_once_read(requests) as sending,
                replies.open("rb") as receiving,
            ):
                program.unlink()
                yield Launcher(sending, receiving)
        finally:
            with suppress(
                DockerException, RequestException
            ):  # It then goes when the engine is back.
                self._remove(str(container.id))

    def _known(self, tag: str) -> str | None:
        try:
            return self.client.images.get(tag).id
        except ImageNotFound:
            return None

    def _build(self, tag: str, **context: Any) -> str:
        return str(self.client.images.build(tag=tag, rm=True, forcerm=True, **context)[0].id)

    def _remove(self, container: str) -> None:
        with suppress(NotFound):
            try:
                self.client.api.remove_container(container, force=True)
            except APIError as error:
                if error.status_code != 409:
                    raise
                self.client.api.wait(container, condition="removed")  # The engine is at it already.


def _open_once_read(pipe: Path) -> IO[bytes]:
    """A plain open would wait for ever on a container that died, or that runs on another host."""
    deadline = time.monotonic() + _START_SECONDS
    while time.monotonic() < deadline:
        try:
            descriptor = os.open(pipe, os.O_WRONLY | os.O_NONBLOCK)
        except OSError as error:
            if error.errno != errno.ENXIO:
                raise
            time.sleep(0.005)
        else:
            os.set_blocking(descriptor, True)
            return os.fdopen(descriptor, "wb")
    raise BurnishError(
        f"the container never answered; the engine must see this machine's {pipe.parent}"
    )
