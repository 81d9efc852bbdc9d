"""What the jobs of a `tune` run hand to each other."""

from collections.abc import Iterable
from pathlib import Path
from typing import Any

from burnish.measure.bench import Program
from burnish.measure.costs import Values
from burnish.measure.hotspots import TimeSpent
from burnish.records import Record
from burnish.toolchain.flags.space import FlagSpace
from burnish.toolchain.recipe import Failure, Recipe
from burnish.tune.offers import Offer

FIRST_BUILD = "built.json"


class Baseline(Record):
    machine: str
    program: Program
    #: For the subject's compiler, then for each other one.
    spaces: list[FlagSpace]
    level: str
    #: The spread of one run's time, as a share of it.
    noise: float
    #: One run of every workload, with its checks.
    run_s: float
    held_out_s: float = 0
    #: A project's whole build, by its own command.
    full_build_s: float = 0
    #: The sources that the search rebuilds, with their share of the time. Empty means all.
    hot: dict[str, float] = {}
    spent: TimeSpent = TimeSpent()
    #: What the user should know of the build or the levers.
    notes: list[str] = []
    offers: list[Offer] = []
    #: Those with which a project compiles most of its files.
    project_flags: list[str] = []
    #: The budget that these costs call for, which is used if none is given.
    fitting_s: float = 0
    #: Equal for the runs of an experiment that differ only in their sources.
    lineage: str = ""
    #: Whether it runs as well on one core, beside copies of itself on the others, as it does alone.
    runs_in_lanes: bool = False

    def lanes(self, threads: int) -> int:
        return threads if self.runs_in_lanes else 1

    def space_of(self, recipe: Recipe) -> FlagSpace:
        offered = (offer.space for offer in self.offers if offer.space)
        others = (
            space for space in [*self.spaces, *offered] if space.compiler.command == recipe.compiler
        )
        return next(others, self.spaces[0])


class Candidate(Record):
    recipe: Recipe
    program: Program


class Built(Record):
    """A shard of a generation."""

    candidates: list[Candidate]
    #: How many were compiled, and the core-seconds that took.
    builds: int
    busy_s: float
    threads: int
    spent_s: float


class FirstBuild(Record):
    """The search's first recipe, as its exported script builds it."""

    recipe: Recipe
    program: Program
    #: Those of the shippers that made it.
    keys: list[str]
    reached: tuple[int, int] | None
    wall_s: float

    @classmethod
    def kept_in(cls, folder: Path) -> "FirstBuild | None":
        return cls.load(folder / FIRST_BUILD) if (folder / FIRST_BUILD).exists() else None

    @property
    def script_s(self) -> float:
        return sum(build.script_s for build in self.program.builds) / (1 + self.recipe.pgo)

    @property
    def can_run(self) -> bool:
        """A project's tree is in the cache, which may have been deleted."""
        trees = (build.placement.tree for build in self.program.builds if build.placement)
        return not self.program.failure and all(tree.on_disk().exists() for tree in trees)


class Measured(Record):
    candidate: Candidate
    #: The file with its `Samples`, unless it failed.
    samples: str | None = None
    failure: Failure | None = None
    #: Whether it is a leader that was run again to race against.
    is_anchor: bool = False


class Ran(Record):
    entries: list[Measured]
    builds: int
    busy_s: float
    threads: int
    spent_s: float
    #: The part of `spent_s` that went on running candidates.
    running_s: float
    at_ns: int

    @classmethod
    def merged(cls, shards: Iterable["Ran"]) -> "Ran":
        """Every shard lists all candidates, and has the results of its own."""
        shards = list(shards)
        entries = [
            next((each for each in versions if each.samples or each.failure), versions[0])
            for versions in zip(*(shard.entries for shard in shards), strict=True)
        ]
        slowest = max(shards, key=lambda shard: shard.spent_s)
        return slowest.but(entries=entries, at_ns=max(shard.at_ns for shard in shards))


class Trial(Record):
    """A candidate's fitness."""

    recipe: Recipe
    digest: str
    generation: int
    failure: Failure | None = None
    is_anchor: bool = False
    #: The generation that its runs are from: an earlier one, if its binary had been measured.
    measured_in: int = 0
    runs: int = 0
    values: Values = {}
    #: The baseline's cost over its own, so above 1 is better.
    ratios: Values = {}
    #: The standard errors of the ratios' logarithms.
    errors: Values = {}


class Fitness(Record):
    trials: list[Trial]
    builds: int
    busy_s: float
    threads: int
    running_s: float
    spent_s: float


class Progress(Record):
    generation: int = 0
    spent_s: float = 0
    builds: int = 0
    #: The cores that built the last generation, over all shards.
    threads: int
    #: Recent costs of one candidate: core-seconds to build it, and seconds to measure it.
    build_s: float
    measure_s: float
    #: What the first recipe's exported script took: CPU seconds for each build in it, and wall time.
    script_s: float = 0
    script_wall_s: float = 0


class Selection(Record):
    """All that the next generation needs."""

    progress: Progress
    state: dict[str, Any]
    population: list[Recipe]
    #: Best first.
    leaders: list[Trial] = []
    front: list[Trial] = []
    #: Failures that may be the compiler's fault.
    suspects: list[Trial] = []

    @property
    def expected_gains(self) -> dict[str, float]:
        """What the search believes its leaders' flags to give, if it has beliefs."""
        return dict(self.state.get("expected", {}))


class Share(Record):
    """How much worse the winner is without these flags."""

    flags: list[str]
    ratio: float | None = None


class Finding(Record):
    """A failure, reduced to the flags that cause it."""

    reason: str
    detail: str
    recipe: Recipe
    is_minimal: bool
    reproduce: list[str]


class Finalists(Record):
    #: The winner, cut down, and then what to fall back on.
    contenders: list[Recipe]
    #: What the first of them gave on the hot files, on the first objective.
    promise: float = 1
    without_pgo: Recipe | None
    offers: dict[str, Recipe] = {}
    front: list[Recipe]
    shares: list[Share]
    findings: list[Finding]
    spent_s: float
    builds: int
