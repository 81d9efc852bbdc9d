"""Gives a recipe to a project's own build, through wrappers, and builds it that way in full."""

import shlex
import shutil
import tempfile
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from pathlib import Path

from burnish.errors import tail
from burnish.files import copy_file, files_under, remove, replacing
from burnish.subjects.sources import program_name
from burnish.subjects.tree import copying_script, in_copy
from burnish.toolchain import pgo
from burnish.toolchain.builder import Builder
from burnish.toolchain.elf import loaded_image
from burnish.toolchain.flags import is_level, level_of
from burnish.toolchain.project import copy_as_recorded, run_in_copy
from burnish.toolchain.recipe import Build, Failed, Recipe
from burnish.toolchain.wrappers import write_drivers, write_script
from burnish.tune.recipes import full_flags, workload_lines

#: Where a recipe builds. It deletes what is there, so the name is not one that a user would choose.
COPY = "burnish-tuned"

_COPIER = "burnish-copy"
_PROBES = "*conftest*|*cmTC_*|*CMakeScratch*|*CompilerId*|*meson-private*"
#: Whatever links a tuned object needs these, tuned or not.
_FOR_EVERY_LINK = ("-flto", "-fuse-ld")
_PROFILE = "$BURNISH_PROFILE"


@dataclass(frozen=True)
class Delivery:
    builder: Builder
    recipe: Recipe

    def write_wrappers(self, folder: Path) -> None:
        builder = self.builder
        compiler = builder.compiler_of(self.recipe)
        is_chosen = self.recipe.compiler or builder.subject.compiler
        with replacing(folder) as partial:
            write_drivers(
                partial, compiler if is_chosen else None, lambda _, command: self._script(command)
            )
            write_script(partial / _COPIER, copying_script(builder.subject, COPY))
            if (archiver := compiler.archiver(builder.tools.shell)) != "ar":
                for tool in ["ar", "ranlib", "nm"]:
                    write_script(
                        partial / tool,
                        f'exec {shlex.quote(tool.join(archiver.rsplit("ar", 1)))} "$@"\n',
                    )

    def lines(self, wrappers: Path) -> list[str]:
        """What `build` does, as a user types it in an empty folder."""
        subject, folder = self.builder.subject, shlex.quote(str(wrappers.resolve()))
        command = in_copy(subject, subject.build or "")
        start = f'export BURNISH_COPY="$PWD/{COPY}"'

        def build(stage: str = "") -> list[str]:
            # ccache cannot see what a wrapper adds, and would hand back the other stage's objects.
            path = f'PATH={folder}:"$PATH" CCACHE_DISABLE=1'
            return [f"{folder}/{_COPIER}", f"(cd {COPY} && export {path}{stage} && {command})"]

        if not self.recipe.pgo:
            return [start, *build()]
        compiler, shell = self.builder.compiler_of(self.recipe), self.builder.tools.shell
        merger = shlex.quote(pgo.merger(compiler, shell))
        merge = f'(cd "{_PROFILE}" && {merger} merge -o {pgo.MERGED} ./*.profraw)'
        return [
            f'{start} BURNISH_PROFILE="$PWD/burnish-profile"',
            *build(" BURNISH_PGO=generate"),
            f'rm -rf "{_PROFILE}"',
            *self.workload_lines(),
            *[merge] * (compiler.family == "clang"),
            *build(" BURNISH_PGO=use"),
        ]

    def workload_lines(self) -> list[str]:
        """To follow `lines`: the workloads, on the program that those built."""
        subject = self.builder.subject
        runs = workload_lines(subject, f'"$BURNISH_COPY"/{shlex.quote(subject.exe or "")}')
        return [f"(cd {shlex.quote(str(subject.path()))} && {run})" for run in runs]

    def build(self, folder: Path) -> Build:
        """By the project's own command, on a clean copy, and then through the project's own tests."""
        if (folder / "build.json").exists():
            return Build.load(folder / "build.json")
        with (
            replacing(folder) as partial,
            tempfile.TemporaryDirectory(dir=self.builder.tools.shell.folder) as scratch,
        ):
            self.write_wrappers(Path(scratch, "wrappers"))
            try:
                build = self._build_in(Path(scratch), partial)
            except Failed as failed:
                build = Build(folder="", failure=failed.failure)
            build = build.but(folder=str(folder))
            build.save(partial / "build.json")
        return build

    def _build_in(self, scratch: Path, folder: Path) -> Build:
        subject, shell, profile = (
            self.builder.subject,
            self.builder.tools.shell,
            scratch / "profile",
        )
        copy = scratch / "tree"

        def run(line: str, reason: str, stage: str) -> float:
            variables = {"BURNISH_PGO": stage, "BURNISH_PROFILE": str(profile)}
            finished = run_in_copy(subject, line, copy, scratch / "wrappers", shell, **variables)
            if not finished.outcome.succeeded:
                raise Failed(
                    reason, f"`{line}` {finished.outcome.describe()}\n{tail(finished.text)}"
                )
            return finished.outcome.cpu_s

        def build(stage: str, into: Path) -> Build:
            copy_as_recorded(subject, copy)
            return self._collect(copy, into, run(subject.build or "", "full build failed", stage))

        if self.recipe.pgo:
            assert self.builder.train
            instrumented = build("generate", scratch / "instrumented")
            self.builder.train(instrumented, scratch / "counts")
            remove(profile)
            for counts in files_under(scratch / "counts"):
                recorded_as = "/" / counts.relative_to(scratch / "counts")
                copy_file(
                    counts,
                    recorded_as if recorded_as.is_relative_to(profile) else profile / counts.name,
                )
            pgo.merge(self.builder.compiler_of(self.recipe), profile, shell)
        stage = "use" if self.recipe.pgo else ""
        built = build(stage, folder)
        if subject.test:
            run(subject.test, "tests failed", stage)
        return built

    def _collect(self, copy: Path, folder: Path, compile_s: float) -> Build:
        subject, plan = self.builder.subject, self.builder.plan
        copy_file(copy / (subject.exe or ""), folder / "bin" / program_name(subject))
        (folder / "lib").mkdir()
        for step in plan.steps:
            if step.kind == "library":
                shutil.copy(
                    copy / Path(step.output).relative_to(plan.root), folder / "lib" / step.soname
                )
        code, size = loaded_image(sorted(folder.glob("*/*")))
        return Build(folder=str(folder), digest=code, size_bytes=size, compile_s=compile_s)

    def _script(self, command: str) -> str:
        subject, plan, recipe = self.builder.subject, self.builder.plan, self.recipe
        compiler = self.builder.compiler_of(recipe)
        flags = full_flags(subject, recipe) + ["-Qunused-arguments"] * (compiler.family == "clang")
        tuned = [
            step for step in plan.compiles if recipe.only is None or step.source in recipe.only
        ]
        usual = [step.source for step in tuned if level_of(step.args) == plan.level]
        special = [step.source for step in tuned if step.source not in usual]
        cold = [step.source for step in plan.compiles if step not in tuned]
        links = [
            Path(step.output).name for step in plan.steps if step.kind in ("library", "program")
        ]
        use = " ".join(f'"{flag}"' for flag in pgo.use_flags(compiler, _PROFILE))
        stages = f"""\
case $role.$BURNISH_PGO in
  other.*|cold.*) ;;
  *.generate) set -- "$@" "{pgo.GENERATE}={_PROFILE}";;
  *.use) set -- "$@" {use};;
esac
"""
        return f"""\
# Adds Burnish's flags to the commands that build {program_name(subject)!r}, and to no others.
role=link last= output=
for arg; do
  [ "$last" != -o ] || output=$arg
  last=$arg
  case $arg in
    {_PROBES}) role=other output=; break;;
    {self._pattern(usual)}) role=tuned;;
    {self._pattern(special)}) role=own-level;;
    {self._pattern(cold)}) [ $role = tuned ] || role=cold;;
    -c|-E|-S|-M|-MM|-v|--version|-dump*|-print*) [ $role != link ] || role=other;;
  esac
done
case $role:$output in {"|".join(f"link:{each}" for each in _anywhere(links))}) role=tuned;; esac
case $role in
  tuned) set -- "$@" {shlex.join(flags)};;
  own-level) set -- "$@" {shlex.join(flag for flag in flags if not is_level(flag))};;
  cold) set -- "$@" {shlex.join(subject.own_flags)};;
  link) set -- "$@" {shlex.join(flag for flag in flags if flag.startswith(_FOR_EVERY_LINK))};;
esac
case $output in {"|".join(_anywhere(links[-1:]))}) set -- "$@" {shlex.join(subject.libs)};; esac
{stages * recipe.pgo}exec {command} "$@"
"""

    def _pattern(self, sources: Sequence[str]) -> str:
        """A `case` pattern for these sources as the build spells them, wherever the tree is."""
        root = f"{self.builder.plan.root}/"
        spellings = (
            "*/" * name.startswith(root) + shlex.quote(name.removeprefix(root)) for name in sources
        )
        return "|".join(dict.fromkeys(spellings)) or "/none/"


def _anywhere(names: Iterable[str]) -> list[str]:
    return [prefix + shlex.quote(name) for name in names for prefix in ["", "*/"]]
