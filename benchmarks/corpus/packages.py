"""The packages of packages.yaml, and their sources. Fetching needs `deb-src` among apt's sources."""

import shlex
import shutil
import subprocess
import tempfile
from functools import partial
from pathlib import Path

import yaml

PACKAGES = yaml.safe_load(Path(__file__).with_name("packages.yaml").read_text())


def fetch(name, tree):
    """Leaves the package's prepared sources at `tree`, unless they are there."""
    if tree.exists():
        return
    run = partial(subprocess.run, check=True, capture_output=True, text=True, errors="replace")
    tree.parent.mkdir(parents=True, exist_ok=True)
    with tempfile.TemporaryDirectory(dir=tree.parent) as download:
        run(["apt-get", "source", name], cwd=download)
        (fetched,) = filter(Path.is_dir, Path(download).iterdir())
        run(["sh", "-c", PACKAGES[name].get("prepare", "true")], cwd=fetched)
        shutil.move(fetched, tree)


def workload_of(name, inputs):
    return PACKAGES[name]["run"].replace("{inputs}", shlex.quote(str(inputs)))
