"""Where the files of an experiment on a built suite go."""

import os
from collections.abc import Iterator
from pathlib import Path
from typing import Self

from burnish.config import Subject
from burnish.config.frameworks import SuiteOrder
from burnish.files import digest
from burnish.order.frameworks.chain.inputs import CheckedInputs
from burnish.order.frameworks.discovery import locate
from burnish.order.frameworks.suite import Target
from burnish.records import Record

#: Folders that change without a change to the tests.
_IGNORED = {"Testing", "CMakeFiles", "results"}


class BuildExperiment(Record):
    name: str
    settings: SuiteOrder
    build: Path
    writable: list[Path]
    #: Changes when anything is built or configured again, or a test's input has changed.
    key: str = ""

    @classmethod
    def plan(cls, name: str, settings: SuiteOrder) -> Self:
        path = Subject.model_construct(base=settings.base or ".").path
        build, writable = path(settings.build or "."), list(map(path, settings.writable))
        experiment = cls(name=name, settings=settings, build=build, writable=writable)
        products = sorted(_products(Path(experiment.target.root)))
        experiment = experiment.but(key=digest(build, writable, settings.configuration, products))
        # Only a check shows what the tests read, so each one that is out of date leads to the next.
        while experiment.inputs.exists() and (news := CheckedInputs.load(experiment.inputs).news()):
            experiment = experiment.but(key=digest(experiment.key, news))
        return experiment

    @property
    def target(self) -> Target:
        return locate(self.build, None, self.writable, self.settings.configuration, by_case=True)

    @property
    def root(self) -> Path:
        return Path("results/order", self.name)

    @property
    def listed(self) -> Path:
        return self._of_tests("tests.json")

    @property
    def checked(self) -> Path:
        return self._of_tests("checked.json")

    @property
    def inputs(self) -> Path:
        return self._of_tests("inputs.json")

    @property
    def traces(self) -> Path:
        return self._of_tests("traces.npz")

    @property
    def distances(self) -> Path:
        return self._of_tests("distances.npz")

    @property
    def candidates(self) -> Path:
        key = digest(self.settings.strategy, self.settings.threshold, self.settings.seed)
        return self._of_tests(f"orders-{key}/candidates.json")

    @property
    def timings(self) -> Path:
        effort = digest(self.settings.timings, float(self.settings.budget))
        return self.candidates.with_name(f"timings-{effort}.json")

    def _of_tests(self, name: str) -> Path:
        return self.root / f"built-{self.key}" / name


def _products(root: Path) -> Iterator[tuple[str, int, int]]:
    """The programs, libraries and CMake scripts of a build, with their sizes and times."""
    for folder, below, files in os.walk(root):
        below[:] = [name for name in below if name not in _IGNORED and not name.startswith(".")]
        for path in (Path(folder, name) for name in files):
            is_program = os.access(path, os.X_OK) or ".so" in path.suffixes
            if (is_program or path.suffix == ".cmake") and path.is_file():
                yield str(path), path.stat().st_size, path.stat().st_mtime_ns
