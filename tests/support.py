"""Helpers that tests of every part share."""

import json
import os
import pty
import re
import shutil
import subprocess
import sys
import textwrap
from contextlib import suppress
from pathlib import Path

import pytest

ROOT = Path(__file__).parents[1]
EXAMPLES = ROOT / "examples"
#: A folder with GCC 14 or later, and a current CMake and Ninja; .ci/run installs it.
RECENT_TOOLS = os.environ.get("BURNISH_RECENT_TOOLS", "/opt/burnish-gcc14/bin")


def needs(*tools):
    """Skips a test where a tool is missing. In CI a skip fails; see conftest.py."""
    missing = [tool for tool in tools if not (shutil.which(tool) or Path(tool).exists())]
    return pytest.mark.skipif(bool(missing), reason=f"needs {', '.join(missing)}")


def write(path, text):
    path = Path(path)
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_text(textwrap.dedent(text).lstrip("\n"))
    return path


_ORDINARY = ["unshare", "--map-user=1000", "--map-group=1000"]
_ONE_MORE_NAMESPACE = 'echo 1 >/proc/sys/user/max_user_namespaces && exec "$@"'

#: Words to put before a command. The second takes away root's privileges, and the third also the
#: right to make a user namespace, as Docker and Ubuntu do.
USERS = {
    "as-is": [],
    "ordinary": _ORDINARY,
    "no-namespaces": ["unshare", "-r", "sh", "-c", _ONE_MORE_NAMESPACE, "sh", *_ORDINARY],
}
every_user = pytest.mark.parametrize("user", USERS.values(), ids=USERS)


def burnish(*args, check=True, env=None, cwd=None, user=()):
    """Runs the command line as a user would, with stdout and stderr together."""
    done = subprocess.run(
        [*user, sys.executable, "-m", "burnish", *map(str, args)],
        stdout=subprocess.PIPE,
        stderr=subprocess.STDOUT,
        text=True,
        env=os.environ | (env or {}),
        cwd=cwd,
    )
    assert not check or done.returncode == 0, done.stdout
    return done


def on_a_terminal(command, status=0, **options):
    """All that it writes there. The kernel hands that on in pieces, so one read may miss the last."""
    ours, theirs = pty.openpty()
    screen, streams = b"", {"stdout": theirs, "stderr": theirs}
    with subprocess.Popen(command, **streams | options) as process:
        os.close(theirs)
        with suppress(OSError):  # That is how a terminal says that its last writer has gone.
            while chunk := os.read(ours, 4096):
                screen += chunk
    os.close(ours)
    assert process.returncode == status, screen
    return screen.decode()


def snakemake(*args, check=True, env=None, cores=2):
    """Runs the workflow in the current folder, and returns the names of the rules that ran."""
    done = burnish("run", "--cores", cores, "--printshellcmds", *args, check=check, env=env)
    done.rules = re.findall(r"^(?:local)?rule (\w+):", done.stdout, re.MULTILINE)
    return done


def write_config(**config):
    write("config/config.yaml", json.dumps(config, indent=1))


def summary_of(name, chain="tune", folder="."):
    return json.loads(Path(folder, "results", chain, name, "summary.json").read_text())


def shell(lines, cwd="."):
    """Types the lines into a shell."""
    script = "\n".join([lines] if isinstance(lines, str) else lines)
    done = subprocess.run(["sh", "-ec", script], cwd=cwd, capture_output=True, text=True)
    assert done.returncode == 0, f"{script}\n{done.stdout}{done.stderr}"
    return done.stdout


#: About 4 ms at -O0 and a quarter of that at -O2.
BUSY = """
    #include <stdio.h>
    static unsigned mix(unsigned a, unsigned b) { return (a ^ b) % 1000003; }
    static unsigned work(void) {
        unsigned total = 0;
        for (unsigned i = 0; i < 1500000; i++) total += mix(i, i >> 3);
        return total;
    }
    int main(void) { printf("%u\\n", work()); return 0; }
"""
