"""Runs Burnish on the benchmark's programs, through its command line.

    python benchmarks/tune/run_burnish.py [--on-off] [PROGRAM...]

With --on-off it has only the peers' space, and a quarter of their time.
"""

import argparse
import subprocess
import sys
import time

import psutil

from burnish.files import read_json, remove, write_json
from burnish.tune.stages.confirm import Confirmation
from harness import RESULTS, benchmark_subjects, keep_answer

ON_OFF = {
    "budget": "45s",
    "offers": False,
    "space": {"kinds": ["levels", "switches"], "pgo": False, "lto": False},
}


def is_working(process):
    """Whether a compiler or a candidate is running: only those are children of a launcher."""
    try:
        return any(
            each.parent().name().startswith("launcher") for each in process.children(recursive=True)
        )
    except (psutil.Error, AttributeError):
        return (
            True  # Something ended just now, and nearly all that does is a compiler or a candidate.
        )


def run(name, subject, label, settings):
    folder = RESULTS / name / label
    remove(folder)
    experiment = {"subject": subject.model_dump(mode="json", exclude_defaults=True), **settings}
    write_json(folder / "config/config.yaml", {"tune": {name: experiment}})
    began, working = time.monotonic(), []
    with subprocess.Popen([sys.executable, "-m", "burnish", "run", "-d", folder]) as process:
        watched = psutil.Process(process.pid)
        while process.poll() is None:
            working.append(is_working(watched))
            time.sleep(0.25)
    summary = read_json(folder / "results/tune" / name / "summary.json")
    costs = {
        "builds": summary["search"]["builds"],
        "seconds": time.monotonic() - began,
        "overhead": 1 - sum(working) / len(working),
    }
    (path,) = folder.glob("results/tune/*/*/closing/*/confirmation.json")
    confirmation = Confirmation.load(path)
    best = confirmation.best or confirmation.baseline
    answers = {label: best}
    if label == "burnish":
        everything = [best, *confirmation.offers.values()]
        answers["burnish-offers"] = max(everything, key=lambda each: each.ratios["time"])
    for tool, answer in answers.items():
        found = {
            "recipe": answer.recipe.model_dump(exclude_defaults=True),
            "claimed": answer.ratios["time"],
        }
        keep_answer(name, tool, found | costs)


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("programs", nargs="*")
    parser.add_argument("--on-off", action="store_true")
    args = parser.parse_args()
    label, settings = ("burnish-on-off", ON_OFF) if args.on_off else ("burnish", {"budget": "3m"})
    for name, subject in benchmark_subjects(args.programs).items():
        run(name, subject, label, settings)
