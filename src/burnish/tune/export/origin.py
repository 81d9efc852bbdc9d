"""What a result was confirmed on, so that it can be checked again, and be seen to be stale."""

import os
from pathlib import Path

from burnish.records import Record
from burnish.subjects.sources import is_code
from burnish.subjects.tree import files_below
from burnish.toolchain.dependencies import short_digests

#: Beside a build's bin/ and export/.
ORIGIN = "origin.json"


class Origin(Record):
    #: From the work folder if it is in there, since the two then move together.
    root: str
    #: The digest of each file that the build rests on, by its path from `root`.
    files: dict[str, str]
    #: The program, and then what else the workloads use.
    products: list[str]
    #: For a project: all that its build makes, and whether its copies must be shown at its own path.
    made: list[str] | None = None
    at_own_path: bool = False

    def edits(self, work_folder: Path) -> list[str]:
        """The files that were changed, removed or added since."""
        root = work_folder / self.root
        if (
            not root.is_dir()
        ):  # The results were taken elsewhere, which says nothing of the sources.
            return []
        today = short_digests((root / name for name in self.files), root)
        edited = [name for name, known in self.files.items() if today.get(name) != known]
        if self.made is None:
            return edited
        present = (
            os.path.relpath(path, root) for path in files_below(root, work_folder) if is_code(path)
        )
        return edited + sorted(set(present) - {*self.files, *self.made})


def staleness(home: Path, work_folder: Path | None = None) -> str:
    """In words, or empty. `home` has best/, and is results/tune/NAME unless the work folder is given."""
    work_folder = work_folder or home.resolve().parents[2]
    path = home / "best" / ORIGIN
    edits = Origin.load(path).edits(work_folder) if path.exists() else []
    if not edits:
        return ""
    others = f" and {len(edits) - 1} more" * (len(edits) > 1)
    return f"{edits[0]}{others} changed after this was confirmed"
