"""Helpers that tests of every part share."""

import os
import shutil
import subprocess
import sys
import textwrap
from pathlib import Path

import pytest

ROOT = Path(__file__).parents[1]
EXAMPLES = ROOT / "examples"


def needs(*tools):
    """Skips a test where a tool is missing. In CI a skip fails; see conftest.py."""
    missing = [tool for tool in tools if not (shutil.which(tool) or Path(tool).exists())]
    return pytest.mark.skipif(bool(missing), reason=f"needs {', '.join(missing)}")


def write(path, text):
    path = Path(path)
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_text(textwrap.dedent(text).lstrip("\n"))
    return path


def burnish(*args, check=True, env=None, cwd=None):
    """Runs the command line as a user would, with stdout and stderr together."""
    done = subprocess.run(
        [sys.executable, "-m", "burnish", *map(str, args)],
        stdout=subprocess.PIPE,
        stderr=subprocess.STDOUT,
        text=True,
        env=os.environ | (env or {}),
        cwd=cwd,
    )
    assert not check or done.returncode == 0, done.stdout
    return done
