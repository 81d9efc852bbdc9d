"""Names a subject by content, so that results are reused until something they rest on changes."""

import os
import platform
import shlex
import shutil
from collections.abc import Sequence
from pathlib import Path

from burnish.config import Subject
from burnish.config.sandbox import Image
from burnish.files import digest
from burnish.process.shell import open_shell
from burnish.subjects.sources import source_files
from burnish.subjects.workloads import workload
from burnish.toolchain import project
from burnish.toolchain.compiler import DEFAULT_COMMAND, identify
from burnish.toolchain.dependencies import (
    Edited,
    compiler_files,
    contents,
    files_read,
    libraries,
    stamped,
)
from burnish.toolchain.plan import plan_sources
from burnish.toolchain.planning import tool_shell

_BUILD_SETTINGS = {"sources", "directory", "build", "exe", "csmith", "compiler", "flags", "libs"}
_SEARCH_PATHS = ["CPATH", "C_INCLUDE_PATH", "CPLUS_INCLUDE_PATH", "LIBRARY_PATH"]


def fingerprint(subject: Subject) -> str:
    """Covers the build: settings, sources, headers, libraries and the compiler. Cheap if unchanged."""
    settings = subject.model_dump(mode="json", include=_BUILD_SETTINGS, exclude_defaults=True)
    compiler = compiler_fingerprint(subject, subject.compiler)
    if subject.directory:
        return digest(
            settings, compiler, project.tree_digest(subject), project.outside_changes(subject)
        )
    if not subject.sources:
        return digest(settings, compiler)

    def compute() -> tuple[str, list[Path]]:
        files = build_files(subject)
        return digest(settings, compiler, contents(files)), files

    search_paths = [os.environ.get(name) for name in _SEARCH_PATHS]
    return stamped(
        [settings, compiler, subject.path(), source_files(subject), search_paths], compute
    )


def version(subject: Subject) -> str:
    """What a job can check that it builds: for a project, the tree to use a copy of."""
    return project.version_of(subject) if subject.directory else fingerprint(subject)


def build_files(subject: Subject) -> list[Path]:
    """The sources, headers and libraries that a build of source files reads."""
    if not subject.sources:
        return []
    with tool_shell(subject) as shell:
        plan = plan_sources(subject, identify(subject.compiler, shell))
        files = [file for step in plan.compiles for file in files_read(plan.compiler, step, shell)]
    return list(dict.fromkeys(files + libraries(plan.steps[-1].args, subject.path())))


def require_version(subject: Subject, planned: str) -> None:
    """Source files are built where the user keeps them. A project is built from a copy."""
    if not subject.directory and fingerprint(subject) != planned:
        raise Edited("a source, a header or the compiler", build_files(subject))


def compiler_fingerprint(subject: Subject, command: Sequence[str] | str) -> str:
    words = (shlex.split(command) if isinstance(command, str) else command) or DEFAULT_COMMAND
    if subject.compile_in:
        return digest(words, image_fingerprint(subject, subject.compile_in))
    return _host_compiler(words)["digest"]


def foreign_target(subject: Subject) -> str | None:
    """The target of the subject's compiler, if this machine's processor cannot run its programs."""
    if subject.compile_in or not subject.compiler:
        return None
    target, host = _host_compiler(subject.compiler)["target"], platform.machine()
    processor = target.partition("-")[0]
    is_native = processor.replace("powerpc", "ppc")[:3] == host[:3] or (
        "86" in processor and "86" in host
    )
    return None if is_native else target


def _host_compiler(words: Sequence[str]) -> dict[str, str]:
    def compute() -> tuple[dict[str, str], list[Path]]:
        with open_shell() as shell:
            compiler = identify(words, shell)
            files = compiler_files(compiler, shell)
        return {
            "digest": digest(compiler.model_dump(), contents(files)),
            "target": compiler.target,
        }, files

    return stamped(["host compiler", words, [shutil.which(word) for word in words]], compute)


def image_fingerprint(subject: Subject, image: Image) -> str:
    """The image's id, so that a tag that has moved is noticed."""
    from burnish.process.containers import Engine  # Few runs need Docker's client.

    with Engine.connect() as engine:
        return engine.image_id(image, subject.path())


def input_files(subject: Subject, lines: Sequence[str]) -> list[Path]:
    if subject.csmith:
        return []
    return [file for line in lines for file in workload(subject, line).inputs.values()]


def inputs_fingerprint(subject: Subject, lines: Sequence[str]) -> str:
    """Covers the files that these workloads read."""
    files = sorted(set(input_files(subject, lines)))
    return stamped(["inputs", files], lambda: (digest(contents(files)), files)) if files else ""
