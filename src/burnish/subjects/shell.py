"""Splits one line of shell into words and operators.

`shlex` will not do: it cannot tell a quoted `<` from a redirection, nor a glob from a literal `*`.
"""

import re
from dataclasses import dataclass

_PIECE = r"""'[^']*'|"(?:[^"\\]|\\.)*"|\\.|[^\s'"\\<>|&;()]+"""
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
            tokens.append(Token(operator, operator, is_operator=True))
        elif match["word"]:
            tokens.append(_word(match["word"]))
        position = match.end()
    return tokens


def _word(raw: str) -> Token:
    text, globs, expands = "", False, raw.startswith("~")
    for piece in re.findall(_PIECE, raw, re.DOTALL | re.ASCII):
        if piece[0] == "'":
            text += piece[1:-1]
        elif piece[0] == '"':
            text += re.sub(r'\\([$`"\\])', r"\1", piece[1:-1])
            expands |= _has_expansion(re.sub(r"\\.", " ", piece[1:-1]))
        elif piece[0] == "\\":
            text += piece[1]
        else:
            text += piece
            globs |= any(character in piece for character in "*?[")
            expands |= _has_expansion(piece)
    return Token(raw, text, globs=globs, expands=expands)


def _has_expansion(text: str) -> bool:
    return re.search(r"`|\$[\w{(@*#?!$-]", text) is not None
