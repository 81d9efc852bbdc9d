"""The one exception that reaches users, as a message without a traceback."""


class BurnishError(Exception):
    """A fault that the user can mend. The message names the file, the place and the cause."""


def tail(text: str, lines: int = 15) -> str:
    """The end of a tool's output, indented to sit under a message."""
    return "\n".join(f"    {line[:300]}" for line in text.strip().splitlines()[-lines:])
