import subprocess
import sys
import time
from pathlib import Path

import pytest

from burnish.process.launcher import Command, Reason, local_launcher
from support import shell
from tuning import c_program


def run(argv, seconds=20, **options):
    with local_launcher() as launcher:
        return launcher.run(Command(argv, ".", seconds, **options))


def is_running(pid):
    return Path("/proc", str(pid).strip(), "cwd").exists()


@pytest.mark.parametrize(
    ("line", "options", "reason", "status"),
    [
        ("exit 3", {}, Reason.EXITED, 3),
        ("kill -SEGV $$", {}, Reason.CRASHED, -11),
        ("cat", {}, Reason.EXITED, 0),
        ("while :; do :; done", {"seconds": 0.1}, Reason.TIMEOUT, -9),
        ("yes; exit 0", {"stdout": "out", "output": 10_000}, Reason.OUTPUT, 0),
        ("tail /dev/zero; exit 0", {"memory": 50 << 20}, Reason.MEMORY, -9),
    ],
)
def test_each_end_has_a_name(line, options, reason, status):
    outcome = run(["sh", "-c", line], **options)
    assert (outcome.reason, outcome.status) == (reason, status)


def test_a_missing_program_did_not_start():
    assert run(["./absent"]).describe() == "could not be started: No such file or directory"


def test_peak_memory_is_the_programs_own():
    ballast = b"x" * (200 << 20)
    shell(f"cc {c_program('memset(malloc(64 << 20), 1, 64 << 20);')} -o touch")
    assert run(["./touch"]).memory_bytes == pytest.approx(64 << 20, rel=0.1)
    assert run(["true"]).memory_bytes < len(ballast) / 20


def test_sleep_is_wall_time_but_no_cpu_time():
    outcome = run(["sleep", "0.2"])
    assert outcome.wall_s >= 0.2 > outcome.cpu_s * 4


def test_the_environment_is_clean(monkeypatch):
    monkeypatch.setenv("INFLUXDB_TOKEN", "secret")
    run(["env"], stdout="out")
    assert "secret" not in Path("out").read_text()
    assert "LC_ALL=C" in Path("out").read_text()


def test_children_are_killed_even_in_another_session():
    run(["sh", "-c", "setsid sh -c 'echo $$ >pid; exec sleep 99' & while [ ! -s pid ]; do :; done"])
    assert not is_running(Path("pid").read_text())


def test_the_command_dies_with_a_killed_job():
    job = subprocess.Popen(
        [
            sys.executable,
            "-c",
            "from burnish.process.launcher import *\n"
            "with local_launcher() as it:\n"
            "  it.run(Command(['sh', '-c', 'sleep 99 & echo $!; wait'], '.', 99, stdout='pid'))",
        ]
    )
    while not (Path("pid").exists() and Path("pid").read_text()):
        assert job.poll() is None
        time.sleep(0.01)
    job.kill()
    job.wait()
    deadline = time.monotonic() + 10
    while is_running(Path("pid").read_text()):
        assert time.monotonic() < deadline
        time.sleep(0.01)
