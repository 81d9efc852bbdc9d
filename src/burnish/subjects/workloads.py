"""Turns a subject's `run` lines into commands that work in a scratch folder.

The files that a line names are copied there, so a program that writes over its input harms nothing.
"""

import os
import re
import shlex
from dataclasses import dataclass
from pathlib import Path

from burnish.config import Subject
from burnish.errors import BurnishError
from burnish.files import digest
from burnish.subjects.shell import Token, tokenise
from burnish.subjects.sources import existing, matching, program_name

#: Where the build being measured is, seen from the scratch folder. One path for all builds keeps
#: `argv[0]`, and the size of the stack above `main`, the same.
PROGRAM_FOLDER = "../program"

_OPTION_WITH_VALUE = re.compile(r"(-*[\w-]+=)?(.*)", re.DOTALL)
_NEVER_COPIED = ("/dev/", "/proc/", "/sys/")


@dataclass(frozen=True)
class Workload:
    #: As the user wrote it.
    line: str
    argv: list[str]
    stdin: str | None
    #: The user's files and folders, by the name of their copy.
    files: dict[str, Path]
    #: Globs of the files to compare, or None for all that are written.
    outputs: list[str] | None


def workload(subject: Subject, line: str) -> Workload:
    try:
        tokens = tokenise(line)
    except ValueError as error:
        raise BurnishError(f"the workload `{line}`, {error}") from None
    files = {
        _copy_name(subject, path): path for path in existing(subject, subject.inputs, "inputs")
    }
    program = [*subject.run_prefix, f"{PROGRAM_FOLDER}/bin/{program_name(subject)}"]
    words: list[Token] = []
    for token in tokens:
        if token.text == "{exe}":
            words += map(_literal, program)
        elif "{exe}" in token.text and not token.expands:
            words.append(_literal(token.text.replace("{exe}", shlex.join(program))))
        elif token.is_operator or (token.expands and not token.raw.startswith("~")):
            raw = token.raw.replace("{exe}", shlex.join(program))
            words.append(Token(raw, raw, token.is_operator, expands=token.expands))
        else:
            is_command = not words or words[-1].raw in ("|", "&&", "||", ";", "(")
            words += _localise(subject, token, files, is_command)
    outputs = subject.outputs and [
        _copy_name(subject, subject.path(name)) for name in subject.outputs
    ]
    argv, stdin = _as_command(words)
    if stdin and stdin not in files and not stdin.startswith(_NEVER_COPIED):
        raise BurnishError(f"the workload `{line}` reads {subject.path(stdin)}: no such file")
    return Workload(line, argv, stdin, files, outputs)


def workloads(subject: Subject) -> list[Workload]:
    """Those that are searched on, then those that are held out."""
    return [workload(subject, line) for line in [*subject.run, *subject.holdout]]


def _literal(text: str) -> Token:
    return Token(shlex.quote(text), text)


def _copy_name(subject: Subject, path: Path) -> str:
    if path.is_relative_to(subject.path()):
        return str(path.relative_to(subject.path()))
    return f"elsewhere/{digest(path.parent)[:6]}/{path.name}"


def _localise(
    subject: Subject, token: Token, files: dict[str, Path], is_command: bool
) -> list[Token]:
    """The word with each of the user's files replaced by its copy, which is noted in `files`."""
    option, value = _OPTION_WITH_VALUE.findall(token.text)[0]
    is_tool = is_command and not option and not value.startswith(".")
    if is_tool or not value or len(os.fsencode(value)) > 255 or value.startswith(_NEVER_COPIED):
        return [token]
    path = subject.path(value)
    if token.globs and not option:
        paths = matching(subject, value)
    else:
        # "." and "/" are more often arguments, or places to write to, than inputs.
        paths = [path] if path.exists() and not subject.path().is_relative_to(path) else []
    files |= {_copy_name(subject, each): each for each in paths}
    if not paths and path in map(subject.path, subject.outputs or []):
        paths = [path]
    if not paths:
        return [token]
    if paths == [path] and os.path.normpath(value) == _copy_name(subject, path):
        return [_literal(token.text)]
    slash = "/" if value.endswith("/") else ""
    return [_literal(option + _copy_name(subject, each) + slash) for each in paths]


def _as_command(words: list[Token]) -> tuple[list[str], str | None]:
    """Arguments and stdin. Only a line that needs a shell pays for starting one."""
    plain, stdin = list(words), None
    for index, word in enumerate(words[:-1]):
        if word.is_operator and word.text == "<" and not words[index + 1].expands:
            stdin, plain = words[index + 1].text, words[:index] + words[index + 2 :]
            break
    assigns = re.match(r"\w+=", words[0].raw) if words else None
    if assigns or not plain or any(word.is_operator or word.expands for word in plain):
        return ["/bin/sh", "-c", " ".join(word.raw for word in words)], None
    return [word.text for word in plain], stdin
