"""Has a build link its program several times, with the code at other addresses, and keeps the results."""

from collections.abc import Iterable
from dataclasses import dataclass
from pathlib import Path

from burnish.files import copy_file
from burnish.toolchain.recipe import Build

#: Bytes. Each is 16 further into a cache line than the one before, and together they span a page.
PADDING = [336 * step for step in range(1, 12)]
MOST_MOVES = len(PADDING)


@dataclass(frozen=True)
class Placing:
    #: An empty folder that the build can write in.
    folder: Path
    moves: int

    @property
    def _padding(self) -> list[str]:
        return list(map(str, PADDING[: self.moves]))

    def variables(self, support: Path, products: Iterable[str]) -> dict[str, str]:
        """For support/compiler.sh."""
        variables = {
            "BURNISH_BEFORE_LINK": str(support / "place.sh"),
            "BURNISH_PLACED": str(self.folder),
            "BURNISH_PADDING": " ".join(self._padding),
            "BURNISH_PRODUCTS": "/".join(["", *(Path(name).name for name in products), ""]),
        }
        return variables if self._padding else {}

    def added_to(self, build: Build) -> Build:
        """Each layout has all the build's files, and of those that were linked again, the moved one."""
        own = {f"bin/{build.program.name}": build.program.name}
        names = build.placement.files if build.placement else own
        for bytes_ in self._padding:
            again = {kept: self.folder / bytes_ / Path(name).name for kept, name in names.items()}
            if any(map(Path.exists, again.values())):
                build = build.but(moves=build.moves + 1)
                folder = Path(build.at(build.moves).folder)
                (folder / "lib").mkdir(parents=True)
                for kept, file in again.items():
                    copy_file(file if file.exists() else Path(build.folder, kept), folder / kept)
        return build
