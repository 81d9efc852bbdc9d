"""Builds a recipe as its user will: by the exported script, in a fresh copy at another path."""

import math
import os
import shutil
import tempfile
from collections.abc import Sequence
from dataclasses import dataclass, replace
from pathlib import Path

from burnish.errors import BurnishError, tail
from burnish.files import digest, remove
from burnish.measure.bench import Case
from burnish.subjects.copies import Copy
from burnish.toolchain import pgo
from burnish.toolchain.builder import Builder, Tools
from burnish.toolchain.kinds import Observer
from burnish.toolchain.placing import Placing
from burnish.toolchain.project.builder import ProjectBuilder
from burnish.toolchain.project.commands import run_in
from burnish.toolchain.promises import require_kept, require_kept_by
from burnish.toolchain.recipe import BASELINE, Build, Failed, Recipe
from burnish.tune.export.layout import Layout
from burnish.tune.export.origin import Origin
from burnish.tune.export.script import SCRIPT, Script

TESTS_FAILED = "tests failed"
#: The folder, beside a shipped build's bin/ and lib/, that has its script.
EXPORT = "export"


def run_script(
    layout: Layout, export: Path, copy: Copy, tools: Tools, *arguments: str, **variables: str
) -> tuple[Path, float]:
    """Returns where the script was run from, which now also holds the profile, and its CPU seconds."""
    folder = Path(tempfile.mkdtemp(dir=tools.shell.folder), EXPORT)
    shutil.copytree(export, folder)
    subject, argv = layout.subject, [str(folder / SCRIPT), *arguments]
    seconds = 2 * subject.build_timeout + subject.timeout * len(subject.run)
    with copy.among_neighbours():
        finished = tools.run(
            argv,
            str(copy.root),
            seconds,
            env=variables | {"PWD": str(copy.root)},
            shown=copy.shown,
            writable=copy.writable,
        )
    if not finished.outcome.succeeded:
        text = finished.text.replace(f"{folder}/", "")
        # Its own last word says more than its status.
        before, _, cause = text.rpartition(f"\n{SCRIPT}: ")
        cause = cause.strip() if before else f"the exported script {finished.outcome.describe()}"
        raise Failed("full build failed", f"{cause}\n{tail(before or text)}")
    return folder, finished.outcome.cpu_s


