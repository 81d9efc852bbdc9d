"""The lines that a user pastes to get a recipe's binary."""

import re
import shlex
from collections.abc import Sequence

from burnish.config import Subject
from burnish.subjects.sources import program_name
from burnish.toolchain import pgo
from burnish.toolchain.compiler import Compiler
from burnish.toolchain.flags import followed_by
from burnish.toolchain.plan import Plan, flags_for
from burnish.toolchain.recipe import Recipe


def full_flags(subject: Subject, recipe: Recipe) -> list[str]:
    """For source files, the whole flag line. For a project, what is added to each of its commands."""
    return followed_by(subject.own_flags, recipe.flags)


def workload_lines(subject: Subject, exe: str | None = None) -> list[str]:
    """`exe` is a word of shell; by default, the program in the subject's folder."""
    exe = exe or shlex.quote(f"./{program_name(subject)}")
    program = " ".join([*map(shlex.quote, subject.run_prefix), exe])
    lines = [line.replace("{exe}", program) for line in subject.run]
    variables = shlex.join(f"{name}={value}" for name, value in subject.env.items())
    return [f"(export {variables}; {line})" for line in lines] if variables else lines


def shell_lines(
    subject: Subject, plan: Plan, compiler: Compiler, recipe: Recipe, merger: str
) -> list[str]:
    """For source files, typed in the subject's folder."""
    name, flags = program_name(subject), full_flags(subject, recipe)

    def build(*extra: str) -> list[str]:
        link, languages = plan.steps[-1], {step.language for step in plan.compiles}
        lines, inputs = [], [step.source for step in plan.compiles]
        if len(languages) > 1:  # One command would compile the C files as C++.
            for index, step in enumerate(plan.compiles):
                if step.language == "c":
                    inputs[index] = f"{name}-{index}.o"
                    words = [*flags_for("c", flags), *extra, "-c", step.source, "-o", inputs[index]]
                    lines.append(shlex.join([*compiler.driver("c"), *words]))
        own = flags_for(link.language, flags) if len(languages) > 1 else flags
        words = [*compiler.driver(link.language), *own, *extra, *inputs, "-o", name, *subject.libs]
        return [*lines, shlex.join(words)]

    if not recipe.pgo:
        return build()
    runs = workload_lines(subject)
    if compiler.family == "gcc":
        return ["rm -f ./*.gcda", *build(pgo.GENERATE), *runs, *build(*pgo.use_flags(compiler))]
    merge = f"{shlex.quote(merger)} merge -o {pgo.MERGED} ./*.profraw"
    return [
        "rm -f ./*.profraw",
        *build(pgo.GENERATE),
        *runs,
        merge,
        *build(*pgo.use_flags(compiler)),
    ]


def makefile_lines(
    flags: Sequence[str], compiler: Compiler, recipe: Recipe, is_cxx: bool
) -> list[str]:
    def text(words: Sequence[str]) -> str:
        return shlex.join(words).replace("$", "$$").replace("#", r"\#")

    variable, tool = ("CXXFLAGS", "CXX") if is_cxx else ("CFLAGS", "CC")
    lines = [f"{tool} = {text(compiler.driver('c++' if is_cxx else 'c'))}"] * bool(recipe.compiler)
    if recipe.pgo:
        lines += [
            f"# make PGO={pgo.GENERATE}; run the workloads{_merging(compiler)}; then make -B",
            f"PGO ?= {text(pgo.use_flags(compiler))}",
        ]
    line = text(flags) + " $(PGO)" * recipe.pgo
    return [*lines, f"{variable} += {line}", f"LDFLAGS += {line}"]


def cmake_lines(flags: Sequence[str], compiler: Compiler, recipe: Recipe) -> list[str]:
    # CMake drops an option that is repeated, unless it is part of one SHELL: argument.
    line = re.sub(r'([\\"$;])', r"\\\1", shlex.join(flags))
    lines = [f"# Configure with CC={compiler.name}"] * bool(recipe.compiler)
    if recipe.pgo:
        use = " ".join(
            pgo.use_flags(compiler, "${CMAKE_BINARY_DIR}" if compiler.family == "clang" else None)
        )
        lines += [
            f"# cmake -DPGO={pgo.GENERATE}; run the workloads{_merging(compiler)}; then cmake -UPGO",
            f'set(PGO "{use}" CACHE STRING "Profile flags")',
        ]
        line += " ${PGO}"
    return [*lines, f'add_compile_options("SHELL:{line}")', f'add_link_options("SHELL:{line}")']


def _merging(compiler: Compiler) -> str:
    return f"; llvm-profdata merge -o {pgo.MERGED} *.profraw" if compiler.family == "clang" else ""
