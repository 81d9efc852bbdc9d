"""Turns a subject's `run` lines into commands that work in a scratch folder.

The files that a line names are copied there, so a program that writes over its input harms nothing.
"""

import glob
import os
import re
import shlex
from dataclasses import dataclass, replace
from functools import cached_property
from pathlib import Path

from burnish.config import Subject
from burnish.errors import BurnishError
from burnish.files import burnishs_own, digest, each_file_under
from burnish.subjects.shell import Token, tokenise
from burnish.subjects.sources import existing, matching, program_name

#: Where the build being measured is, seen from the scratch folder. One path for all builds keeps
#: `argv[0]`, and the size of the stack above `main`, the same.
PROGRAM_FOLDER = "../program"

MAX_INPUT_BYTES = 16 << 30
MAX_INPUT_FILES = 200_000

_OPTION_WITH_VALUE = re.compile(r"(-*[\w-]+=)?(.*)", re.DOTALL)
_NEVER_COPIED = ("/dev/", "/proc/", "/sys/")


@dataclass(frozen=True)
class Invocation:
    argv: list[str]
    stdin: str | None


@dataclass(frozen=True)
class Workload:
    #: As the user wrote it.
    line: str
    command: Invocation
    filter: Invocation | None
    check: Invocation | None
    #: The user's files and folders, by the name of their copy.
    files: dict[str, Path]
    #: Folders that the line expects to write into.
    folders: set[str]
    #: Globs of the files to compare, or None for all that are written.
    outputs: list[str] | None

    @cached_property
    def inputs(self) -> dict[str, Path]:
        """Every file to copy, by the name of its copy."""
        found, size = {}, 0
        for name, source in self.files.items():
            for file in each_file_under(source):
                found[name + str(file).removeprefix(str(source))] = file
                size += file.stat().st_size
                if size > MAX_INPUT_BYTES or len(found) > MAX_INPUT_FILES:
                    raise BurnishError(
                        f"with {source}, the workload `{self.line}` names more than "
                        f"{MAX_INPUT_FILES:,} files or {MAX_INPUT_BYTES >> 30} GiB to copy for each job"
                    )
        return found


def workload(subject: Subject, line: str) -> Workload:
    reader = _Reader(subject)
    return Workload(
        line,
        reader.invocation(line),
        reader.invocation(subject.filter) if subject.filter else None,
        reader.invocation(subject.check) if subject.check else None,
        reader.files,
        reader.folders,
        subject.outputs and [reader.copy_name(subject.path(name)) for name in subject.outputs],
    )


def _literal(text: str) -> Token:
    return Token(shlex.quote(text), text)


class _Reader:
    """Reads shell lines, and notes the files that they need."""

    def __init__(self, subject: Subject) -> None:
        self.subject, self.base = subject, subject.path()
        self.program = [*subject.run_prefix, f"{PROGRAM_FOLDER}/bin/{program_name(subject)}"]
        self.files = {self.copy_name(p): p for p in existing(subject, subject.inputs, "inputs")}
        self.folders: set[str] = set()
        self.left_out = burnishs_own()

    def copy_name(self, path: Path) -> str:
        if path.is_relative_to(self.base):
            return str(path.relative_to(self.base))
        return f"elsewhere/{digest(path.parent)[:6]}/{path.name}"

    def invocation(self, line: str) -> Invocation:
        try:
            tokens = tokenise(line)
        except ValueError as error:
            raise BurnishError(f"the command `{line}`, {error}") from None
        words: list[Token] = []
        script, end = "", 0
        for token in tokens:
            rewritten = self._rewritten(token, words[-1].raw if words else ";")
            words += rewritten
            # What stands between words is kept: a space can change what `$(...)` means.
            script += line[end : token.start] + " ".join(word.raw for word in rewritten)
            end = token.start + len(token.raw)
        invocation = _as_invocation(words, script)
        stdin = invocation.stdin
        if (
            stdin
            and os.path.normpath(stdin) not in self.files
            and not stdin.startswith(_NEVER_COPIED)
        ):
            raise BurnishError(
                f"the command `{line}` reads {self.subject.path(stdin)}: no such file"
            )
        return invocation

    def _rewritten(self, token: Token, before: str) -> list[Token]:
        program = shlex.join(self.program)
        if token.text == "{exe}":
            return list(map(_literal, self.program))
        if "{exe}" in token.text and not token.expands:
            return [_literal(token.text.replace("{exe}", program))]
        if token.is_operator or (token.expands and not token.raw.startswith("~")):
            return [replace(token, raw=token.raw.replace("{exe}", program))]
        is_command = before in ("|", "&&", "||", ";", "(")
        if is_command and "=" not in token.text and not token.text.startswith("."):
            return [token]
        return self._with_copies(token, is_output=bool(re.fullmatch(r"\d?>", before)))

    def _with_copies(self, token: Token, is_output: bool) -> list[Token]:
        """The word, with each of the user's files replaced by its copy."""
        option, value = _OPTION_WITH_VALUE.findall(token.text)[0]
        path = self.subject.path(value)
        # "." and "/" are more often plain arguments, or places to write to, than inputs.
        if self.base.is_relative_to(path) or value.startswith(_NEVER_COPIED):
            return [token]
        globs = token.globs and not option
        paths = matching(self.subject, token.pattern if globs else glob.escape(value))
        paths = [] if is_output else [each for each in paths if each not in self.left_out]
        self.files |= {self.copy_name(each): each for each in paths}
        if not paths and "/" in value and os.path.isdir(path.parent) and path.parent.name:  # noqa: PTH112
            paths = [path]
            self.folders.add(str(Path(self.copy_name(path)).parent))
        if not paths:
            return [token]
        if paths == [path] and os.path.normpath(value) == self.copy_name(path):
            return [_literal(token.text)]
        slash = "/" if value.endswith("/") else ""
        return [_literal(option + self.copy_name(each) + slash) for each in paths]


def _as_invocation(words: list[Token], script: str) -> Invocation:
    """Only a line that needs a shell pays for starting one."""
    plain, stdin = list(words), None
    for index, word in enumerate(words[:-1]):
        if word.is_operator and word.text == "<" and not words[index + 1].expands:
            stdin, plain = words[index + 1].text, words[:index] + words[index + 2 :]
            break
    is_compound = "\n" in script.strip() or re.match(r"\s*\w+=", script)
    if is_compound or not plain or any(word.is_operator or word.expands for word in plain):
        return Invocation(["/bin/sh", "-c", script], None)
    return Invocation([word.text for word in plain], stdin)
