"""Splits one line of shell into words and operators.

`shlex` will not do: it cannot tell a quoted `<` from a redirection, nor a glob from a literal `*`.
"""

import glob
import re
from dataclasses import dataclass, field

_PIECE = r"""'[^']*'|"(?:[^"\\]|\\.)*"|\\.|[^\s'"\\<>|&;()]+"""
_PIECES = re.compile(_PIECE, re.DOTALL | re.ASCII)
_QUOTES = "'\"\\"
_SPECIAL = re.compile(r"""['"\\*?[$`~]""")
_TOKEN = re.compile(
    rf"\s*(?:#[^\n]*|(?P<operator>\d?[<>][<>&]?|&&|\|\||[|&;()])|(?P<word>(?:{_PIECE})++)|\Z)",
    re.DOTALL | re.ASCII,
)


@dataclass(frozen=True)
class Token:
    #: As typed, with its quotes.
    raw: str
    #: What the program would receive, if the shell expanded nothing.
    text: str
    is_operator: bool = False
    #: Whether it has an unquoted `*`, `?` or `[`.
    globs: bool = False
    #: Whether it has a `$`, a backtick or a `~` that the shell would replace.
    expands: bool = False
    #: Where it begins in its line.
    start: int = field(default=0, compare=False)

    @property
    def pattern(self) -> str:
        """For `glob`. What was quoted matches only itself."""
        return "".join(
            glob.escape(_unquoted(piece)) if piece[0] in _QUOTES else piece
            for piece in _PIECES.findall(self.raw)
        )


def tokenise(line: str) -> list[Token]:
    """Raises ValueError, naming the column, for a quote that is never closed."""
    tokens, position = [], 0
    while position < len(line):
        match = _TOKEN.match(line, position)
        if not match:
            column = len(line) - len(line[position:].lstrip()) + 1
            cause = (
                "nothing follows the backslash"
                if line[column - 1] == "\\"
                else "the quote is never closed"
            )
            raise ValueError(f"column {column}: {cause}")
        if operator := match["operator"]:
            tokens.append(
                Token(operator, operator, is_operator=True, start=match.start("operator"))
            )
        elif match["word"]:
            tokens.append(_word(match["word"], match.start("word")))
        position = match.end()
    return tokens


def _word(raw: str, start: int) -> Token:
    if not _SPECIAL.search(raw):
        return Token(raw, raw, start=start)
    pieces, globs, expands = _PIECES.findall(raw), False, raw.startswith("~")
    for piece in pieces:
        if piece[0] == '"':
            expands |= _has_expansion(re.sub(r"\\.", " ", piece[1:-1]))
        elif piece[0] not in _QUOTES:
            globs |= any(character in piece for character in "*?[")
            expands |= _has_expansion(piece)
    return Token(raw, "".join(map(_unquoted, pieces)), globs=globs, expands=expands, start=start)


def _unquoted(piece: str) -> str:
    if piece[0] == '"':
        return re.sub(r'\\([$`"\\])', r"\1", piece[1:-1])
    return piece[1:-1] if piece[0] == "'" else piece.removeprefix("\\")


def _has_expansion(text: str) -> bool:
    return re.search(r"`|\$[\w{(@*#?!$-]", text) is not None
