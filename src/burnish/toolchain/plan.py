"""A plan: the compiles, archives and links that make a subject's program."""

from collections import Counter
from typing import Literal

from burnish.config import Subject
from burnish.records import Record
from burnish.subjects.sources import Language, language_of, program_name, source_files
from burnish.toolchain.compiler import Compiler
from burnish.toolchain.flags import level_of


class Step(Record):
    kind: Literal["compile", "archive", "library", "program"]
    language: Language = "c"
    cwd: str
    #: Without the tool and the output. Another step's output is spelt exactly as it is there.
    args: list[str]
    output: str
    #: What a compile reads, as the command spells it.
    source: str = ""
    #: The name that a shared library is loaded by.
    soname: str = ""


class Plan(Record):
    compiler: Compiler
    #: Each after those whose outputs it reads; the program is last.
    steps: list[Step]
    #: For a project: the copy that it was recorded in, and how long its own build took there.
    root: str = ""
    recorded_s: float = 0

    @property
    def compiles(self) -> list[Step]:
        return [step for step in self.steps if step.kind == "compile"]

    @property
    def level(self) -> str:
        """The level of most files. A file with another was given it for a reason, and keeps it."""
        return Counter(level_of(step.args) for step in self.compiles).most_common(1)[0][0]

    @property
    def own_flags(self) -> list[str]:
        """Every option that the subject's commands set, and last its level."""
        words = (word for step in self.steps for word in step.args if word.startswith("-"))
        return [*dict.fromkeys(words), self.level]


def plan_sources(subject: Subject, compiler: Compiler) -> Plan:
    cwd, files = str(subject.path()), source_files(subject)
    languages = [language_of(file) or "c" for file in files]
    compiles = []
    for index, (file, language) in enumerate(zip(files, languages, strict=True)):
        source = spelling(subject, str(file))
        flags = (
            flags_for(language, subject.own_flags) if len(set(languages)) > 1 else subject.own_flags
        )
        compiles.append(
            Step(
                kind="compile",
                language=language,
                cwd=cwd,
                args=[*flags, source],
                output=f"/{index}.o",
                source=source,
            )
        )
    link = Step(
        kind="program",
        language="c++" if "c++" in languages else "c",
        cwd=cwd,
        args=[*(step.output for step in compiles), *subject.own_flags, *subject.libs],
        output=f"/{program_name(subject)}",
    )
    return Plan(compiler=compiler, steps=[*compiles, link])


def spelling(subject: Subject, path: str) -> str:
    """A path as one would type it in the subject's folder."""
    relative = path.removeprefix(f"{subject.path()}/")
    return f"./{relative}" if relative.startswith(("-", "@")) else relative


def flags_for(language: Language, flags: list[str]) -> list[str]:
    """Without the other language's standard."""
    return [f for f in flags if not f.startswith("-std=") or ("++" in f) == (language == "c++")]
