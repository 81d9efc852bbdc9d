"""After any fault, the same command goes on, and nothing is lost or left behind."""

import os
import random
import signal
import subprocess
import sys
import tempfile
import time
from contextlib import contextmanager, suppress
from pathlib import Path

import psutil
import pytest

from burnish.errors import BurnishError
from burnish.files import file_digest, work_folder_id
from services import wait_until
from support import BUSY, EXAMPLES, burnish, shell, summary_of, write, write_config
from tuning import as_candidate, bench_of

SNAKEMAKE = [sys.executable, "-m", "burnish", "run", "--cores", "2", "--printshellcmds"]
BURNISH = SNAKEMAKE[:4]


def configure_tune(generations):
    write("busy.c", BUSY)
    search = {
        "budget": f"{3 * generations} builds",
        "generations": generations,
        "measuring": {"confirm_runs": 30},
    }
    write_config(tune={"a": {"subject": {"sources": "busy.c", "flags": "-O0"}, **search}})


def configure_order():
    write("tests.txt", "\n".join((EXAMPLES / "regex/tests.txt").read_text().splitlines()[:300]))
    write("lines.txt", (EXAMPLES / "regex/lines.txt").read_text())
    write_config(
        order={"a": {"subject": {"sources": str(EXAMPLES / "regex/regex.c")}, "tests": "tests.txt"}}
    )


def start(command):
    marked = os.environ | {"BURNISH_TEST": work_folder_id()}
    return subprocess.Popen(
        command,
        env=marked,
        start_new_session=True,
        stdout=subprocess.PIPE,
        stderr=subprocess.STDOUT,
        text=True,
    )


def leftovers():
    """Processes of ours: jobs and tools inherit the mark, and candidates run in our scratch folders."""
    found = []
    for process in psutil.process_iter():
        with suppress(psutil.Error):
            if work_folder_id() in process.environ().get("BURNISH_TEST", "") + process.cwd():
                found.append(process)
    return found


def samples():
    return {path: file_digest(path) for path in Path("results").glob("tune/*/*/measured/[!.]*")}


def assert_finishes_cleanly(chain="tune"):
    wait_until(lambda: not leftovers(), seconds=10)
    kept = samples()
    burnish("run")
    assert kept.items() <= samples().items()
    assert summary_of("a", chain)["format"] == 1
    assert not list(Path("results").rglob(".partial-*"))
    assert chain == "order" or summary_of("a")["verdict"] == "improved"


@pytest.mark.parametrize("chain", ["tune", "order"])
def test_kill_9_at_30_random_moments(chain):
    configure_tune(generations=6) if chain == "tune" else configure_order()
    chance, kept = random.Random(0), {}
    for _ in range(30):
        with start(SNAKEMAKE) as process:
            said = next((line for line in process.stdout if line.startswith("localrule")), "")
            if not said:  # It got to the end, so give it more to do.
                assert process.wait() == 0
                source = "busy.c" if chain == "tune" else "tests.txt"
                write(source, Path(source).read_text() + "\n" + ("" if chain == "tune" else "a"))
                continue
            time.sleep(chance.expovariate(1 / 0.5))
            with suppress(ProcessLookupError):
                chance.choice([os.kill, os.killpg])(process.pid, signal.SIGKILL)
        wait_until(lambda: not leftovers(), seconds=10)
        assert kept.items() <= samples().items()
        kept = samples()
    assert_finishes_cleanly(chain)


def test_ctrl_c_leaves_the_best_so_far_and_a_second_run_is_refused():
    configure_tune(generations=3)
    with start(BURNISH) as process:
        wait_until(lambda: any(Path("results/tune/a").glob("*/generations/1/selection.json")))
        second = burnish("run", check=False)
        os.killpg(process.pid, signal.SIGINT)
        said = process.stdout.read()
    assert second.returncode == 1 and "another run is using" in second.stdout
    assert (
        process.returncode == 130
        and "best so far, not confirmed" in said
        and "Traceback" not in said
    )
    assert not list(Path(tempfile.gettempdir()).glob(f"burnish-{work_folder_id()}-*"))
    assert_finishes_cleanly()


def test_a_run_that_is_stopped_early_leaves_a_confirmed_gain_to_export():
    write("busy.c", BUSY)
    write_config(tune={"a": {"subject": {"sources": "busy.c", "flags": "-O0"}, "budget": "1m"}})
    with start(BURNISH) as process:
        wait_until(lambda: any(Path("results/tune/a").glob("*/generations/2/compile-0.log")))
        os.killpg(process.pid, signal.SIGINT)
        said = process.stdout.read()
    assert "To ship it: burnish export a --which first" in said
    assert "was confirmed as" in burnish("export", "a", "--which", "first").stdout
    assert "Training" in shell("tuned/build 2>&1") and Path("busy").exists()


needs_root = pytest.mark.skipif(os.getuid() != 0, reason="needs root, to mount a small disk")


@contextmanager
def small_disk(name):
    shell(f"mkdir {name} && mount -t tmpfs -o size=20m none {name}")
    try:
        yield Path(name)
    finally:
        shell(f"umount -l {name}")


@needs_root
def test_a_full_disk():
    configure_tune(generations=2)
    with small_disk("results") as disk:
        with start(BURNISH) as process:
            wait_until(Path("results/tune/a/best-so-far.json").exists)
            while process.poll() is None:
                shell(f"cat /dev/zero >>{disk}/ballast 2>/dev/null || sleep 0.02")
            said = process.stdout.read()
        assert process.returncode == 1 and "No space left" in said and "Traceback" not in said, said
        Path(disk, "ballast").unlink()
        assert_finishes_cleanly()
        assert not summary_of("a")["search"]["failures"]


@needs_root
def test_a_full_scratch_disk_is_not_held_against_the_candidate(monkeypatch):
    with small_disk("scratch") as disk:
        monkeypatch.setattr(tempfile, "tempdir", str(disk.resolve()))
        flood = as_candidate('for (int i = 0; i < 9000000; i++) puts("more");')
        with (
            bench_of(flood) as (bench, candidate),
            pytest.raises(BurnishError, match="No space left"),
        ):
            bench.measure(candidate)
