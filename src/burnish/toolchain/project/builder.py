"""Builds a project's candidates: by replaying its recorded steps, or else by its own command."""

import itertools
import os
import re
import threading
from collections import Counter
from collections.abc import Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack, contextmanager, suppress
from dataclasses import dataclass, field
from pathlib import Path

from burnish.errors import BurnishError
from burnish.files import copy_file, digest, read_json, write_json, write_text
from burnish.process.shell import Finished
from burnish.subjects.copies import Copy
from burnish.subjects.sources import is_assembly
from burnish.toolchain.builder import Builder, BuildJob, described
from burnish.toolchain.elf import is_elf, soname_of
from burnish.toolchain.plan import Step
from burnish.toolchain.project.calls import inputs_of, leading_to
from burnish.toolchain.project.commands import caching, run_in
from burnish.toolchain.project.home import Home
from burnish.toolchain.project.recording import Recording
from burnish.toolchain.recipe import BASELINE, Build, Failed, Placement, Recipe
from burnish.toolchain.stages import Building, Training, stages_of

#: With these, one compile reads what another wrote, and both must have the same flags.
_SHARED_STATE = ("-include-pch", "-fmodule", "c-header", "c++-header")
_COMPILERS_MARK = re.compile(rb"GCC: \(|clang version")