@dataclass
class Shipper:
    """For one subject. What it builds of a project can be run for as long as the builder is open."""

    builder: Builder
    runs: Sequence[tuple[Case, int]]
    observe: Observer | None
    #: Whether the compiler and the workloads can be run here, as the script runs them.
    runs_here: bool = True
    #: How many more times each build is linked, with its code moved.
    moves: int = 0

    def __post_init__(self) -> None:
        self.script = Script(self.builder, self.runs)
        self.products = list(self.script.products.values())
        #: For each recipe with PGO: how many functions its training ran, and how many there are.
        self.reached: dict[Recipe, tuple[int, int]] = {}
        self.baseline = self._baseline()

    @property
    def key(self) -> str:
        """Differs if what it builds, or what that must pass, does."""
        return digest(self.products, self.builder.subject.test, self.moves)

    def build(self, recipe: Recipe, folder: Path, lasts: bool = False) -> Build:
        """`folder` gets the binaries and the script. A failure is in the result.

        A project's build that `lasts` can also be run by later jobs.
        """
        remove(folder)
        self.script.write(recipe, folder / EXPORT)
        if recipe == BASELINE:
            for name in ["bin", "lib", *["moved"] * bool(self.baseline.moves)]:
                shutil.copytree(Path(self.baseline.folder, name), folder / name)
            return self.baseline.but(folder=str(folder))
        try:
            if not self.runs_here:  # A profile of its own, since the search favours lucky ones.
                builder = replace(
                    self.builder,
                    store=folder / "built",
                    shares_profiles=False,
                    skips_debug_information=False,
                    moves=0,
                    patience_s=math.inf,
                )
                return _taken_to(builder.build(recipe), folder)
            into = self._place_for_tree(f"shipped-{digest(folder)}" if lasts else None)
            build = self._by_script(recipe, folder, into, self._at_own_path)
            self._require_promises(build)
            self._require_tests(build, blames_recipe=True)
            return build
        except Failed as failed:
            return Build(folder=str(folder), failure=failed.failure)

    @property
    def _at_own_path(self) -> bool:
        """Every build is made in the way that worked for the baseline."""
        placement = self.baseline.placement
        return bool(placement and placement.tree.at_own_path)

    def origin(self) -> Origin:
        layout, recording = self.script.layout, self.script.recording
        is_inside = layout.root.is_relative_to(Path.cwd())
        return Origin(
            root=str(layout.root.relative_to(Path.cwd()) if is_inside else layout.root),
            files=layout.inputs(),
            products=self.products,
            made=recording.made if recording else None,
            at_own_path=self._at_own_path,
        )

    def _place_for_tree(self, lasting_name: str | None) -> Path:
        """Only a project's program needs its tree to run."""
        if lasting_name and isinstance(self.builder, ProjectBuilder):
            remove(self.builder.home.current / lasting_name)
            return self.builder.home.current / lasting_name / "tree"
        folder = Path(tempfile.mkdtemp(dir=self.builder.tools.shell.folder))
        folder.chmod(0o755)  # A container's user must be able to enter it.
        return folder

    def _by_script(self, recipe: Recipe, folder: Path, into: Path, at_own_path: bool) -> Build:
        layout, tools = self.script.layout, self.builder.tools
        copy = layout.fresh_copy(into, at_own_path)
        placing = Placing(Path(tempfile.mkdtemp(dir=tools.shell.folder)), self.moves)
        moving = placing.variables(tools.support, self.products)
        used, cpu_s = run_script(layout, folder / EXPORT, copy, tools, **moving)
        if recipe.pgo:
            self.reached[recipe] = pgo.functions_reached(
                self.builder.compiler_of(recipe), used / "profile", tools.shell
            )
        self.builder.require_unedited()
        return placing.added_to(layout.collect(copy, self.products, folder)).but(script_s=cpu_s)

    def _baseline(self) -> Build:
        """It is kept, once it has passed. A failure is not, since the user will mend its cause."""
        builder, name = self.builder, f"shipped-{self.key}"
        if not self.runs_here:
            return builder.build(BASELINE)
        if not isinstance(builder, ProjectBuilder):
            return self._kept_in(builder.store / name, [False])
        at_own_paths = [] if builder.recording.needs_own_path else [False]
        at_own_paths += [True] * builder.recording.stage.at_own_path
        with builder.recording.pristine.elsewhere(builder.home.current / name).taken():
            return self._kept_in(builder.home.current / name, at_own_paths)

    def _kept_in(self, folder: Path, at_own_paths: Sequence[bool]) -> Build:
        if not (folder / "build.json").exists():
            self._first_that_works(folder, at_own_paths).save(folder / "build.json")
        return Build.load(folder / "build.json")

    def _first_that_works(self, folder: Path, at_own_paths: Sequence[bool]) -> Build:
        """A build that spells out the project's path works only when the copy is shown there."""
        for at_own_path in at_own_paths:
            remove(folder)
            into = self._place_for_tree(folder.name)
            self.script.write(BASELINE, folder / EXPORT)
            try:
                build = self._by_script(BASELINE, folder, into, at_own_path)
                self._require_loaded(build)
                self._require_tests(build)
                return build
            except Failed as failed:
                failure = failed.failure
        advice = "; mend that, or leave out --test" * (failure.reason == TESTS_FAILED)
        raise BurnishError(
            f"the untuned build, in a fresh copy: {failure.reason}{advice}\n{failure.detail}"
        )

    def _require_loaded(self, build: Build) -> None:
        if build.placement and self.observe:
            opened, root = self.observe(build), build.placement.tree.root
            loadable = self.script.recording.loadable if self.script.recording else []
            wanted = [name for name in self.products[1:] if name in loadable]
            if missed := [name for name in wanted if os.path.normpath(root / name) not in opened]:
                raise Failed("wrong library", f"the workloads did not load the copy's {missed[0]}")

    def _require_promises(self, build: Build) -> None:
        """Also of the libraries and archives that no workload uses."""
        require_kept_by(self.baseline, build)
        if self.script.recording and self.baseline.placement and build.placement:
            usual, own = self.baseline.placement.tree, build.placement.tree
            for name in self.script.recording.binaries:
                if name.endswith(".a") or ".so" in Path(name).name:
                    require_kept(usual.on_disk(name), own.on_disk(name), name)

    def _require_tests(self, build: Build, blames_recipe: bool = False) -> None:
        subject = self.builder.subject
        if not subject.test or not build.placement:
            return
        tree, variables = build.placement.tree, self.builder.plan.variables
        with tree.taken():
            finished = run_in(tree, subject, subject.test, self.builder.tools, variables)
        if finished.outcome.succeeded:
            return
        if blames_recipe:  # Unless the baseline fails too by now, as when a tool has gone missing.
            try:
                self._require_tests(self.baseline)
            except Failed as failed:
                raise BurnishError(
                    f"the untuned build no longer passes its tests: {failed.failure.detail}"
                ) from None
        raise Failed(
            TESTS_FAILED, f"`{subject.test}` {finished.outcome.describe()}\n{tail(finished.text)}"
        )


def _taken_to(build: Build, folder: Path) -> Build:
    for name in [] if build.failure else ["bin", "lib"]:
        Path(build.folder, name).rename(folder / name)
    return build.but(folder=str(folder))
