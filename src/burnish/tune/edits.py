"""Stops a search whose files are edited under it. It would credit the flags with the edit's gain."""

from pathlib import Path
from typing import NoReturn

from burnish.errors import BurnishError
from burnish.toolchain import fingerprint
from burnish.tune.experiment import Experiment


def require_same_build(experiment: Experiment, index: int) -> None:
    subject = experiment.subjects[index]
    if fingerprint.fingerprint(subject) != experiment.builds[index]:
        _stop(experiment, "a source, a header or the compiler", fingerprint.build_files(subject))


def require_same_inputs(experiment: Experiment) -> None:
    for subject, planned in zip(experiment.subjects, experiment.inputs, strict=True):
        lines = [*subject.run, *subject.holdout]
        if fingerprint.inputs_fingerprint(subject, lines) != planned:
            _stop(experiment, "a workload's input", fingerprint.input_files(subject, lines))


def _stop(experiment: Experiment, what: str, files: list[Path]) -> NoReturn:
    newest = max(files, key=lambda file: file.lstat().st_ctime_ns, default=None)
    raise BurnishError(
        f"tune.{experiment.name}: {what} changed during the search"
        + (f" (the file last written is {newest})" if newest else "")
        + ".\nUndo the edit and run again to go on, or keep it and run again to start a new search."
    )
