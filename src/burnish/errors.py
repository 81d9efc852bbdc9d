"""The one exception that reaches users, as a message without a traceback."""

import os
import sys
from collections.abc import Iterator
from contextlib import contextmanager, suppress

#: Starts each line of an error, so that it stands out in Snakemake's output.
ERROR_PREFIX = "burnish: "
_ENDED_BY_SIGPIPE = 128 + 13


class BurnishError(Exception):
    """A fault that the user can mend. The message names the file, the place and the cause."""


def tail(text: str, lines: int = 15) -> str:
    """The end of a tool's output, indented to sit under a message."""
    return "\n".join(f"    {line[:300]}" for line in text.strip().splitlines()[-lines:])


@contextmanager
def plain_errors(status: int = 1, heading: str = "") -> Iterator[None]:
    """Ends the process with a message, not a traceback, on a fault that the user can mend.

    A reader that has seen enough, as `head` has, is no fault: the process ends silently.
    """
    try:
        try:
            yield
        finally:
            _flush_output()
    except (BurnishError, OSError) as error:
        if isinstance(error, BrokenPipeError) and _reader_has_left():
            status = _ENDED_BY_SIGPIPE
        else:
            lines = [*heading.splitlines(), *str(error).splitlines()]
            with suppress(OSError):
                sys.stderr.write("".join(f"{ERROR_PREFIX}{line}\n" for line in lines))
        _drop_unwritable_output()
        raise SystemExit(status) from None


def _flush_output() -> None:
    """Left until Python ends, a failure to write would be told in Python's own words."""
    if sys.stdout:
        sys.stdout.flush()


def _reader_has_left() -> bool:
    """The pipe that broke may instead be one to a helper, which the user must hear of."""
    import select  # Every command starts by importing this module, and few come here.

    outputs = select.poll()
    for descriptor in (1, 2):
        outputs.register(descriptor, 0)
    return any(events & (select.POLLERR | select.POLLHUP) for _, events in outputs.poll(0))


def _drop_unwritable_output() -> None:
    for stream in filter(None, [sys.stdout, sys.stderr]):
        try:
            stream.flush()
        except OSError:
            os.dup2(os.open(os.devnull, os.O_WRONLY), stream.fileno())
