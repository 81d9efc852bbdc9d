"""Turns the commands that a build ran into the steps that make one program.

Walking back from the program leaves out configure probes, generators and other targets.
"""

import os
import re
import shlex
from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from pathlib import Path

from burnish.files import file_digest
from burnish.subjects.sources import language_of
from burnish.toolchain.plan import Step
from burnish.toolchain.wrappers import ARCHIVER, language_of_driver

_TAKES_A_VALUE = {
    *["-o", "-MF", "-MT", "-MQ", "-I", "-L", "-l", "-D", "-U", "-x", "-T", "-u", "-z", "-B"],
    *["-include", "-imacros", "-isystem", "-iquote", "-idirafter", "-isysroot", "--sysroot"],
    *["-Xlinker", "-Xassembler", "-Xpreprocessor", "-Xclang", "-mllvm", "--param", "-target"],
}
#: Replaying these would write into the recorded tree.
_SIDE_OUTPUT = re.compile(
    r"-c|-o.*|-M[DPG]?|-MMD?|-M[FTQ].*|-Wp,-MM?D.*|-Wl,-?-(Map|dependency-file).*"
)
_MAKES_NO_CODE = {"-E", "-S", "-M", "-MM", "-fsyntax-only", "--version", "-###"}


@dataclass(frozen=True)
class Call:
    tool: str
    cwd: str
    args: list[str]

    def path(self, name: str) -> str:
        return os.path.realpath(Path(self.cwd, name))


def read_calls(log: Path) -> list[Call]:
    calls = []
    for entry in sorted(path for path in log.iterdir() if path.suffix != ".response"):
        tool, cwd, *args = os.fsdecode(entry.read_bytes()).split("\0")[:-1]
        response = entry.with_name(f"{entry.name}.response")
        listed = shlex.split(os.fsdecode(response.read_bytes())) if response.exists() else []
        args = [word for arg in args for word in (listed if listed and arg[:1] == "@" else [arg])]
        calls.append(Call(tool, cwd, args))
    return calls


def _options(args: list[str]) -> list[list[str]]:
    """Each argument, together with its value if that is a word of its own."""
    words = iter(args)
    return [[word, next(words, "")] if word in _TAKES_A_VALUE else [word] for word in words]


def _values(options: list[list[str]], name: str) -> list[str]:
    return ["".join(option)[len(name) :] for option in options if option[0].startswith(name)]


def _flatten(options: Iterable[list[str]]) -> list[str]:
    return [word for option in options for word in option]


def _driver_steps(call: Call) -> Iterator[Step]:
    """A command that compiles and links is split, so that each file can be rebuilt alone."""
    options = _options(call.args)
    output = next(reversed(_values(options, "-o")), None)
    kept = [option for option in options if not _SIDE_OUTPUT.fullmatch(option[0])]
    sources = [option[0] for option in kept if option[0][:1] != "-" and language_of(option[0])]
    flags = _flatten(
        o for o in kept if o[0][:1] == "-" and not o[0].startswith(("-l", "-L", "-Wl,"))
    )
    language, links = language_of_driver(call.tool), "-c" not in call.args
    objects = {}
    for source in sources:
        name = output if output and not links else f"{Path(source).stem}.o"
        objects[source] = f"{call.path(output or 'a.out')}({source})" if links else call.path(name)
        yield Step(
            kind="compile",
            language=language,
            cwd=call.cwd,
            args=[*flags, source],
            output=objects[source],
            source=source,
        )
    if links:
        target = call.path(output or "a.out")
        args = _flatten(option for option in kept if not option[0].startswith("-x"))
        soname = re.search(
            r"[,\0]--?(?:soname[,=\0]|h[,\0])(?:-Wl,|-Xlinker\0)?([^,\0]+)", "\0".join(args)
        )
        yield Step(
            kind="library" if "-shared" in args else "program",
            language=language,
            cwd=call.cwd,
            args=[objects.get(arg, arg) for arg in args],
            output=target,
            soname=Path(soname[1] if soname else target).name if "-shared" in args else "",
        )


def _archive_step(call: Call, earlier: dict[str, Step]) -> Step | None:
    operation, *rest = [arg for arg in call.args if not arg.startswith("--")] or [""]
    names = [arg for arg in rest if not arg.startswith("-")]
    if not names or not set(operation) & set("rq"):
        return None
    output = call.path(names[0])
    members = [*(earlier[output].args if output in earlier else []), *map(call.path, names[1:])]
    return Step(kind="archive", cwd=call.cwd, args=list(dict.fromkeys(members)), output=output)


class Recording:
    """Every step of a build, by the file that it made."""

    def __init__(self, calls: list[Call]) -> None:
        self.steps: dict[str, Step] = {}
        self.tools: dict[str, str] = {}
        for call in calls:
            if ARCHIVER.fullmatch(call.tool):
                made = list(filter(None, [_archive_step(call, self.steps)]))
            else:
                made = [] if _MAKES_NO_CODE & set(call.args) else list(_driver_steps(call))
            self.steps |= {step.output: step for step in made}
            self.tools |= {step.output: call.tool for step in made}
        self._by_content = {file_digest(name): name for name in self.steps if Path(name).is_file()}

    def maker_of(self, path: Path) -> Step | None:
        """Also when the file was copied or linked to where it is."""
        name = os.path.realpath(path)
        if name not in self.steps and path.is_file():
            name = self._by_content.get(file_digest(path), name)
        return self.steps.get(name)

    def leading_to(self, last: Step) -> list[Step]:
        ordered: list[Step] = []
        seen: set[str] = set()

        def visit(step: Step) -> None:
            if step.output not in seen:  # A build may write over a file that it has read.
                seen.add(step.output)
                args = step.args if step.kind == "compile" else list(self._resolved(step))
                for arg in args:
                    if arg in self.steps:
                        visit(self.steps[arg])
                ordered.append(step.but(args=args))

        visit(last)
        return ordered

    def _resolved(self, step: Step) -> Iterator[str]:
        """A link's arguments, with each file that the build made spelt as its step's output."""
        options = _options(step.args)
        suffixes = [".a"] if "-static" in step.args else [".so", ".a"]
        for option in options:
            if option[0] in self.steps:
                paths = []
            elif option[0].startswith("-l"):
                name = "".join(option)[2:]
                names = [name[1:]] if name[:1] == ":" else [f"lib{name}{end}" for end in suffixes]
                paths = [
                    Path(step.cwd, folder, each)
                    for folder in _values(options, "-L")
                    for each in names
                ]
                paths = [path for path in paths if path.exists()]
            else:
                paths = [] if option[0].startswith("-") else [Path(step.cwd, option[0])]
            maker = self.maker_of(paths[0]) if paths else None
            yield from [maker.output] if maker else option
