"""What is asked of a build, and what comes of it."""

from pathlib import Path

from burnish.errors import BurnishError
from burnish.files import digest, remove
from burnish.records import Record
from burnish.subjects.copies import Copy


class Recipe(Record):
    """How a candidate differs from the subject's present build. The empty recipe is the baseline."""

    flags: tuple[str, ...] = ()
    pgo: bool = False
    #: Default: the subject's.
    compiler: tuple[str, ...] | None = None
    #: The sources that the recipe applies to. Default: all.
    only: tuple[str, ...] | None = None
    #: Goes at the end of the program's link.
    libs: tuple[str, ...] = ()

    @property
    def key(self) -> str:
        """Names its build."""
        return digest(self.flags, self.pgo, self.compiler, self.only, *self.libs)

    @property
    def id(self) -> str:
        """Names the candidate, from the search that tries it on the hot files to its full build."""
        return self.but(only=None).key


BASELINE = Recipe()


class Failure(Record):
    reason: str
    detail: str = ""


class Failed(Exception):
    def __init__(self, reason: str, detail: str = "") -> None:
        super().__init__(reason, detail)
        self.failure = Failure(reason=reason, detail=detail)


class OutOfTime(Exception):
    """The caller's deadline passed, which says nothing about the candidate."""


class Placement(Record):
    """Where a project's program runs: in a built copy of the tree, with its own files put in."""

    tree: Copy
    #: Where each file of bin/ and lib/ belongs, from the project's root.
    files: dict[str, str]

    def in_lane(self, number: int) -> "Placement":
        return self.but(tree=self.tree.lane(number))


class Build(Record):
    #: Holds bin/, with the program, and lib/, with all else that was built for it to load or start.
    folder: str
    #: Equal for builds that load the same code and data.
    digest: str = ""
    size_bytes: int = 0
    #: CPU seconds of its compiles and links; an instrumented build before it is not counted.
    compile_s: float = 0
    #: CPU seconds of all that the exported script did, if that made it.
    script_s: float = 0
    failure: Failure | None = None
    placement: Placement | None = None
    #: How many folders like `folder` its moved/ has, with the same code at other addresses.
    moves: int = 0

    @property
    def program(self) -> Path:
        return next(Path(self.folder, "bin").iterdir())

    @property
    def files(self) -> list[Path]:
        return sorted([*Path(self.folder).glob("bin/*"), *Path(self.folder).glob("lib/*")])

    def at(self, layout: int) -> "Build":
        """The build itself and then each moved one, round and round."""
        move = layout % (self.moves + 1)
        return self.but(folder=f"{self.folder}/moved/{move}") if move else self

    def require(self, what: str) -> "Build":
        if self.failure:
            raise BurnishError(f"{what} failed: {self.failure.reason}\n{self.failure.detail}")
        return self

    def discard_binaries(self) -> None:
        """The record stays, and `Builder.build` makes them again if they are wanted after all."""
        for name in ["bin", "lib", "moved"]:
            remove(Path(self.folder, name))
