"""Lists with one test a line: the program's arguments, as they would be typed in a shell."""

import glob
from collections.abc import Callable
from dataclasses import replace
from pathlib import Path

from burnish.subjects.shell import Token, tokenise
from burnish.subjects.suites.case import PROGRAM, Case, is_blank_or_comment, on_line, stream_file

_EXE = "{exe}"
_REDIRECTIONS = {"<", "0<", ">", "1>", "2>", "2>&"}


def read(
    path: Path, text: str, folder: Path, parse: Callable[[str, str, Path], Case]
) -> list[Case]:
    cases = []
    for number, line in enumerate(text.split("\n"), start=1):
        if not is_blank_or_comment(line):
            with on_line(path, number):
                cases.append(parse(str(number), line, folder))
    return cases


def parse(name: str, line: str, folder: Path) -> Case:
    """`{exe}` may be left out when it would come first."""
    tokens = tokenise(line)
    if not any(token.raw == _EXE for token in tokens):
        tokens.insert(0, Token(_EXE, _EXE))
    if tokens[-1].is_operator and tokens[-1].raw not in (";", "&", ")"):
        raise ValueError(f"nothing follows '{tokens[-1].raw}'")
    return _simple(name, tokens, folder) or Case(
        name,
        args=tuple(word for t in tokens if not t.is_operator for word in _expanded(t, folder)),
        script=" ".join(PROGRAM if token.raw == _EXE else token.raw for token in tokens),
    )


def _simple(name: str, tokens: list[Token], folder: Path) -> Case | None:
    """The test, if it is one command that needs nothing of a shell but redirection and globs."""
    first, *rest = tokens
    if first.raw != _EXE or any(_needs_shell(token, folder) for token in rest):
        return None
    case, args, remaining = Case(name), [], iter(rest)
    stdout_moved = False
    for token in remaining:
        if not token.is_operator:
            args += _expanded(token, folder)
            continue
        target = next(remaining)
        if target.is_operator:
            raise ValueError(f"'{token.raw}' is followed by '{target.raw}', not by a file")
        if token.raw.endswith("<"):
            case = replace(case, stdin=stream_file(folder, target.text))
        elif token.raw == "2>&" and target.text != "1":
            return None
        elif token.raw.startswith("2"):
            case = replace(case, merges_stderr=token.raw == "2>&")
        elif target.text == "/dev/null" or case.merges_stderr or stdout_moved:
            return None
        else:  # The output is what gets compared, wherever the suite used to keep it.
            stdout_moved = True
    return replace(case, args=tuple(args))


def _needs_shell(token: Token, folder: Path) -> bool:
    if token.is_operator:
        return token.raw not in _REDIRECTIONS
    partly_quoted_glob = token.raw != token.text and _expanded(token, folder) != [token.text]
    return token.expands or token.raw == _EXE or partly_quoted_glob


def _expanded(token: Token, folder: Path) -> list[str]:
    if not token.globs or "\0" in token.text:
        return [token.text]
    return sorted(glob.glob(token.text, root_dir=folder)) or [token.text]  # noqa: PTH207 (may be absolute)
