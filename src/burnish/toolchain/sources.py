"""Subjects that are a list of source files: each is compiled where the user keeps it, and all linked."""

import shutil
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

from burnish.config import Subject
from burnish.files import CACHE
from burnish.process.launcher import FOLDER
from burnish.subjects.sources import Language, is_assembly, language_of, program_name, source_files
from burnish.toolchain.builder import Builder, BuildJob
from burnish.toolchain.compiler import Compiler
from burnish.toolchain.dependencies import libraries
from burnish.toolchain.objects import ObjectCache
from burnish.toolchain.plan import Plan, Step

#: What support/compiler.sh takes for the C and the C++ compiler.
DRIVERS: dict[Language, str] = {"c": "cc", "c++": "c++"}


def plan_sources(subject: Subject, compiler: Compiler) -> Plan:
    files, name = source_files(subject), program_name(subject)
    languages = [language_of(file) or "c" for file in files]

    def step(language: Language, args: list[str], output: str, sources: list[str]) -> Step:
        return Step(
            kind="compile" if sources else "link",
            tool=DRIVERS[language],
            family=compiler.family,
            cwd=str(subject.path()),
            args=args,
            words=args,
            # GCC names a profile by its object's path, so every candidate's objects have the same.
            output=f"{FOLDER}/{output}",
            sources=sources,
        )

    steps = []
    for index, (file, language) in enumerate(zip(files, languages, strict=True)):
        flags, source = flags_for(subject, language), _spelling(subject, file)
        steps.append(step(language, [*flags, source], f"{index}.o", [source]))
    args = [*(each.output for each in steps), *subject.own_flags, *subject.libs]
    steps.append(step("c++" if "c++" in languages else "c", args, f"bin/{name}", []))
    variables = compiler.variables() | {"BURNISH_PROGRAM": name}
    return Plan(compiler=compiler, steps=steps, own_variables=variables)


def _spelling(subject: Subject, file: Path) -> str:
    """A path as one would type it in the subject's folder."""
    relative = str(file).removeprefix(f"{subject.path()}/")
    return f"./{relative}" if relative.startswith(("-", "@")) else relative


def flags_for(subject: Subject, language: Language) -> list[str]:
    """Where C and C++ are mixed, each goes without the other's standard."""
    others = [
        f for f in subject.own_flags if f.startswith("-std=") and ("++" in f) != (language == "c++")
    ]
    is_mixed = others and len(set(map(language_of, source_files(subject)))) > 1
    return [flag for flag in subject.own_flags if not (is_mixed and flag in others)]


class SourceBuilder(Builder):
    def __post_init__(self) -> None:
        super().__post_init__()
        self.objects = ObjectCache(CACHE.resolve() / "objects", self.tools.shell)

    def make(self, job: BuildJob, folder: Path) -> None:
        *compiles, link = self.plan.steps
        (job.scratch / "bin").mkdir()
        if self.skips_debug_information:
            job.leave_out_debug_information()
        with ThreadPoolExecutor(self.tools.threads) as pool:
            list(pool.map(lambda step: self._compile(job, step), compiles))
        self._run(job, link, link.args)
        shutil.copy2(job.scratch / Path(link.output).relative_to(FOLDER), folder / "bin")

    def linked_files(self) -> list[str]:
        return [self.plan.steps[-1].output]

    def ready_made_files(self) -> list[Path]:
        *compiles, link = self.plan.steps
        assembly = [step for step in compiles if is_assembly(step.sources[0])]
        named = [
            file for file in libraries(link.args, Path(link.cwd)) if file.suffix in (".a", ".o")
        ]
        return named + [self._kept(step) for step in assembly]

    def _kept(self, step: Step) -> Path:
        with self.tools.slots:
            return self.objects.get(self.plan.compiler, step, self.subject.build_timeout)

    def _compile(self, job: BuildJob, step: Step) -> None:
        if job.recipe.only is None or step.sources[0] in job.recipe.only:
            self._run(job, step, [*job.heard(step.args), "-c"])
            return
        (job.scratch / Path(step.output).name).symlink_to(self._kept(step))

    def _run(self, job: BuildJob, step: Step, args: list[str]) -> None:
        wrapper = ["sh", str(self.tools.support / "compiler.sh"), step.tool, step.family]
        variables = job.variables | {"BURNISH_ROOT": step.cwd}
        argv = [*wrapper, *args, "-o", step.output]
        seconds = min(self.subject.build_timeout, job.patience_s)
        job.accept(self.tools.run(argv, step.cwd, seconds, env=variables, folder=job.scratch))