@dataclass(kw_only=True)
class ProjectBuilder(Builder):
    home: Home
    recording: Recording
    #: The programs and libraries that the workloads use, from the project's root.
    products: list[str] = field(default_factory=list)

    def __post_init__(self) -> None:
        super().__post_init__()
        self._checking = threading.Lock()
        recording = self.recording
        self.narrow_to([recording.program])
        linked = {recording.stage.name_of(step.output) for step in self.plan.steps}
        self.products += [name for name in recording.loadable if name in linked and ".so" in name]

    def narrow_to(self, products: list[str]) -> None:
        whole, root = self.recording.plan, self.recording.stage.root
        steps = leading_to(whole.steps, [os.path.normpath(root / name) for name in products])
        self.products = list(dict.fromkeys([self.recording.program, *products]))
        # If no source is seen to lead to them, the build moves its objects about, and any may count.
        self.plan = whole.but(steps=steps) if any(step.sources for step in steps) else whole
        self.plan = self.plan.but(
            own_variables=whole.own_variables | {"BURNISH_OTHERS": self._others(steps)}
        )
        if any(word == "-w" for step in whole.steps for word in step.words):
            self.shares_profiles = False  # It would hide the warning that a profile does not fit.

    def _others(self, own_steps: list[Step]) -> str:
        """The names of the build's other programs, and of the sources that go into nothing else."""
        steps, own = self.recording.plan.steps, {step.output for step in own_steps}
        is_library = {
            step.output: step.kind == "archive" or bool({"-shared", "-r"} & set(step.words))
            for step in steps
        }
        programs = [
            s.output
            for s in steps
            if s.kind == "link" and not is_library[s.output] and s.output not in own
        ]
        shared = [*own_steps, *leading_to(steps, filter(is_library.get, is_library))]

        def names(of: list[Step]) -> set[str]:
            return {
                Path(name).name
                for step in of
                for name in [*step.sources, *[step.output] * (step.kind == "link")]
            }

        # A product that no step is seen to make was copied or renamed, and may be any of these.
        root, loadable = self.recording.stage.root, set(self.recording.loadable)
        is_clear = all(
            os.path.normpath(root / name) in own for name in loadable & set(self.products)
        )
        others = names(leading_to(steps, programs)) - names(shared) if is_clear else set()
        return "/".join(["", *sorted(others), ""]) if others else ""

    @property
    def files_are_independent(self) -> bool:
        """Whether some may be compiled with other flags than the rest."""
        steps = self.recording.plan.steps
        words = (word for step in steps for word in [*step.words, step.output])
        return not any(word.startswith(_SHARED_STATE) or word.endswith(".gch") for word in words)

    def stages(self, recipe: Recipe) -> list[Building | Training]:
        """Replayed archives get the compiler's own `ar`, so their objects need no machine code."""
        only_archives = all(
            step.kind == "archive" for step in self.plan.steps if step.family == "other"
        )
        is_slim = "-flto" in recipe.flags and only_archives and self.replays(recipe.only)
        return stages_of(recipe, self.compiler_of(recipe), self.plan, plain_objects=not is_slim)

    def make(self, job: BuildJob, folder: Path) -> Placement:
        stage = self.recording.stage
        if job.recipe == BASELINE and not self.times_compiles:
            job.cpu_s = self.recording.cpu_s
            return self.as_recorded(folder)
        replays = self.replays(job.recipe.only)
        # The project's own command may have a step that needs it.
        if replays and self.skips_debug_information:
            job.leave_out_debug_information()
        with self._lane() as lane:
            if replays:
                self._replay(job, lane)
            else:
                job.accept(self._own_command(job, lane))
            return self.collect(lane, folder).but(tree=stage)

    def replays(self, only: tuple[str, ...] | None) -> bool:
        """Whether a replay of the baseline that compiles these sources gives the project's own binaries."""
        return self._check(only)["same"] is True

    def typical_s(self, only: tuple[str, ...] | None) -> float:
        return float(self._check(only)["cpu_s"])

    def _check(self, only: tuple[str, ...] | None) -> dict[str, bool | float]:
        path = self.home.current / f"replay-{digest(self.products, only)}.json"
        with self._checking:
            if not path.exists():
                replayed = self._replayed_baseline(only)
                write_json(
                    path,
                    {
                        "same": bool(replayed),
                        "cpu_s": replayed.compile_s if replayed else self.recording.cpu_s,
                    },
                )
        return dict(read_json(path))

    def _replayed_baseline(self, only: tuple[str, ...] | None) -> Build | None:
        outputs = Counter(step.output for step in self.plan.steps if step.kind != "archive")
        if not self.files_are_independent or max(outputs.values(), default=0) > 1:
            return None
        (stage,) = stages_of(Recipe(only=only), self.plan.compiler, self.plan)
        assert isinstance(stage, Building)
        with self.job_for(stage) as job, self._lane() as lane, suppress(Failed, BurnishError):
            self._replay(job, lane)
            again, own = (job.scratch / name for name in ["again", "own"])
            self.collect(lane, again)
            self.as_recorded(own)
            if described(again).digest == described(own).digest:
                return described(again).but(compile_s=job.cpu_s)
        return None

    def collect(self, copy: Copy, folder: Path) -> Placement:
        return collect(copy, self.products, folder)

    def as_recorded(self, folder: Path) -> Placement:
        stage = self.recording.stage
        return self.collect(stage.elsewhere(Path(stage.built)), folder).but(tree=stage)

    def linked_files(self) -> list[str]:
        return self.products

    def ready_made_files(self) -> list[Path]:
        stage = self.recording.stage
        compiled = {
            step.output
            for step in self.recording.plan.steps
            if not any(map(is_assembly, step.sources))
        }
        named = {
            name for step in self.plan.steps if step.kind != "compile" for name in inputs_of(step)
        }
        named |= {str(file) for step in self.plan.steps for file in self._searched(step)}
        names = (
            name
            for name in named - compiled
            if name.startswith("/") and name.endswith((".a", ".o"))
        )
        files = filter(Path.is_file, map(self._as_built, names))
        # What the compiler made under another name is within reach; what an assembler made is not.
        made = set(
            map(self._as_built, (str(stage.root / name) for name in self.recording.binaries))
        )
        return sorted(
            file
            for file in files
            if not (file in made and _COMPILERS_MARK.search(file.read_bytes()))
        )

    def _searched(self, step: Step) -> Iterator[Path]:
        folders = re.findall(r"\0-L\0?([^\0]+)", "\0".join(["", *step.words]))
        names = (
            [name for name in inputs_of(step) if "/" not in name and name.endswith(".a")]
            if folders
            else []
        )
        return (
            Path(os.path.normpath(Path(step.cwd, folder, name)))
            for folder in folders
            for name in names
        )

    def objects_by_source(self) -> dict[Path, str]:
        compiles = [
            step for step in self.plan.steps if step.kind == "compile" and len(step.sources) == 1
        ]
        return {
            self._as_built(step.output): step.sources[0]
            for step in compiles
            if self.files_are_independent
        }

    def _as_built(self, seen: str) -> Path:
        """Where a file that the build saw is kept."""
        stage = self.recording.stage
        is_inside = any(Path(seen).is_relative_to(stage.seen(place)) for place in stage.places)
        return (
            stage.elsewhere(Path(stage.built)).on_disk(stage.name_of(seen))
            if is_inside
            else Path(seen)
        )

    @contextmanager
    def _lane(self) -> Iterator[Copy]:
        """A copy to build in. At the project's own path there can be many; elsewhere all must be the one."""
        stage = self.recording.stage
        for lane in map(stage.lane, itertools.count()) if stage.at_own_path else [stage]:
            with ExitStack() as stack:
                try:
                    stack.enter_context(lane.taken(to_build=True, wait=lane is stage))
                except BlockingIOError:
                    continue
                yield lane
                return

    def _replay(self, job: BuildJob, lane: Copy) -> None:
        """All binaries but the untouched objects are taken away, so a step that was missed shows."""
        only = job.recipe.only
        steps = [
            step
            for step in self.plan.steps
            if step.kind != "compile" or only is None or set(step.sources) & set(only)
        ]
        kept = {step.output for step in self.plan.steps} - {step.output for step in steps}
        gone = set(self.recording.binaries) - set(map(lane.name_of, kept))
        lane.fill_from(lane.built, without=set(map(lane.on_disk, gone)))
        compiles = [step for step in steps if step.kind == "compile"]
        with lane.among_neighbours(), ThreadPoolExecutor(self.tools.threads) as pool:
            list(pool.map(lambda step: self._run(job, lane, step), compiles))
            for step in steps:
                if step.kind != "compile":
                    self._run(job, lane, step)

    def _run(self, job: BuildJob, lane: Copy, step: Step) -> None:
        for name, text in step.responses.items():
            if (path := lane.on_disk(lane.name_of(Path(step.cwd, name)))).is_relative_to(
                lane.folder
            ) and not path.exists():
                write_text(path, text)
        is_lto_archive = step.kind == "archive" and "-flto" in job.recipe.flags
        tool = job.compiler.archiver(self.tools.shell) if is_lto_archive else step.tool
        argv = ["sh", str(self.tools.support / "compiler.sh"), tool, step.family, *step.args]
        env = step.env | job.variables | lane.variables | {"PWD": step.cwd}
        seconds = min(self.subject.build_timeout, job.patience_s)
        finished = self.tools.run(
            argv, step.cwd, seconds, env=env, shown=lane.shown, writable=lane.writable
        )
        job.accept(finished)

    def _own_command(self, job: BuildJob, lane: Copy) -> Finished:
        lane.fill_from(self.recording.pristine.folder)
        objects = (self.home.folder / "objects").resolve()
        objects.mkdir(exist_ok=True)
        # The work folder may lie in the project, and then be covered by the copy.
        place = job.scratch / "objects" if lane.at_own_path else objects
        shown = {place: objects} if lane.at_own_path else {}
        variables = job.variables | caching(place, self.tools)
        return run_in(
            lane,
            self.subject,
            self.subject.build or "",
            self.tools,
            variables,
            shown=shown,
            writable=[place],
        )


def collect(copy: Copy, products: Sequence[str], folder: Path) -> Placement:
    """Copies what a build has made into `folder`, each library under the name that it is loaded by.

    The first of `products` is the program.
    """
    files: dict[str, str] = {}
    for name in products:
        made = copy.on_disk(name)
        if not made.is_file():
            raise Failed("compile error", f"the build made no {name}")
        kept = (
            f"bin/{made.name}"
            if not files
            else f"lib/{(is_elf(made) and soname_of(made)) or made.name}"
        )
        files[f"{kept}-{len(files)}" if kept in files else kept] = name
    (folder / "lib").mkdir(parents=True, exist_ok=True)
    for kept, name in files.items():
        copy_file(copy.on_disk(name), folder / kept)
    return Placement(tree=copy, files=files)
