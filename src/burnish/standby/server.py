"""The standby process. It imports what a job's script does, and forks to run that script."""

import ast
import gc
import os
import pickle
import runpy
import select
import signal
import socket
import struct
import subprocess
import sys
import tempfile
import threading
import traceback
import uuid
from importlib import import_module
from pathlib import Path
from typing import NoReturn

from burnish.standby import ADDRESS, BEGUN, STREAMS, SUCCEEDED


def start() -> None:
    """For the jobs that this process will start. It ends when this process does, however that ends."""
    name = f"burnish-{uuid.uuid4().hex}"
    lifeline, _held_for_ever = os.pipe()
    with socket.socket(socket.AF_UNIX) as listener:
        listener.bind(f"\0{name}")
        listener.listen(socket.SOMAXCONN)
        subprocess.Popen(
            [sys.executable, "-P", "-m", __name__, str(listener.fileno())],
            stdin=lifeline,
            stdout=subprocess.DEVNULL,
            pass_fds=[listener.fileno()],
            # A process that has threads cannot safely fork.
            env=os.environ | {"OPENBLAS_NUM_THREADS": "1"},
        )
    os.close(lifeline)
    os.environ[ADDRESS] = name


def _serve(listener: socket.socket) -> None:
    signal.signal(signal.SIGINT, signal.SIG_DFL)
    signal.signal(signal.SIGCHLD, signal.SIG_IGN)
    while sys.stdin not in select.select([listener, sys.stdin], [], [])[0]:
        with listener.accept()[0] as job:
            try:
                _take(job, listener)
            except (OSError, EOFError, pickle.UnpicklingError):
                continue  # The job was killed as it asked.


def _take(job: socket.socket, listener: socket.socket) -> None:
    """A job that is not taken runs by itself."""
    credentials = job.getsockopt(socket.SOL_SOCKET, socket.SO_PEERCRED, struct.calcsize("iII"))
    pid, user, _ = struct.unpack("iII", credentials)
    # One in another session was started by a cluster's scheduler, and must stay in its care.
    if user != os.getuid() or os.getsid(pid) != os.getsid(0):
        return
    streams = socket.recv_fds(job, 1, len(STREAMS))[1]
    try:
        with job.makefile("rb") as request:
            python, script, environment = pickle.load(request)
        if python == sys.executable:  # Otherwise it has a conda environment of its own.
            _import_for(script)
            if not os.fork():
                listener.close()
                _run(job, pid, script, environment, streams)
    finally:
        for stream in streams:
            os.close(stream)


def _import_for(script: str) -> None:
    for node in ast.parse(Path(script).read_bytes()).body:
        if isinstance(node, ast.ImportFrom) and node.module:
            import_module(node.module)
    gc.freeze()  # Or a child's first collection would copy every page of them.


def _run(
    job: socket.socket, pid: int, script: str, environment: dict[str, str], streams: list[int]
) -> NoReturn:
    def end_with_the_job() -> None:
        job.recv(1)
        os._exit(1)

    try:
        signal.signal(signal.SIGCHLD, signal.SIG_DFL)
        for number, stream in zip(STREAMS, streams, strict=True):
            os.dup2(stream, number)
        os.chdir(f"/proc/{pid}/cwd")
        os.environ.clear()
        os.environ.update(environment)
        tempfile.tempdir = None
        job.sendall(BEGUN)
        threading.Thread(target=end_with_the_job, daemon=True).start()
        runpy.run_path(script, run_name="__main__")
        sys.stdout.flush()
        job.sendall(SUCCEEDED)
    except SystemExit as stop:
        if isinstance(stop.code, str):
            print(stop.code, file=sys.stderr)
    except BaseException:
        traceback.print_exc()
    finally:
        os._exit(0)


if __name__ == "__main__":
    _serve(socket.socket(fileno=int(sys.argv[1])))
