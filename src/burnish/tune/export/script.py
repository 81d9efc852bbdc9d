"""Prints a recipe's stages as a shell script, and puts all that the script needs beside it."""

import os
import shlex
import shutil
from collections.abc import Iterator, Mapping, Sequence
from pathlib import Path

from burnish.files import copy_file, replacing, write_text
from burnish.measure.bench import Case
from burnish.subjects.tree import EXPORT_MARK
from burnish.toolchain.builder import Builder
from burnish.toolchain.project.builder import ProjectBuilder
from burnish.toolchain.recipe import BASELINE, Recipe
from burnish.toolchain.stages import HEAP_SETTINGS, SUPPORT, Building, Training, stages_of
from burnish.tune.export.cmake import toolchain_file
from burnish.tune.export.layout import Layout, layout_of

SCRIPT = "build"

_OPENING = """\
#!/bin/sh
# Builds the project with the flags that Burnish found for it. Run it from the project's root.
# With --plain, it makes the untuned build in the same way, to compare with.
set -eu
here=$(CDPATH= cd -- "$(dirname -- "$0")" && pwd)
. "$here/{steps}"
"""


class Script:
    def __init__(self, builder: Builder, runs: Sequence[tuple[Case, int]]) -> None:
        """`runs` has each workload with the exit status that the baseline gave."""
        self.builder, self.runs = builder, runs
        self.recording = builder.recording if isinstance(builder, ProjectBuilder) else None
        self.layout: Layout = layout_of(builder.subject, self.recording)
        placement = builder.build(BASELINE).require("building the baseline").placement
        #: The program and all else that the workloads use, by the name that each is kept under.
        self.products = placement.files if placement else {"bin/": self.layout.program}

    def write(self, recipe: Recipe, folder: Path) -> None:
        with replacing(folder) as made:
            write_text(made / SCRIPT, "\n".join(self._lines(recipe)) + "\n")
            (made / SCRIPT).chmod(0o755)
            copy_file(Path(__file__).parent / EXPORT_MARK, made / EXPORT_MARK)
            copy_file(SUPPORT / "compiler.sh", made / "support/compiler.sh")
            # Not named as C, or a project that compiles every source it finds would take them in.
            if self.recording:
                copy_file(SUPPORT / "hook.c", made / "support/hook.c.txt")
                write_text(
                    made / "support/outputs.txt",
                    "".join(f"{name}\n" for name in sorted(self.recording.binaries)),
                )
            if recipe.pgo:
                copy_file(SUPPORT / "flush.c", made / "support/flush.c.txt")
                write_text(made / ".gitignore", "/profile/\n/training.log\n")
                self._copy_inputs(made / "training")
            if HEAP_SETTINGS in recipe.libs:
                copy_file(SUPPORT / "heap.c", made / "support/heap.c.txt")
            elif recipe.only is None and (
                not self.recording or (self.layout.root / "CMakeLists.txt").exists()
            ):
                write_text(
                    made / "tuned.cmake",
                    toolchain_file(
                        self.builder, recipe, self.layout.settings()["above_all_builds"]
                    ),
                )

    def commands(self, folder: Path, runs: bool = False) -> list[str]:
        """What a user types to build with the script in `folder`, and perhaps to run the workloads."""
        subject, root = self.builder.subject, self.layout.root
        lines = [f"cd {shlex.quote(str(root))}", shlex.quote(str(folder.resolve() / SCRIPT))]
        if runs:
            program = shlex.join([*subject.run_prefix, str(root / self.layout.program)])
            lines += [f"cd {shlex.quote(str(subject.path()))}"] * (root != subject.path())
            lines += [f"export {name}={shlex.quote(value)}" for name, value in subject.env.items()]
            lines += [line.replace("{exe}", program) for line in subject.run]
        return lines

    def _copy_inputs(self, folder: Path) -> None:
        for case, _ in self.runs:
            for name, source in case.workload.inputs.items():
                (folder / name).parent.mkdir(parents=True, exist_ok=True)
                shutil.copy(source, folder / name)

    def _lines(self, recipe: Recipe) -> Iterator[str]:
        layout, plan = self.layout, self.builder.plan
        compiler = self.builder.compiler_of(recipe)
        yield _OPENING.format(steps=EXPORT_MARK)
        for name, value in {"program": layout.program, **layout.settings()}.items():
            yield f"{name}={shlex.quote(value)}"
        yield from _function("build", [layout.build_line()])
        if recipe.pgo:
            yield from _function("prepare_workload", self._preparation())
            yield from _function("train", self._training())
        yield f"\nbegin {shlex.quote(layout.landmark())}"
        yield f"compiler={layout.relative(shlex.quote(compiler.c_driver()[-1]))}"
        (plain,) = stages_of(BASELINE, plan.compiler, plan)
        assert isinstance(plain, Building)
        yield from self._exports(plain.variables, {})
        yield 'if [ "${1-}" = --plain ]; then\n  run_build "Building $program, untuned"\n  exit\nfi\n'
        variables = plain.variables
        for stage in stages_of(recipe, compiler, plan):
            if isinstance(stage, Training):
                yield f"run_training {shlex.quote(layout.relative(stage.merge))}".removesuffix(
                    " ''"
                )
                continue
            yield from self._exports(stage.variables, variables)
            yield "run_recording_build" if stage.records else 'run_build "Building $program"'
            variables = stage.variables
        if recipe.pgo:
            yield f"require_profile_used {shlex.join(self._linked())}"
        if "-ffat-lto-objects" in variables["BURNISH_FLAGS"]:
            yield "strip_bytecode_from_archives"
        yield 'say "Made $program"'

    def _exports(self, variables: Mapping[str, str], before: Mapping[str, str]) -> Iterator[str]:
        for name, value in variables.items():
            if value != before.get(name, ""):
                yield f"export {name}={shlex.quote(self.layout.relative(value))}"

    def _preparation(self) -> Iterator[str]:
        """The folders, links and variables that a workload finds during the search too."""
        workloads = [case.workload for case, _ in self.runs]
        used = {name.partition(".so")[0] for name in self.products.values()}
        links = {
            name: target
            for each in workloads
            for name, target in each.links.items()
            if name in each.files or each.targets[name].partition(".so")[0] in used
        }
        folders = {folder for each in workloads for folder in each.empty_folders} | set(
            map(os.path.dirname, links)
        )
        yield f"mkdir -p -- {shlex.join(sorted(folders - {''}) or ['.'])}"
        yield from (f"ln -s -- {shlex.join([target, name])}" for name, target in links.items())
        for name, value in workloads[0].env.items():
            yield f"export {name}={self.layout.relative(shlex.quote(value))}"

    def _training(self) -> Iterator[str]:
        for kept, name in self.products.items():
            if ".so" in Path(name).name:
                yield f"library {shlex.join([Path(kept).name, name])}"
        for case, status in self.runs:
            yield f"workload {status} {shlex.quote(self.layout.relative(case.workload.training.as_line()))}"
        yield f"require_loaded {shlex.join(self._linked())}"

    def _linked(self) -> list[str]:
        """The products that a compiler made, as against a script or a copy of a ready-made library."""
        if not self.recording:
            return list(self.products.values())
        steps = self.recording.plan.steps
        outputs = {
            Path(step.output).name
            for step in steps
            if step.kind == "link" and step.family != "other"
        }
        return [name for name in self.products.values() if Path(name).name in outputs]


def _function(name: str, lines: Iterator[str] | list[str]) -> list[str]:
    return ["", f"{name}() {{", *(f"  {line}" for line in lines), "}"]
