"""What a test was seen to use."""

from collections import Counter
from collections.abc import Collection, Iterable, Sequence
from typing import NamedTuple

from burnish.order.frameworks.fingerprints import CONTENTS, VARIABLE, Fingerprints
from burnish.order.frameworks.process import Access, Ending

_KERNELS = ("/proc/", "/sys/", "/dev/")
#: Counters of coverage, which every test adds to and none is affected by.
_COUNTERS = (".gcda", ".profraw")
#: The C library reads these without a call that can be seen.
_UNSEEN_VARIABLES = ["LD_LIBRARY_PATH", "LD_PRELOAD", "TZ", "LANG", "LC_ALL"]


class Footprint(NamedTuple):
    #: What it found as it was, with fingerprints; see `fingerprints`.
    inputs: dict[str, str]
    #: The paths that it wrote, and whether it also read each.
    outputs: dict[str, bool]
    #: The programs and libraries that were traced, and the digests of the functions that it ran.
    traced: list[str]
    functions: bytes
    #: Why there may be more than this, if there may.
    gap: str


class Startup(NamedTuple):
    """The part of their footprint that many tests of a program have in common."""

    id: str
    footprint: Footprint


class Traced(NamedTuple):
    ending: Ending
    own: Footprint
    startup: Startup | None = None
    #: The fingerprints of the builds that the traces are of.
    builds: Sequence[tuple[str, str]] = ()
    was_forked: bool = False


def footprint(
    accesses: list[Access],
    fingerprints: Fingerprints,
    started_ns: int,
    traced: Collection[str] = (),
    variables: Iterable[str] | None = None,
) -> Footprint:
    """`variables` are those read from the environment, or None if that is told elsewhere."""
    inputs, outputs, replaced, gap = dict[str, None](), dict[str, bool](), set[str](), ""
    reads, runs = Counter[str](), 0
    for access in accesses:
        kind, path = access[0], access[1:]
        if kind == "?":
            gap = path
        elif kind in "EU" or is_ignored(path):
            continue
        elif kind in "WC!":
            outputs.setdefault(path, CONTENTS + path in inputs or "P" + path in inputs)
            replaced.update([path] * (kind == "W"))
        else:
            runs += kind == "X"
            reads[path] += kind in "RX"
            if path in outputs:
                outputs[path] = True
            if path not in replaced:
                inputs[kind.replace("X", CONTENTS) + path] = None
    for path in traced:
        if reads[path] == 1:  # It was only loaded, and is not also read as a file.
            del inputs[CONTENTS + path]
    if variables is not None:
        names = [*variables, *_UNSEEN_VARIABLES, *["PATH"] * (runs > 1 or not traced)]
        inputs |= dict.fromkeys(VARIABLE + name for name in names)
    elif runs:
        inputs[VARIABLE + "PATH"] = None
    # What a test has changed itself is taken as it left it.
    own = {*outputs, *(path.rpartition("/")[0] for path in outputs)}
    seen = {key: fingerprints.of(key, None if key[1:] in own else started_ns) for key in inputs}
    return Footprint(seen, outputs, list(traced), b"", gap)


def is_ignored(path: str) -> bool:
    return (path.startswith(_KERNELS) and not path.startswith("/dev/shm/")) or path.endswith(
        _COUNTERS
    )
