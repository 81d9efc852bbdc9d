"""Finds a finished experiment's builds for `export` and `check`, or says what is missing."""

from pathlib import Path

from burnish.config import Subject, Tune
from burnish.config.base import suggest
from burnish.errors import BurnishError
from burnish.files import read_json
from burnish.tune.describe import builds_of
from burnish.tune.findings import Json


def home_of(work_folder: Path, name: str | None) -> Path:
    """results/tune/NAME. Without a name, that of the only experiment that has finished."""
    return _chosen(work_folder / "results/tune", "*/summary.json", name, "finished")


def first_home_of(work_folder: Path, name: str | None) -> Path:
    """The like of it for the recipe that the latest search confirmed at its start."""
    summaries = "*/*/first/summary.json"
    return _chosen(work_folder / "results/tune", summaries, name, "confirmed a first gain")


def _chosen(folder: Path, summaries: str, name: str | None, done: str) -> Path:
    """The folder of the experiment's latest summary, of those that match the pattern."""
    oldest_first = sorted(folder.glob(summaries), key=lambda path: path.stat().st_mtime)
    homes = {path.relative_to(folder).parts[0]: path.parent for path in oldest_first}
    names = sorted(homes)
    if name is None and len(names) > 1:
        raise BurnishError(f"{folder} has several experiments; name one of {', '.join(names)}")
    if (name := name or "".join(names)) not in homes:
        called = f" called '{name}'" * bool(name)
        hint = suggest(name, names) if names else "give its work folder with -d"
        raise BurnishError(f"{folder}: no `tune`{called} has {done} there; {hint}")
    return homes[name]


def confirmed(home: Path, which: str) -> tuple[Json, Json]:
    """The summary, and the build in it that is called `which`."""
    summary = read_json(home / "summary.json")
    if which not in (builds := builds_of(summary)):
        raise BurnishError(f"{home} has no build called '{which}'; {suggest(which, builds)}")
    if "export" not in builds[which]:
        raise BurnishError(
            f"{home} is from before builds were confirmed as they ship. `burnish run` does that"
        )
    return summary, builds[which]


def only_subject(settings: Tune) -> Subject:
    subject, *others = settings.subject
    if others or not isinstance(subject, Subject) or subject.csmith or subject.compile_in:
        raise BurnishError(
            "`check` needs one program of your own, with a compiler that is on this machine"
        )
    if settings.objectives[0] == "compile_time":
        raise BurnishError("`check` does not time compiles; `burnish run` does")
    return subject
