"""The folder that a workload runs in, put back as it was after every run."""

import os
import shutil
from pathlib import Path

from burnish.errors import BurnishError
from burnish.files import files_under, remove
from burnish.subjects.workloads import Workload

MAX_INPUT_BYTES = 16 << 30

_Stamp = tuple[int, int, int]


class WorkFolder:
    def __init__(self, path: Path, workload: Workload) -> None:
        self.path = path
        self.inputs = {
            os.path.normpath(name / file.relative_to(source)): file
            for name, source in ((Path(name), source) for name, source in workload.files.items())
            for file in files_under(source)
        }
        if sum(file.stat().st_size for file in self.inputs.values()) > MAX_INPUT_BYTES:
            raise BurnishError(
                f"the workload `{workload.line}` names more than {MAX_INPUT_BYTES >> 30} GiB of "
                "files, which would be copied for every job"
            )
        named = {
            *workload.folders,
            *(name for name, file in workload.files.items() if file.is_dir()),
        }
        parents = {str(parent) for name in [*self.inputs, *named] for parent in Path(name).parents}
        self.folders = sorted({".", *named, *parents})
        self._stamps: dict[str, _Stamp] = {}
        self.restore()

    def written(self) -> list[str]:
        """The files that the last run made or changed."""
        found = self._survey().items()
        return sorted(name for name, stamp in found if stamp and self._stamps.get(name) != stamp)

    def restore(self) -> None:
        found = self._survey()
        for name, stamp in found.items():
            if self._stamps.get(name) != stamp or not (stamp or name in self.folders):
                remove(self.path / name)
        # The program may run as another user, in a container.
        for name in self.folders:
            (self.path / name).mkdir(parents=True, exist_ok=True)
            (self.path / name).chmod(0o777)
        for name, source in self.inputs.items():
            if name not in found or found[name] != self._stamps[name]:
                copy = Path(shutil.copyfile(source, self.path / name))
                copy.chmod(0o777 if os.access(source, os.X_OK) else 0o666)
                os.utime(copy, ns=(0, source.stat().st_mtime_ns))
                self._stamps[name] = _stamp(copy)

    def _survey(self) -> dict[str, _Stamp | None]:
        """Each file with its stamp, and each folder with None."""
        return {
            str(path.relative_to(self.path)): None
            if path.is_dir() and not path.is_symlink()
            else _stamp(path)
            for path in self.path.rglob("*")
        }


def _stamp(path: Path) -> _Stamp:
    status = path.lstat()
    return status.st_size, status.st_mtime_ns, status.st_mode
