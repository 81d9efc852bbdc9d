"""A job that the standby process runs cannot be told from one that runs by itself."""

import signal
import subprocess
import sys
from pathlib import Path

import psutil
import pytest

from services import wait_until
from support import write

JOB = """
    from burnish.standby import hand_over

    hand_over()

    import os, sys, time
    from pathlib import Path

    print("forked" if "burnish.standby.server" in sys.orig_argv else "alone")
    print(os.environ["GIVEN"], Path.cwd().name, flush=True)
    Path("pid").write_text(str(os.getpid()))
"""
OWNER = """
    import os, subprocess, sys
    from burnish.standby import server

    server.start()
    os.makedirs("inside", exist_ok=True)
    job = subprocess.Popen(
        [sys.executable, os.path.abspath("job.py")],
        cwd="inside",
        env=os.environ | {"GIVEN": "given"},
        start_new_session="scheduled" in sys.argv,
    )
    open("job", "w").write(str(job.pid))
    sys.exit(job.wait())
"""


def owner_of(ending, *arguments):
    write("job.py", f"{JOB}    {ending}\n")
    pipe, command = subprocess.PIPE, [sys.executable, write("owner.py", OWNER), *arguments]
    return subprocess.Popen(command, stdout=pipe, stderr=pipe, text=True)


@pytest.mark.parametrize(
    ("ending", "status", "said"),
    [
        ("pass", 0, ""),
        ("sys.exit('a reason')", 1, "a reason"),
        ("1 / 0", 1, "ZeroDivisionError"),
        ("os.kill(os.getpid(), 9)", 1, ""),
    ],
)
def test_it_has_the_jobs_folder_environment_streams_and_status(ending, status, said):
    owner = owner_of(ending)
    out, err = owner.communicate()  # This also waits for the standby process to end.
    assert (owner.returncode, out) == (status, "forked\ngiven inside\n") and said in err


def test_a_job_that_a_scheduler_started_runs_by_itself():
    assert owner_of("pass", "scheduled").communicate() == ("alone\ngiven inside\n", "")


def test_killing_the_job_ends_its_work():
    owner = owner_of("time.sleep(600)")
    wait_until(
        lambda: all(Path(it).exists() and Path(it).read_text() for it in ["job", "inside/pid"])
    )
    working = psutil.Process(int(Path("inside/pid").read_text()))
    psutil.Process(int(Path("job").read_text())).send_signal(signal.SIGKILL)
    owner.communicate()
    wait_until(lambda: not working.is_running() or working.status() == psutil.STATUS_ZOMBIE)
